"""The synthesiser's physics, measured on its output."""

import threading
import time

import numpy as np
import pytest
from gnuradio import analog, blocks, digital, filter, gr, jed
from scipy import signal, stats
from support import LABELS, burst, run_chain

CLEAN = {"snr_db": np.inf, "carrier_offset": 0, "phase": 0, "timing_offset": 0}


def rrc(samples_per_symbol, rolloff, symbols=32):
    count = 2 * symbols * samples_per_symbol + 1
    taps = np.array(filter.firdes.root_raised_cosine(1, samples_per_symbol, 1, rolloff, count))
    return taps / np.linalg.norm(taps) / np.sqrt(samples_per_symbol)


def constellation(label):
    if label in ("BPSK", "8PSK"):
        count = 2 if label == "BPSK" else 8
        return np.exp(2j * np.pi * np.arange(count) / count)
    side = {"QPSK": 2, "16QAM": 4, "64QAM": 8}[label]
    levels = np.arange(1 - side, side, 2)
    points = (levels[:, None] + 1j * levels).ravel()
    return points / np.sqrt(np.mean(abs(points) ** 2))


def error_vector(symbols, label):
    return np.sqrt(np.mean(abs(symbols[:, None] - constellation(label)).min(1) ** 2))


def line_frequency(values):
    size = 8 * len(values)
    return np.fft.fftfreq(size)[abs(np.fft.fft(values - values.mean(), size)).argmax()]


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(("rate", "rolloff"), [(2, 0.35), (7, 0.05), (3.37, 1), (8, 0)])
def test_every_class_has_unit_power(label, rate, rolloff):
    iq = burst(200_000, modulations=label, samples_per_symbol=rate, rolloff=rolloff, snr_db=20)
    assert np.mean(abs(iq) ** 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(("rate", "rolloff", "timing"), [(2, 0.35, 0), (7, 0.1, 3), (5, 1, 4)])
def test_a_matched_filter_recovers_the_whole_constellation(label, rate, rolloff, timing):
    settings = {**CLEAN, "timing_offset": timing / rate, "phase": 0.4}
    iq = burst(1337 * rate, modulations=label, samples_per_symbol=rate, rolloff=rolloff, **settings)
    symbols = np.convolve(iq, rrc(rate, rolloff), "same")[timing::rate][40:-40] * np.exp(-0.4j)
    assert error_vector(symbols, label) < 0.01
    nearest = abs(symbols[:, None] - constellation(label)).argmin(1)
    assert len(set(nearest)) == len(constellation(label))


@pytest.mark.parametrize(("rate", "snr_db"), [(2, 0), (4, 10), (7, 25), (8, -5)])
def test_snr_is_es_over_n0(rate, snr_db):
    settings = {**CLEAN, "modulations": "16QAM", "samples_per_symbol": rate}
    clean, noisy = (
        np.convolve(burst(100_000 * rate, **{**settings, "snr_db": snr}), rrc(rate, 0.35), "same")
        for snr in (np.inf, snr_db)
    )
    clean, noisy = clean[::rate], noisy[::rate]
    wanted = clean * np.vdot(clean, noisy) / np.vdot(clean, clean)
    assert 10 * np.log10(wanted.var() / (noisy - wanted).var()) == pytest.approx(snr_db, abs=0.1)


def test_the_symbol_scenario_gives_symbols():
    assert (
        error_vector(burst(1000, preset="symbol", modulations="64QAM", snr_db=np.inf), "64QAM")
        < 1e-5
    )


def test_noise_is_white_and_gaussian_into_the_tails():
    noise = burst(2_000_000, modulations="noise")
    parts = noise.view(np.float32) * np.sqrt(2)
    assert stats.kstest(parts, "norm").pvalue > 0.01
    assert np.mean(abs(parts) > 4) == pytest.approx(2 * stats.norm.sf(4), rel=0.2)
    assert max(abs(np.mean(noise[lag:] * noise[:-lag].conj())) for lag in (1, 2, 128)) < 0.003
    assert abs(np.mean(noise**2)) < 0.003


@pytest.mark.parametrize("offset", [-0.01, 0.0037, 0.21])
def test_carrier_offset(offset):
    iq = burst(20_000, modulations="BPSK", snr_db=10, carrier_offset=offset)
    assert line_frequency(iq**2) / 2 == pytest.approx(offset, abs=1e-5)


@pytest.mark.parametrize("passband", [0, 2])
def test_carrier_phase_follows_offset_and_drift(passband):
    settings = {"carrier_offset": 0.003, "carrier_drift": 2e-6, "phase": 1, "snr_db": np.inf}
    iq = burst(5000, modulations="CW", samples_per_symbol=4, passband=passband, **settings)
    n = np.arange(len(iq))
    assert abs(np.angle(iq * np.exp(-1j - 2j * np.pi * (0.003 * n + 1e-6 * n**2)))).max() < 0.01


@pytest.mark.parametrize(("rate", "error"), [(3.37, 0), (np.pi, 0), (7, 0.014), (123.4, -0.02)])
def test_any_real_symbol_rate(rate, error):
    iq = burst(
        int(3000 * rate), modulations="QPSK", samples_per_symbol=rate, clock_error=error, **CLEAN
    )
    assert abs(line_frequency(abs(iq) ** 2)) == pytest.approx((1 + error) / rate, rel=1e-4)


@pytest.mark.parametrize(("rate", "rolloff"), [(7, 0.35), (3.37, 0.1), (4, 1)])
def test_spectral_mask(rate, rolloff):
    iq = burst(400_000, modulations="16QAM", samples_per_symbol=rate, rolloff=rolloff, **CLEAN)
    frequency, density = signal.welch(iq, nperseg=1024, detrend=False, return_onesided=False)
    distance, level = abs(frequency) * rate, 10 * np.log10(density / rate)
    assert abs(level[distance <= (1 - rolloff) / 2]).max() < 0.7
    assert level[abs(distance - 0.5) < 0.01].mean() == pytest.approx(-3, abs=0.5)
    assert level[distance > (1 + rolloff) / 2 + 0.1].max() < -45


def test_passband_leaves_silence_outside():
    iq = burst(100_000, samples_per_symbol=4, passband=1.5)
    frequency, density = signal.welch(iq, detrend=False, return_onesided=False)
    assert density[abs(frequency) > 0.25].max() < 1e-4 * density.max()


def test_onset_echo_and_phase_noise():
    late = burst(1000, onset=300, snr_db=np.inf)
    assert not late[:300].any() and late[300:].all()
    symbols = {"preset": "symbol", "snr_db": np.inf}
    echoed = burst(50_000, modulations="QPSK", echo=0.5, **symbols)
    assert abs(np.mean(echoed[1:] * echoed[:-1].conj())) == pytest.approx(0.4, abs=0.02)
    wandering = burst(50_000, modulations="CW", phase_noise=0.05, **symbols)
    assert np.angle(wandering[1:] / wandering[:-1]).std() == pytest.approx(0.05, rel=0.02)


def test_msk_turns_a_quarter_cycle_a_symbol():
    iq = burst(80_000, modulations="MSK", samples_per_symbol=8, **CLEAN)
    np.testing.assert_allclose(abs(iq), 1, atol=1e-5)
    turns = np.convolve(np.angle(iq[1:] / iq[:-1]), rrc(8, 0.35), "same")[7::8][40:-40]
    np.testing.assert_allclose(abs(turns) * 8, np.pi / 2, rtol=0.03)


@pytest.mark.parametrize(("label", "order"), [("BPSK", 2), ("QPSK", 4), ("8PSK", 8)])
def test_gnu_radios_own_receiver_locks(label, order):
    rate = 4.3
    source = jed.signal_source(
        burst_length=10**6,
        modulations=label,
        samples_per_symbol=rate,
        snr_db=30,
        carrier_offset=2e-4,
    )
    sink = run_chain(
        source,
        blocks.head(gr.sizeof_gr_complex, 40_000),
        filter.fir_filter_ccf(1, filter.firdes.root_raised_cosine(1, rate, 1, 0.35, 71)),
        digital.symbol_sync_cc(digital.TED_GARDNER, rate, 0.01),
        analog.agc_cc(1e-2, 1, 1),
        digital.costas_loop_cc(0.03, order),
    )
    symbols = np.array(sink.data()[-3000:]) * (np.exp(1j * np.pi / 8) if order == 8 else 1)
    assert error_vector(symbols, label) < 0.07


def test_the_nuisance_scenario_is_the_papers():
    truth = jed.generate("nuisance", 10_000, 1).truth
    for name, values in (("label", LABELS), ("samples_per_symbol", [2, 4, 8])):
        counts = [np.sum(truth[name] == value) for value in values]
        assert sum(counts) == 10_000 and stats.chisquare(counts).pvalue > 0.001
    spans = {"snr_db": (0, 10), "carrier_offset": (-0.01, 0.02), "timing_offset": (0, 1)}
    for name, span in {**spans, "phase": (-np.pi, 2 * np.pi)}.items():
        assert stats.kstest(truth[name], "uniform", span).pvalue > 0.001
    assert set(truth["rolloff"]) == {0.35}


def test_a_burst_depends_on_seed_and_index_alone():
    whole = jed.generate("nuisance", 6, 500, seed=3).iq
    assert np.array_equal(jed.generate("nuisance", 2, 137, seed=3, first=4).iq, whole[4:, :137])
    other = jed.generate("nuisance", 6, 500, seed=4).iq
    assert not np.isin(other, whole).any()


def test_generating_releases_the_gil():
    worker = threading.Thread(target=jed.generate, args=["nuisance", 4000, 4096])
    turns = 0
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 10


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rolloff": 1.5}, "rolloff must be from 0 to 1"),
        ({"snr_db": float("nan")}, "snr_db must be"),
        ({"snr_db": (10, 0)}, "low to high"),
        ({"snr_db": (0, np.inf)}, "finite"),
        ({"snr_db": [0, 10]}, "ambiguous"),
        ({"snr_db": "loud"}, "a range such as"),
        ({"samples_per_symbol": set()}, "at least one"),
        ({"modulations": "PSK31"}, "no modulation 'PSK31'"),
        ({"colour": 1}, "no setting 'colour'"),
        ({"preset": "easy"}, "no scenario"),
    ],
)
def test_impossible_settings_name_their_cause(settings, cause):
    with pytest.raises(jed.JedError, match=cause):
        jed.Scenario(**settings)


def test_settings_as_text_and_as_values_agree():
    text = jed.Scenario(modulations="bpsk, 16qam", snr_db="-5:5", samples_per_symbol="2,8")
    values = jed.Scenario(modulations=["BPSK", "16QAM"], snr_db=(-5, 5), samples_per_symbol={8, 2})
    assert (text.labels, text.ranges) == (values.labels, values.ranges)
    assert jed.Scenario(**text.as_text()).ranges["snr_db"] == [(-5, 5)]
