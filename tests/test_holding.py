"""Holding a sure decision, and noticing when it no longer holds."""

from itertools import permutations

import numpy as np
import pytest
from gnuradio import jed
from support import assert_same_decisions, burst, in_chunks


def steady(label, length, snr_db=15):
    return burst(length, 4, modulations=label, samples_per_symbol=4, snr_db=snr_db)


def test_held_decisions_cover_most_of_a_steady_signal():
    decisions = jed.classify(steady("QPSK", 400_000))
    assert {each.label for each in decisions} == {"QPSK"}
    assert [each.start for each in decisions[1:]] == [d.start + d.count for d in decisions[:-1]]
    assert sum(each.count for each in decisions if each.reason == "held") > 350_000
    assert "rule" in {each.reason for each in decisions[5:]}, "it is still checked now and then"
    assert [row.count for row in jed.pool_bursts(decisions)] == [400_000]


@pytest.mark.parametrize(
    "settings", [{"hold": False}, {"rule": "fixed:1024"}, {"model": "nuisance"}]
)
def test_holding_can_be_turned_off_and_is_only_for_generals_own_rule(settings):
    assert "held" not in {each.reason for each in jed.classify(steady("QPSK", 30_000), **settings)}


@pytest.mark.parametrize(("before", "after"), [*permutations(["BPSK", "QPSK", "8PSK", "16QAM"], 2)])
def test_a_change_with_no_gap_is_named_within_1000_symbols(before, after):
    iq = np.r_[steady(before, 40_000), steady(after, 50_000)[40_000:]]
    first = next(each for each in jed.classify(iq) if each.label == after)
    assert 40_000 < first.start + first.count <= 44_000


def test_a_change_ends_an_observation_that_is_still_unsure():
    iq = np.r_[steady("256QAM", 5000, 13), steady("BPSK", 40_000, 13)[5000:]]
    first = next(each for each in jed.classify(iq) if each.start >= 5000)
    assert first.label == "BPSK" and first.start < 7200


@pytest.mark.parametrize("size", [97, 5000])
def test_chunks_do_not_matter(size):
    iq = np.r_[steady("8PSK", 30_000), steady("QPSK", 30_000)]
    assert_same_decisions(in_chunks(iq, size), in_chunks(iq, len(iq)))
