"""The default model and its self-tuner, as a user meets them."""

import json
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from gnuradio import analog, blocks, digital, gr, jed
from support import (
    SHARED,
    assert_same_decisions,
    burst,
    in_chunks,
    needs_shared,
    run_chain,
    scene,
    tagged,
)

LABELS = jed.Scenario("general").labels
UNNAMED = {"noise", "unknown"}


def on_air(label, length=40_000, seed=0, **settings):
    return burst(length, seed, "general", modulations=label, **settings)


def noise(length, seed=0, **settings):
    return burst(length, seed, modulations="noise", **settings)


def answer(decisions):
    covered = Counter()
    for each in decisions:
        covered[each.label] += each.count
    return covered.most_common(1)[0][0]


BUSY = [
    (20_000, 12_000, "QPSK", 0.21, 7.3),
    (60_000, 30_000, "FSK", -0.1, 24),
    (130_000, 9000, "OOK", 0.3, 18),
]


@pytest.mark.parametrize("label", LABELS)
def test_each_class_is_named_without_hints(label):
    signals = (
        on_air(label, 30_000, seed, samples_per_symbol=(6, 14), subcarriers=(12, 300))
        for seed in range(700, 712)
    )
    assert sum(answer(jed.classify(iq)) == label for iq in signals) >= 9


@pytest.mark.parametrize("rate", [3, 7.7, 61.3, 600])
def test_decisions_carry_what_was_measured(rate):
    settings = {"samples_per_symbol": rate, "carrier_offset": -0.21, "rolloff": 0.35, "snr_db": 20}
    iq = burst(int(1500 * rate), modulations="QPSK", snr_basis="band", **settings)
    first = jed.classify(iq, 1e6)[0]
    assert first.label == "QPSK"
    assert first.center == pytest.approx(-210e3, abs=0.04e6 / rate)
    assert first.bandwidth == pytest.approx(1.165e6 / rate, rel=0.06)
    assert first.symbol_rate == pytest.approx(1e6 / rate, rel=0.002)
    assert first.snr_db == pytest.approx(20, abs=1.5)


def test_analogue_signals_and_noise_have_no_symbol_rate():
    decisions = jed.classify(on_air("FM", audio="afsk")) + jed.classify(noise(9000))
    assert {(d.label, d.symbol_rate) for d in decisions if d.reason != "end"} == {
        ("FM", None),
        ("noise", None),
    }


def test_each_onset_starts_an_observation():
    decisions = jed.classify(scene(170_000, *BUSY))
    assert [d.start for d in decisions[1:]] == [d.start + d.count for d in decisions[:-1]]
    for start, _, label, _, _ in BUSY:
        first = next(each for each in decisions if each.start >= start)
        assert first.label == label and first.start - start <= 768


def test_bursts_are_pooled_into_one_row_each():
    rows = list(jed.pool_bursts(jed.classify(scene(170_000, *BUSY))))
    assert [row.label for row in rows] == ["QPSK", "FSK", "OOK"]
    for row, (start, count, _, center, _) in zip(rows, BUSY, strict=True):
        assert abs(row.start - start) <= 768 and row.center == pytest.approx(center, abs=0.01)
        assert 0.85 * count < row.count < 1.5 * count


@pytest.mark.parametrize("tone_length", [3000, 30_000, 200_000])
@pytest.mark.parametrize("kind", ["carrier", "alternating"])
def test_a_preamble_like_a_tone_does_not_decide_the_label(tone_length, kind):
    payload = burst(
        20_000, modulations="QPSK", samples_per_symbol=8, carrier_offset=0, snr_db=np.inf
    )
    tone = (
        np.ones(tone_length)
        if kind == "carrier"
        else 1.4 * np.cos(np.pi * np.arange(tone_length) / 8)
    )
    iq = np.r_[np.zeros(9000), tone, payload, np.zeros(9000)]
    iq = iq * np.exp(0.7j * np.arange(len(iq))) + 0.2 * noise(len(iq))
    rows = [row.label for row in jed.pool_bursts(jed.classify(iq))]
    # Two tones that last 25,000 symbols may as well be a signal of their own.
    assert rows == ["QPSK"] or (tone_length > 100_000 and rows == ["unknown", "QPSK"])


def test_signals_with_no_gap_between_them_get_a_row_each():
    settings = {"samples_per_symbol": 6, "carrier_offset": 0.1, "snr_db": 22}
    iq = np.concatenate(
        [burst(30_000, modulations=label, **settings) for label in ("BPSK", "8PSK")]
    )
    assert [row.label for row in jed.pool_bursts(jed.classify(iq))] == ["BPSK", "8PSK"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"center": -0.1, "bandwidth": 0.1},
        {"center": 0.3, "bandwidth": 0.02},
        {"holdoff": 7000},
        {"labels": "FSK,OOK"},
    ],
)
@pytest.mark.parametrize("size", [97, 4096, 50_021])
def test_chunks_do_not_matter(settings, size):
    iq = scene(170_000, *BUSY)
    assert_same_decisions(in_chunks(iq, size, **settings), in_chunks(iq, 10**6, **settings))


