"""Naming faint and faded signals, families, and what must get no name."""

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.modulations import MODULATIONS
from gnuradio.jed.reports.table import Table
from gnuradio.jed.synthesis.audio_captures import crowded_capture, discriminator_capture
from gnuradio.jed.tuning import Measurement
from support import burst

STEADY = {"doppler": 0, "phase_noise": 0, "rolloff": 0.35, "samples_per_symbol": 5}


def longest(rows):
    return max(rows, key=lambda each: each.count)


def names(iq):
    return {row.label for row in jed.pool_bursts(jed.classify(iq))} - {"unknown"}


@pytest.mark.parametrize("label", ["BPSK", "QPSK", "8PSK", "MSK", "FSK", "4FSK"])
@pytest.mark.parametrize("find", [jed.classify, jed.scan])
def test_evidence_adds_up_at_0_db(label, find):
    index = {"FSK": 0.8, "4FSK": 0.6}.get(label, 0)
    iq = burst(80_000, 1, "general", modulations=label, snr_db=0, index=index, **STEADY)
    row = longest(find(iq))
    assert row.label == label
    assert row.symbol_rate == pytest.approx(0.2, rel=0.02) or (index and row.symbol_rate is None)


def test_a_hard_signal_gets_more_samples_than_an_easy_one():
    easy, hard = (
        longest(jed.classify(iq, hold=False)[:2])
        for snr_db in (20, -2)
        for iq in [
            burst(300_000, 2, "general", modulations="QPSK", pulse="rrc", snr_db=snr_db, **STEADY)
        ]
    )
    assert easy.label == hard.label == "QPSK" and easy.count < 1500 and hard.count > 15_000


def test_where_the_order_cannot_be_known_the_family_is_shown():
    iq = burst(30_000, 3, "general", modulations="256QAM", snr_db=6, **STEADY)
    (row,), lines = jed.pool_bursts(jed.classify(iq)), []
    Table(None, write=lines.append).add(row)
    assert (row.label, row.family) == ("unknown", "QAM")
    assert lines[-1].endswith("QAM, order unknown")
    assert [(each.label, each.family) for each in jed.scan(iq)] == [("unknown", "QAM")]


def test_every_label_is_in_the_table_and_only_noise_has_no_family():
    labels = jed.load_model().labels
    assert list(labels) == jed.Scenario("general").labels == list(MODULATIONS)[: len(labels)]
    assert [label for label in labels if not MODULATIONS[label].family] == ["noise"]


def test_signals_are_named_through_selective_fading():
    settings = {"snr_db": 16, "delay_spread": 1.7, "doppler_spread": 2e-5, **STEADY}
    hits = [
        longest(jed.pool_bursts(jed.classify(iq))).label == label
        for label in ("QPSK", "8PSK", "16QAM", "MSK")
        for iq in (burst(30_000, n, "general", modulations=label, **settings) for n in range(8))
    ]
    assert sum(hits) >= 24


@pytest.mark.parametrize("period", [300, 2500])
def test_fmcw_is_a_chirp_and_not_lora(period):
    frequencies = 0.2 * (np.arange(60_000) / period % 1) - 0.05
    iq = np.exp(2j * np.pi * np.cumsum(frequencies)) + 0.1 * burst(60_000, modulations="noise")
    assert names(iq) == {"chirp"}


@pytest.mark.parametrize("index", [2.4, 5, 25])
def test_fm_of_one_tone_is_fm(index):
    times = np.arange(80_000)
    iq = np.exp(1j * (index * np.sin(0.4 / index * times) + 0.9 * times))
    assert names(iq + 0.05 * burst(len(iq), modulations="noise")) == {"FM"}


def test_a_comb_gets_no_modulation():
    signals = (
        burst(40_000, n, "general", modulations="comb", samples_per_symbol=5) for n in range(10)
    )
    assert sum(names(iq) <= {"CW"} for iq in signals) >= 8


def test_an_fm_receivers_audio_of_fsk_is_fsk_or_has_no_name():
    found = [
        names(discriminator_capture(np.random.default_rng(seed), 30_000).iq) for seed in range(12)
    ]
    assert sum(each <= {"FSK", "MSK"} for each in found) >= 11 and sum(map(bool, found)) >= 5


def test_a_crowded_weak_signal_channel_is_not_speech():
    scenes = (crowded_capture(np.random.default_rng(seed), 1 << 17) for seed in range(5))
    assert not any("SSB" in names(scene.iq) for scene in scenes)


@pytest.mark.parametrize(("snr_db", "expected"), [(1, "unknown"), (20, "SSB")])
def test_speech_is_not_named_while_it_could_be_a_hump_of_noise(snr_db, expected):
    naming, labels = jed.Engine().naming, jed.load_model().labels
    probabilities = np.where(np.array(labels) == "SSB", 0.973, 0.001)
    assert naming.label(naming.given(probabilities, Measurement(snr_db=snr_db), {})) == expected


def test_scan_names_faint_signals_that_are_always_on_and_no_hump_of_noise():
    def labels(modulation, **settings):
        made = (
            burst(100_000, seed, "general", modulations=modulation, snr_db=0, **settings)
            for seed in range(6)
        )
        return [row.label for iq in made for row in jed.scan(iq)]

    assert labels("BPSK", samples_per_symbol=6).count("BPSK") >= 5
    assert set(labels("noise", noise_band="raised", samples_per_symbol=6)) <= {"unknown"}


@pytest.mark.parametrize("seed", range(3))
def test_scan_finds_a_packet_that_takes_the_place_of_noise_as_loud(seed):
    band = {"snr_db": 50, "samples_per_symbol": 10, "placement": 0, "carrier_offset": 0.1}
    iq = burst(200_000, seed, "general", modulations="noise", noise_band="raised", **band)
    iq[90_000:140_000] = burst(50_000, seed, "general", modulations="QPSK", pulse="rrc", **band)
    (row,) = (each for each in jed.scan(iq, 48_000) if each.label != "unknown")
    assert row.label == "QPSK" and row.symbol_rate == pytest.approx(4800, rel=0.02)
    assert row.start == pytest.approx(90_000, abs=20_000) and 25_000 < row.count < 70_000


def test_a_clock_that_is_missed_at_first_is_soon_tried_again():
    plain = {"modulations": "BPSK", "pulse": "rrc", "rolloff": 0.15, "samples_per_symbol": 5}
    made = (burst(10_000, seed, "general", snr_db=20, **plain) for seed in range(20))
    assert np.mean([jed.classify(iq)[0].count for iq in made]) < 5 * 800
