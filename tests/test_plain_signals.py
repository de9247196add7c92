"""Signals that anyone would name at a glance give exactly one right row, from both commands."""

import numpy as np
import pytest
from gnuradio import analog, blocks, digital, gr, jed
from gnuradio.jed import Emission, Receiver, compose
from support import run_chain

RRC = {"pulse": "rrc"}


@pytest.fixture(params=["classify", "scan"])
def rows(request):
    def find(iq, rate=1.0):
        iq = np.asarray(iq, np.complex64)
        if request.param == "scan":
            return jed.scan(iq, rate)
        return list(jed.pool_bursts(jed.classify(iq, rate)))

    return find


def labels(found):
    return [each.label for each in found]


def noisy(iq, snr_db, seed=0):
    parts = np.random.default_rng(seed).normal(size=2 * len(iq))
    return iq + parts.view(complex) * 10 ** (-snr_db / 20) / 2**0.5


def padded(iq, count=20_000):
    return np.pad(iq, count)


def tone(count, frequency, drift=0.0):
    at = np.arange(count)
    return np.exp(2j * np.pi * (frequency + drift * at / count / 2) * at)


def keyed(levels, symbols, samples_per_symbol, seed=1):
    return np.repeat(np.random.default_rng(seed).choice(levels, symbols), samples_per_symbol)


def fsk(center, deviation, symbols, samples_per_symbol):
    steps = center + keyed([-deviation, deviation], symbols, samples_per_symbol)
    return np.exp(2j * np.pi * np.cumsum(steps))


def in_8_bits(iq, gain):
    parts = np.asarray(gain * iq, complex).view(float)
    return ((np.floor(128 * parts).clip(-128, 127) + 0.5) / 128).view(complex)


@pytest.mark.parametrize("snr_db", [10, 35, 60, np.inf])
@pytest.mark.parametrize(
    "iq",
    [
        tone(2000, 0.31),
        padded(tone(2000, -0.12)),
        padded(tone(80_000, 0.124)),
        tone(300_000, -0.4),
        tone(200_000, 0.2, drift=1e-4),
        tone(200_000, -0.07, drift=2e-3),
    ],
    ids=["short", "pulse", "burst", "steady", "creeping", "drifting"],
)
def test_a_tone(rows, iq, snr_db):
    assert labels(rows(noisy(iq, snr_db))) == ["CW"]


def test_gnu_radios_default_signal_source(rows):
    source = analog.sig_source_c(32_000, analog.GR_COS_WAVE, 1000, 1)
    (row,) = rows(run_chain(source, blocks.head(gr.sizeof_gr_complex, 150_000)).data(), 32_000)
    assert (row.label, row.center) == ("CW", pytest.approx(1000, abs=10))


