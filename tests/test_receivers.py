"""The blind receivers, on signals that are made here and whose symbols are known."""

import numpy as np
import pytest
from gnuradio.jed.measures import MEASURES, look_at
from gnuradio.jed.receivers.baseband import Baseband
from gnuradio.jed.receivers.constellations import BY_SYMMETRY, SNRS_DB
from gnuradio.jed.receivers.drift import drift_of, without_drift
from gnuradio.jed.receivers.keying import receive_fsk, receive_ook
from gnuradio.jed.receivers.linear import receive_linear
from gnuradio.jed.receivers.lines import track_lines
from support import burst

NAMES = [name for each in BY_SYMMETRY.values() for name in each]
QPSK = np.exp(1j * np.pi * (np.arange(4) + 0.5) / 2)


def noise(random, count):
    return random.normal(0, 0.5**0.5, (count, 2)).view(complex)[:, 0]


def shaped(symbols, rate, rolloff=0.35):
    """Root-raised-cosine pulses, `rate` samples apart."""
    count = round(len(symbols) * rate)
    bins = np.fft.fftfreq(count, 1 / count).round().astype(int)
    beyond = (abs(bins) / len(symbols) - (1 - rolloff) / 2) / rolloff
    spectrum = np.fft.fft(symbols)[bins % len(symbols)] * np.cos(np.pi / 2 * beyond.clip(0, 1))
    return rate * np.fft.ifft(spectrum)


def agreement(sent, received):
    """The share of QPSK symbols that are right, at the best delay and rotation."""
    sliced = np.sign(received.real) + 1j * np.sign(received.imag)
    return np.abs(np.correlate(sent, sliced[20:-20], "valid")).max() / 2**0.5 / (len(sliced) - 40)


@pytest.mark.parametrize("seed", range(6))
def test_qpsk_comes_out_through_an_echo_at_any_rate_and_a_drifting_carrier(seed):
    random = np.random.default_rng(seed)
    sent, rate = random.choice(QPSK, 2000), random.uniform(3.3, 6)
    iq = shaped(sent, rate)
    iq = iq + 0.7 * np.exp(6j * random.random()) * np.roll(iq, round(1.3 * rate))
    times = np.arange(len(iq))
    iq = iq * np.exp(2j * np.pi * (0.01 * times + 1e-7 * times**2)) + 0.1 * noise(random, len(iq))
    reception = receive_linear(Baseband(iq.astype(np.complex64)))
    assert reception.clock.is_locked and reception.clock.rate == pytest.approx(1 / rate, rel=1e-3)
    assert agreement(sent, reception.symbols[4]) > 0.995


@pytest.mark.parametrize("label", ["BPSK", "QPSK", "8PSK", "16QAM"])
def test_the_likeliest_constellation_at_the_measured_noise_is_right_at_2_db(label):
    for seed in range(3):
        iq = burst(48_000, seed, modulations=label, samples_per_symbol=4, snr_db=2)
        reception = receive_linear(Baseband(iq))
        assert 10 * np.log10(reception.snr) == pytest.approx(2, abs=0.5)
        likelihoods = dict(zip(NAMES, reception.likelihoods[:, SNRS_DB == 2], strict=True))
        assert max(["BPSK", "QPSK", "8PSK", "16QAM"], key=likelihoods.get) == label


def test_a_line_that_drifts_is_tracked_in_short_blocks_and_noise_has_none():
    random, times = np.random.default_rng(0), np.arange(1 << 14)
    drifting = 0.2 * np.exp(2j * np.pi * (0.1 * times + 2e-6 * times**2))
    rows = np.array([drifting + noise(random, len(times)), noise(random, len(times))], np.complex64)
    short, long = track_lines(rows, (256, 1 << 14), np.array([[-0.5, 0.5]]), 2)
    assert short.evidence[0, 0] > 200 > 10 * max(long.evidence[0, 0], short.evidence[1, 0])
    middles = 256 * (np.arange(64) + 0.5)
    assert np.median(abs(short.frequencies[0, 0] - 0.1 - 4e-6 * middles)) < 1e-3


def test_no_clock_locks_on_noise():
    random = np.random.default_rng(1)
    looks = [look_at(noise(random, 2048).astype(np.complex64)) for _ in range(100)]
    assert sum(clock.is_locked for each in looks for clock in each.clocks.values()) <= 3


@pytest.mark.parametrize("seed", range(12))
def test_fsk_of_any_shift_gives_its_fundamental_rate_and_its_bits(seed):
    random = np.random.default_rng(seed)
    period, bits = 2 ** random.uniform(2.3, 6.5), random.integers(0, 2, 200)
    keyed = 2 * bits[(np.arange(int(200 * period)) / period).astype(int)] - 1
    iq = np.exp(2j * np.pi * 0.09 * np.cumsum(keyed))
    reception = receive_fsk(Baseband((iq + 0.15 * noise(random, len(iq))).astype(np.complex64)))
    assert reception.clock.rate == pytest.approx(1 / period, rel=0.01)
    received = "".join("01"[int(each > 0)] for each in reception.symbols)
    assert "".join(map(str, bits[3:-3])) in received


@pytest.mark.parametrize(
    "code",
    [([1], [0]), ([1, 0], [0, 1]), ([1, 0, 0], [1, 1, 0]), ([1, 0, 0], [1, 0, 0, 0, 0])],
    ids=["NRZ", "Manchester", "PWM", "PPM"],
)
@pytest.mark.parametrize("period", [5, 14.3, 61])
def test_ook_in_any_line_code_gives_the_rate_of_its_shortest_pulse(code, period):
    random = np.random.default_rng(3)
    units = np.concatenate([code[bit] for bit in random.integers(0, 2, 150)])
    level = units[(np.arange(int(len(units) * period)) / period).astype(int)]
    iq = level * np.exp(0.1j * np.arange(len(level))) + 0.1 * noise(random, len(level))
    assert receive_ook(Baseband(iq.astype(np.complex64))).clock.rate == pytest.approx(
        1 / period, rel=0.01
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_samples_give_finite_measures(seed):
    random = np.random.default_rng(seed)
    count = int(2 ** random.uniform(0, 13))
    kinds = noise(random, count), np.ones(count), np.exp(6j * random.random() * np.arange(count))
    iq = kinds[seed % 3] * (random.random(count) < random.choice([0, 0.01, 1, 1]))
    iq = iq * 10 ** random.uniform(-30, 14, count if seed % 5 == 0 else 1)
    look = look_at(iq.astype(np.complex64))
    assert look.measures.shape == (MEASURES,)
    assert np.isfinite(look.measures).all() and np.isfinite(look.traces).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_drift_of_a_faint_line_is_found_and_noise_and_a_steady_line_have_none(seed):
    random, times = np.random.default_rng(seed), np.arange(16_000)
    drift, rest = random.choice([-1, 1]) * random.uniform(3e-6, 2e-5), noise(random, len(times))

    def found(amplitude, own):
        line = amplitude * np.exp(2j * np.pi * (0.45 * times + own * times**2 / 2))
        return drift_of((line + rest).astype(np.complex64))

    assert found(0.08, drift) == pytest.approx(drift, abs=4e-7)
    assert found(0.08, 0) == found(0, 0) == 0


def test_qpsk_at_0_db_keeps_its_fourth_power_on_a_drifting_carrier():
    iq = burst(64_000, 1, modulations="QPSK", samples_per_symbol=4, snr_db=0)
    iq = without_drift(iq, 2.5e-7)
    assert receive_linear(Baseband(iq)).carriers[2].scores[1, 0] > 4