@pytest.mark.parametrize("gain_db", [-120, -60, 60, 120])
def test_gain_does_not_matter(gain_db):
    iq = scene(170_000, *BUSY)
    assert_same_decisions(jed.classify(iq * 10 ** (gain_db / 20)), jed.classify(iq))


def test_the_block_tags_what_the_library_decides():
    iq = scene(170_000, *BUSY)
    tags = tagged(run_chain(blocks.vector_source_c(iq), jed.classifier()), "jed_decision")
    assert_same_decisions([value for _, value in tags], jed.Engine().push(iq))
    assert all(offset == value["start"] + value["count"] - 1 for offset, value in tags)
    assert {value["center"] is None for _, value in tags if value["label"] == "FSK"} == {False}


def test_the_strongest_is_taken_unless_hints_say_otherwise():
    clean = {"snr_db": np.inf, "samples_per_symbol": 20}
    iq = 0.05 * noise(60_000) + burst(60_000, modulations="8PSK", carrier_offset=0.2, **clean)
    iq += 0.4 * burst(60_000, 1, modulations="BPSK", carrier_offset=0.08, **clean)
    assert answer(jed.classify(iq)) == "8PSK"
    for hints in ({}, {"bandwidth": 0.06}, {"symbol_rate": 0.0505}):
        decisions = jed.classify(iq, center=0.081, **hints)
        assert answer(decisions) == "BPSK" and decisions[0].center == 0.081
    assert answer(jed.classify(iq, center=-0.3, bandwidth=0.06)) == "noise"


def test_a_hinted_signal_may_be_very_narrow():
    iq = burst(
        3_000_000, modulations="BPSK", samples_per_symbol=9000, carrier_offset=0.3, snr_db=15
    )
    assert answer(jed.classify(iq, center=0.3, symbol_rate=1 / 9000)) == "BPSK"


@pytest.mark.parametrize("label", ["QPSK", "MSK", "OFDM"])
def test_a_dc_spike_stronger_than_the_signal_is_ignored(label):
    assert answer(jed.classify(on_air(label, placement=0.01, dc_offset=5))) == label


@pytest.mark.parametrize("label", ["OOK", "AM", "FM"])
def test_a_carrier_at_exactly_zero_is_not_taken_for_dc(label):
    settings = {"samples_per_symbol": 10, "snr_db": 35, "audio": "music", "index": 0.9}
    assert (
        answer(jed.classify(burst(40_000, modulations=label, carrier_offset=0, **settings)))
        == label
    )


def test_doppler_is_followed():
    # 100 Hz a second at 1200 Bd, for 20 s: it moves by more than its own width.
    settings = {"samples_per_symbol": 40, "carrier_offset": 0.02, "doppler": 100 / 1200**2}
    decisions = jed.classify(burst(960_000, modulations="QPSK", snr_db=15, **settings), 48_000)
    assert sum(d.count for d in decisions if d.label == "QPSK") > 0.93 * 960_000
    late = decisions[-2]
    assert late.center == pytest.approx(960 + 100 * (late.start + late.count / 2) / 48_000, abs=150)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dc_offset": 20},
        {"noise_slope": 25},
        {"impulses": 0.002},
        {"bits": 2},
        {"noise_band": "raised", "snr_db": 40, "samples_per_symbol": 9},
    ],
)
@pytest.mark.parametrize("length", [5000, 1_000_000])
def test_noise_of_any_colour_is_noise(settings, length):
    decisions = jed.classify(noise(length, 5, **settings))
    assert answer(decisions) == "noise" and {d.label for d in decisions} <= UNNAMED


@pytest.mark.parametrize("level", [0, 1 + 1j, np.nan])
@pytest.mark.parametrize("hints", [{}, {"center": 0, "bandwidth": 0.01}, {"symbol_rate": 0.1}])
def test_silence_and_dc_are_not_named(level, hints):
    assert {d.label for d in jed.classify(np.full(200_000, level, complex), **hints)} <= UNNAMED


@pytest.mark.parametrize("poison", [0, np.nan, np.inf, 1e14])
def test_bad_samples_poison_no_later_decision(poison):
    iq = on_air("QPSK", 90_000, samples_per_symbol=5)
    iq[9000:9500] = poison
    assert {d.label for d in jed.classify(iq)[:-1] if d.start > 30_000} == {"QPSK"}


@pytest.mark.parametrize("label", ["3PSK", "32PSK", "16PSK"])
def test_an_unfamiliar_signal_is_unknown(label):
    signals = (on_air(label, seed=seed, samples_per_symbol=12, snr_db=25) for seed in range(8))
    assert sum(answer(jed.classify(iq)) == "unknown" for iq in signals) >= 6