@pytest.mark.parametrize(
    ("samples_per_symbol", "center"), [(4, 0), (10, 0.1), (25, -0.2), (80, 0.3)]
)
@pytest.mark.parametrize(
    ("label", "levels"), [("BPSK", [1, -1]), ("QPSK", [1, 1j, -1, -1j]), ("OOK", [0, 1.4])]
)
@pytest.mark.parametrize("padding", [0, 10_000])
def test_rectangular_pulses(rows, label, levels, samples_per_symbol, center, padding):
    iq = keyed(levels, max(1000, 30_000 // samples_per_symbol), samples_per_symbol)
    assert labels(rows(noisy(padded(iq * tone(len(iq), center), padding), 30))) == [label]


@pytest.mark.parametrize("samples_per_symbol", [2, 4, 8])
@pytest.mark.parametrize("label", ["MSK", "FSK", "BPSK", "QPSK", "8PSK", "16QAM"])
def test_gnu_radios_modulators_with_no_noise(rows, label, samples_per_symbol):
    if label == "MSK":
        modulator = digital.gmsk_mod(samples_per_symbol)
    elif label == "FSK":
        modulator = digital.gfsk_mod(samples_per_symbol, np.pi / samples_per_symbol)
    else:
        points = getattr(digital, f"constellation_{label.lower()}")().base()
        modulator = digital.generic_mod(points, False, samples_per_symbol)
    data = np.random.default_rng(3).integers(0, 256, 2000).tolist()
    assert labels(rows(run_chain(blocks.vector_source_b(data), modulator).data())) == [label]


@pytest.mark.parametrize(("center", "width"), [(0.5, 0.1), (0.47, 0.2), (-0.495, 0.03)])
@pytest.mark.parametrize("start", [0, 20_000])
def test_a_signal_across_the_bands_edge(rows, center, width, start):
    emission = Emission("QPSK", start, 100_000 - 2 * start, center, width, 20, RRC)
    (row,) = rows(compose([emission], 100_000).iq)
    assert row.label == "QPSK" and abs((row.center - center + 0.5) % 1 - 0.5) < width / 5


@pytest.mark.parametrize("prefix", [256, 2048])
def test_centred_continuous_8k_ofdm(rows, prefix):
    grid = np.zeros((60, 8192), complex)
    grid[:, :6817] = np.random.default_rng(4).choice([-3.0, -1, 1, 3], (60, 2 * 6817)).view(complex)
    symbols = np.fft.ifft(np.roll(grid, -3408, 1))
    iq = np.c_[symbols[:, -prefix:], symbols].ravel()
    assert labels(rows(noisy(iq / iq.std(), 20))) == ["OFDM"]


@pytest.mark.parametrize(
    ("label", "iq", "gain"),
    [
        ("FSK", noisy(padded(fsk(0.1, 0.05, 800, 50)), 30), 4),
        ("FSK", noisy(padded(fsk(0, 0.15, 800, 50)), 25), 0.4),
        ("FSK", noisy(padded(fsk(0.16, 0.02, 1200, 25)), 35), 0.5),
        ("OOK", padded(keyed([0, 1], 400, 100) * tone(40_000, 0.2)), 0.7),
    ],
    ids=["clipped", "wide", "clean", "noiseless"],
)
def test_a_dongles_capture_without_its_lobes_tones_and_harmonics(rows, label, iq, gain):
    assert labels(rows(in_8_bits(iq, gain), 1e6)) == [label]


@pytest.mark.parametrize(
    "iq",
    [np.full(200_000, 0.3 + 0.2j), in_8_bits(noisy(np.zeros(200_000), 0), 0.3 / 128)],
    ids=["constant", "under one step"],
)
def test_nothing(rows, iq):
    assert rows(iq, 250e3) == []


@pytest.mark.parametrize("label", ["OOK", "FSK"])
def test_a_saturating_remotes_repeats_beside_a_spur_are_one_row(rows, label):
    settings = {"pulse": "rectangular", "rolloff": 0.1}
    settings |= {"keying": "pulse_width"} if label == "OOK" else {"index": 4, "lead_in": 20}
    remote = Emission(label, 50_000, 150_000, 0.13, 0.04, 45, settings, packets=4, pause=9000)
    iq = compose([remote], 240_000, Receiver(dc_offset=0.5)).iq + 0.1 * tone(240_000, -0.3)
    found = [each for each in rows(in_8_bits(iq, 0.1), 250e3) if each.count < 200_000]
    assert labels(found) == [label]
    assert (found[0].start, found[0].count) == pytest.approx((50_000, 150_000), abs=12_000)


@pytest.mark.parametrize(
    "pair",
    [
        (
            Emission("QPSK", 0, 400_000, 0.05, 0.5, 20, RRC),
            Emission("FSK", 150_000, 60_000, 0.12, 0.03, 35),
        ),
        (
            Emission("OFDM", 0, 400_000, -0.1, 0.4, 15),
            Emission("BPSK", 150_000, 60_000, -0.2, 0.03, 32, RRC),
        ),
        (
            Emission("QPSK", 0, 400_000, -0.25, 0.05, 70, RRC | {"phase_noise": 0}),
            Emission("BPSK", 100_000, 100_000, 0.3, 0.02, 15, RRC),
        ),
    ],
    ids=["on top", "on top of OFDM", "55 dB under"],
)
def test_scan_finds_both(pair):
    assert labels(jed.scan(compose(pair, 400_000).iq)) == [each.label for each in pair]


def test_the_pulses_of_a_slow_remote_are_not_signals_of_their_own():
    pulses = np.repeat(np.random.default_rng(2).random(1500) < 0.3, 800)
    pulses[np.arange(len(pulses)) % 160_000 < 30_000] = False
    iq = noisy(padded(pulses * tone(len(pulses), 0.2), 300_000), 0)
    assert labels(jed.scan(iq.astype(np.complex64), 2e6)) == ["OOK"]


def test_classify_finds_most_bursts_at_minus_5_db():
    found = 0
    for seed, width in enumerate(np.geomspace(0.01, 0.2, 12)):
        burst = Emission("QPSK", 150_000, int(3000 / width), 0.2, width, -5, RRC)
        iq = compose([burst], burst.start + burst.count + 60_000, seed=seed).iq
        found += [
            row.start < burst.start + burst.count and abs(row.center - 0.2) < width / 2
            for row in jed.pool_bursts(jed.classify(iq))
        ] == [True]
    assert found >= 9


@pytest.mark.parametrize("rate", [8000, 48_000, 250_000, 2_400_000])
@pytest.mark.parametrize("label", ["QPSK", "FSK"])
def test_a_signal_is_reported_within_3_s_of_its_end(rate, label):
    start, end, step = int(0.7 * rate), int(0.7 * rate) + max(40_000, rate // 2), rate // 20
    iq = compose([Emission(label, start, end - start, 0.2, 0.05, 20)], end + 3 * rate).iq
    scanner = jed.Scanner(rate)
    found = [each for at in range(0, len(iq), step) for each in scanner.push(iq[at : at + step])]
    assert labels(found) == [label] and scanner.finish() == []
    assert (found[0].start, found[0].count) == pytest.approx((start, end - start), abs=400)
