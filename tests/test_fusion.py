"""Each rule that turns decisions into rows, mostly on decisions that are written by hand."""

import numpy as np
import pytest
from gnuradio import jed
from support import burst

LABELS = jed.load_model().labels


def rows(*steps, **options):
    """Each step is a label, a count, and then any of a reason and changes to the fields."""
    decisions, start = [], 0
    for label, count, *rest in steps:
        reason = next((each for each in rest if isinstance(each, str)), "rule")
        leader, confidence = ("16QAM", 0.3) if label == "unknown" else (label, 0.99)
        shares = dict.fromkeys(LABELS, (1 - confidence) / (len(LABELS) - 1)) | {leader: confidence}
        fields = {} if label == "noise" else {"center": 0.1, "bandwidth": 0.02, "snr_db": 30}
        fields |= next((each for each in rest if isinstance(each, dict)), {})
        if label != "unseen":
            decisions.append(
                jed.Decision(
                    start, count, label, confidence, probabilities=shares, reason=reason, **fields
                )
            )
        start += count
    return [(each.label, each.start, each.count) for each in jed.pool_bursts(decisions, **options)]


SPUR = {"center": -0.3, "bandwidth": 0.001, "snr_db": 18}


@pytest.mark.parametrize(
    ("label", "gap", "count"), [("OOK", 500, 1), ("FSK", 500, 1), ("OOK", 900, 2), ("QPSK", 500, 2)]
)
def test_only_a_remotes_prompt_repeats_are_joined(label, gap, count):
    assert len(rows((label, 1000, "end"), ("noise", gap, "reset"), (label, 1000, "end"))) == count


def test_a_repeat_is_waited_for_no_longer_than_a_second():
    steps = ("OOK", 40_000, "end"), ("noise", 9000, "reset"), ("OOK", 40_000, "end")
    assert [len(rows(*steps, sample_rate=rate)) for rate in (8000, 48_000)] == [2, 1]


def test_a_dropout_or_an_overflow_does_not_split_a_signal():
    assert rows(("QPSK", 1000), ("noise", 2000), ("QPSK", 1000)) == [("QPSK", 0, 4000)]
    assert rows(("QPSK", 1000, "reset"), ("unseen", 9000), ("QPSK", 1000)) == [("QPSK", 0, 11_000)]
    assert len(rows(("QPSK", 1000), ("noise", 9000), ("QPSK", 1000))) == 2


def test_a_spur_before_between_and_after_packets_is_no_row():
    spur, packet = ("CW", 3000, "reset", SPUR), ("OOK", 9000, "end")
    assert rows(spur, packet, spur, packet, spur) == [("OOK", 3000, 21_000)]
    assert rows(spur) == [("CW", 0, 3000)]


def test_a_weaker_signal_with_a_sure_label_is_a_row():
    weaker = ("BPSK", 3000, "reset", SPUR)
    assert [row[0] for row in rows(weaker, ("OOK", 9000, "end"))] == ["BPSK", "OOK"]


def test_one_odd_decision_does_not_split_a_signal_but_two_do():
    assert len(rows(*[("BPSK", 500)] * 3, ("8PSK", 500), ("BPSK", 500))) == 1
    assert rows(*[("BPSK", 500)] * 3, *[("8PSK", 500)] * 2) == [
        ("BPSK", 0, 1500),
        ("8PSK", 1500, 1000),
    ]


def test_a_preamble_a_carrier_or_a_tail_does_not_name_a_keyed_signal():
    assert rows(("AM", 9000, "reset"), ("QPSK", 1000)) == [("QPSK", 0, 10_000)]
    assert rows(("CW", 9000), ("FSK", 1000)) == [("FSK", 0, 10_000)]
    assert rows(*[("OOK", 5000)] * 2, *[("SSB", 300)] * 2) == [("OOK", 0, 10_600)]
    assert rows(("CW", 9000), ("unknown", 4000, "end")) == [("CW", 0, 13_000)]


@pytest.mark.parametrize("change", [{"center": 0.3}, {"snr_db": 10}])
def test_another_frequency_or_level_is_another_signal(change):
    assert len(rows(("QPSK", 1000, "reset"), ("BPSK", 1000, change))) == 2


@pytest.mark.parametrize("gap", [1500, 80_000])
@pytest.mark.parametrize("find", [jed.scan, lambda iq: jed.pool_bursts(jed.classify(iq))])
def test_a_carrier_that_comes_on_just_before_a_packet_is_part_of_it(gap, find):
    keyed = np.r_[np.ones(4000), np.zeros(gap), np.ones(20_000), np.zeros(20_000)]
    bits = np.r_[np.ones(4000 + gap), np.random.default_rng(0).choice([-1, 1], 1000).repeat(40)]
    iq = np.pad(20 * keyed * np.exp(2j * np.pi * np.cumsum(0.1 + 0.03 * bits)), (20_000, 0))
    labels = [row.label for row in find(iq + burst(len(iq), modulations="noise"))]
    assert labels == (["FSK"] if gap < 8000 else ["CW", "FSK"])