def test_labels_restrict_the_candidates():
    weak = [on_air("64QAM", 1500, seed, samples_per_symbol=5, snr_db=13) for seed in range(30)]
    free, held = (
        Counter(answer(jed.classify(iq, labels=labels)) for iq in weak)
        for labels in (None, "qpsk,64qam")
    )
    assert held.keys() <= {"64QAM", "unknown"} and held["64QAM"] > free["64QAM"] + 5
    assert answer(jed.classify(on_air("FM"), labels=["QPSK"])) == "unknown"
    with pytest.raises(jed.JedError, match="no label 'PSK31'"):
        jed.classify(weak[0], labels=["PSK31"])


@pytest.mark.parametrize(
    ("label", "modulator"),
    [
        ("MSK", lambda: digital.gmsk_mod(7)),
        ("FSK", lambda: digital.gfsk_mod(7, np.pi * 1.3 / 7)),
        ("8PSK", lambda: digital.generic_mod(digital.constellation_8psk().base(), False, 7)),
        ("16QAM", lambda: digital.generic_mod(digital.constellation_16qam().base(), False, 7)),
    ],
)
def test_gnu_radios_modulators_are_named(label, modulator):
    data = np.random.default_rng(2).integers(0, 256, 1500).tolist()
    iq = np.array(run_chain(blocks.vector_source_b(data), modulator()).data())
    assert answer(jed.classify(iq + 0.1 * noise(len(iq)))) == label


def test_gnu_radios_fm_transmitter_is_named():
    audio = analog.noise_source_f(analog.GR_GAUSSIAN, 0.3, 1)
    chain = audio, analog.nbfm_tx(16_000, 96_000), blocks.head(gr.sizeof_gr_complex, 100_000)
    assert answer(jed.classify(np.array(run_chain(*chain).data()) + 0.1 * noise(100_000))) == "FM"


@pytest.mark.parametrize("seed", range(40))
def test_any_stream_is_covered_once_with_finite_figures(seed):
    random = np.random.default_rng(seed)
    pieces = [
        on_air(random.choice(LABELS), int(10 ** random.uniform(0, 4.4)), seed + n, dc_offset="0,3")
        * 10 ** random.choice([0, 0, random.uniform(-25, 14)]) * random.choice([0, 1, 1, 1])
        for n in range(random.integers(1, 9))
    ]  # fmt: skip
    hints = {"center": random.uniform(-0.5, 0.5), "bandwidth": 10 ** random.uniform(-3, 0)}
    hints["symbol_rate"] = min(0.6, hints["bandwidth"] * random.uniform(0.1, 1.9))
    iq = np.concatenate(pieces)
    decisions = jed.classify(iq, **{k: v for k, v in hints.items() if random.random() < 0.3})
    assert [d.start for d in decisions] == [0, *np.cumsum([d.count for d in decisions[:-1]])]
    assert decisions[-1].start + decisions[-1].count == len(iq)
    assert all(d.count > 0 and sum(d.probabilities.values()) == pytest.approx(1) for d in decisions)
    json.dumps([vars(d) for d in decisions], allow_nan=False)


@pytest.mark.parametrize("label", ["noise", "QPSK"])
def test_memory_stays_flat(label):
    engine, iq, peaks = jed.Engine(), on_air(label, 1 << 20, samples_per_symbol=40), []
    tracemalloc.start()
    for _ in range(8):
        engine.push(iq)
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[-1] < 1.3 * peaks[1] and peaks[-1] < 50e6


@needs_shared
@pytest.mark.parametrize(("hints", "floor"), [(("center", "bandwidth"), 45), ((), 43)])
def test_real_recordings(hints, floor):
    folder, right, wrong = SHARED / "recordings", 0, 0
    for segment in json.loads((folder / "manifest.json").read_text()):
        recording = jed.open_recording(folder / segment["path"], segment["format"].split("-")[0])
        iq, given = (
            recording.read(segment["start"], segment["count"]),
            {h: segment[h] for h in hints},
        )
        label = answer(jed.classify(iq, segment["sample_rate"] or 1, **given))
        right += label in segment["accept"]
        wrong += label not in {*segment["accept"], *UNNAMED}
    assert right >= floor and wrong <= 3


def test_clicks_are_not_taken_for_a_cyclic_prefix():
    settings = {"impulses": "0.00005:0.001,0.001:0.01", "channel_filter": "0,3:30"}
    scenario = jed.Scenario("general", modulations="noise", **settings)
    for index in (11, 20, 53):
        iq = jed.generate(scenario, 1, 1_000_000, seed=1, first=index).iq[0]
        assert {each.label for each in jed.classify(iq)} <= {"noise", "unknown"}


@pytest.mark.parametrize("labels", [(*LABELS, "doorbell"), ("mine", "doorbell")])
def test_decisions_are_pooled_by_their_own_labels_whatever_the_model(labels):
    probabilities = dict.fromkeys(labels, 0.001) | {"doorbell": 1.001 - 0.001 * len(labels)}
    fields = {"label": "doorbell", "confidence": probabilities["doorbell"], "reason": "rule"}
    decisions = [jed.Decision(at, 500, probabilities=probabilities, **fields) for at in (0, 500)]
    assert [(row.label, row.count) for row in jed.pool_bursts(decisions)] == [("doorbell", 1000)]
