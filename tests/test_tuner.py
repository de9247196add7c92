import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.estimation.symbol_rate import measure_symbol_rate
from gnuradio.jed.tuning import Tuning
from gnuradio.jed.tuning.tuner import hinted_tuner
from support import burst


def tone(frequency, length=60_000):
    return np.exp(2j * np.pi * frequency * np.arange(length)).astype(np.complex64)


@pytest.mark.parametrize("rate", [2, 3.3, 5, 21.7, 600])
def test_a_tone_comes_out_shifted_resampled_and_clean(rate):
    tuner = hinted_tuner(Tuning(center=-0.2, symbol_rate=1 / rate), 4)
    out = tuner.push(tone(-0.2 + 0.3 / rate, int(600 * rate)))[200:1000]
    wanted = tone(0.3 / 4 / rate / tuner.measured_at(500).symbol_rate, len(out))
    gain = np.vdot(wanted, out) / len(out)
    assert abs(gain) == pytest.approx(1, abs=0.02)
    assert np.abs(out - gain * wanted).max() < 0.02


@pytest.mark.parametrize(("distance", "bandwidth"), [(1.4, None), (5, None), (-1.0, 0.055)])
def test_neighbours_are_filtered_out(distance, bandwidth):
    tuner = hinted_tuner(Tuning(center=0.1, bandwidth=bandwidth, symbol_rate=0.05), 4)
    assert np.abs(tuner.push(tone(0.1 + distance * 0.05))[200:]).max() < 3e-3


@pytest.mark.parametrize("error", [-0.02, -0.003, 0.014, 0.02])
@pytest.mark.parametrize(("label", "rate"), [("BPSK", 2.5), ("QPSK", 5), ("8PSK", 43.7)])
def test_a_nominal_rate_is_refined_from_the_first_decision(label, rate, error):
    settings = {"modulations": label, "samples_per_symbol": rate, "clock_error": error}
    iq = burst(int(3000 * rate), 7, snr_db=14, carrier_offset=0.11, **settings)
    decisions = jed.classify(
        iq, 48_000, model="nuisance", center=0.11 * 48_000, symbol_rate=48_000 / rate
    )[:-1]
    assert decisions[0].label == label
    assert sum(each.count for each in decisions if each.label == label) > 0.93 * len(iq)
    measured = np.array([each.symbol_rate for each in decisions]) * rate / 48_000 - 1
    assert abs(measured - error).max() < 1.5e-3
    assert measured[-1] == pytest.approx(error, abs=3e-4)


def test_a_burst_shorter_than_the_acquisition_is_still_classified():
    iq = burst(130 * 8, modulations="QPSK", snr_db=20, samples_per_symbol=8, clock_error=0.015)
    assert jed.classify(iq, model="nuisance", symbol_rate=1 / 8)[0].label == "QPSK"


def test_noise_seldom_passes_for_a_symbol_rate():
    noise = jed.generate(jed.Scenario(modulations="noise"), 300, 4096).iq
    assert sum(measure_symbol_rate(row, 0.25) is not None for row in noise) <= 3
    assert measure_symbol_rate(np.zeros(4096, np.complex64), 0.25) is None
