"""Each family of the synthesiser, against GNU Radio's own modulators and against its physics."""

import numpy as np
import pytest
from gnuradio import analog, blocks, digital, filter, jed
from scipy import ndimage, signal
from support import burst, run_chain

CLEAN = {"snr_db": np.inf, "carrier_offset": 0, "phase": 0, "timing_offset": 0}
GENERAL = jed.Scenario("general").labels


def clean(label, length=100_000, seed=0, rate=8, **settings):
    return burst(length, seed, modulations=label, samples_per_symbol=rate, **CLEAN | settings)


def density(iq, bins=256):
    power = signal.welch(iq, nperseg=bins, detrend=False, return_onesided=False)[1]
    return np.fft.fftshift(power) / power.sum()


def occupied(iq):
    below = np.fft.fftshift(abs(np.fft.fft(iq * signal.windows.tukey(len(iq), 0.1))) ** 2).cumsum()
    return np.ptp(np.searchsorted(below, np.array([0.005, 0.995]) * below[-1])) / len(iq)


def frequency(iq):
    return np.angle(iq[1:] * iq[:-1].conj()) / (2 * np.pi)


def assert_same_spectrum(ours, theirs, down_db=25, within_db=1.0):
    ours, theirs = density(ours), density(theirs)
    strong = theirs > theirs.max() * 10 ** (-down_db / 10)
    assert abs(10 * np.log10(ours / theirs)[strong]).max() < within_db


def from_bytes(modulator, count=6000, levels=256):
    data = np.random.default_rng(1).integers(0, levels, count).tolist()
    return np.array(run_chain(blocks.vector_source_b(data), modulator).data())


def test_gmsk_is_gnu_radios():
    ours = clean("MSK", 400_000, pulse="gaussian", rolloff=0.35)
    assert_same_spectrum(ours, from_bytes(digital.gmsk_mod(8, bt=0.35)))


@pytest.mark.parametrize("index", [0.32, 0.8, 2.6])
def test_gfsk_is_gnu_radios(index):
    ours = clean("FSK", 400_000, pulse="gaussian", rolloff=0.5, index=index)
    assert_same_spectrum(ours, from_bytes(digital.gfsk_mod(8, np.pi * index / 8, 0.5)), 18)


def test_4fsk_is_gnu_radios_cpm():
    symbols = (2 * np.random.default_rng(1).integers(0, 4, 60_000) - 3) % 256
    modulator = digital.cpmmod_bc(analog.cpm.LREC, 0.3, 8, 1)
    theirs = run_chain(blocks.vector_source_b(symbols.tolist()), modulator).data()
    ours = clean("4FSK", 400_000, pulse="rectangular", rolloff=0, index=0.3)
    assert_same_spectrum(ours, np.array(theirs), 20)


def test_ofdm_is_gnu_radios():
    random, used = np.random.default_rng(1), np.r_[-26:0, 1:27]
    bins = np.zeros((3000, 256), complex)
    bins[:, used] = np.exp(0.5j * np.pi * random.integers(0, 4, (3000, 52)))
    source = blocks.vector_source_c(np.fft.ifft(bins).ravel(), vlen=256)
    theirs = np.array(run_chain(source, digital.ofdm_cyclic_prefixer(256, 320)).data())
    ours = clean("OFDM", 400_000, rate=256 / 53, subcarriers=52, cyclic_prefix=0.25)
    for iq in (ours, theirs):
        assert abs(np.vdot(iq[256:], iq[:-256]) / np.vdot(iq, iq)) == pytest.approx(0.2, abs=0.02)
    assert occupied(ours) == pytest.approx(occupied(theirs), rel=0.03)


def test_fm_is_what_gnu_radio_makes_of_its_audio():
    ours = clean("FM", 20_000, rate=12, audio="tones", index=3)
    audio = run_chain(
        blocks.vector_source_c(ours), analog.quadrature_demod_cf(1), blocks.float_to_complex()
    )
    steps = np.real(audio.data())
    theirs = np.array(
        run_chain(blocks.vector_source_f(steps), analog.frequency_modulator_fc(1)).data()
    )
    assert abs(np.vdot(ours, theirs)) / len(ours) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_ssb_is_gnu_radios_analytic_signal(seed):
    shift = np.exp(0.5j * np.pi * np.arange(60_000))
    ours = clean("SSB", 60_000, seed, audio="speech") * shift
    theirs = np.array(run_chain(blocks.vector_source_f(ours.real), filter.hilbert_fc(129)).data())
    assert abs(theirs[200:] - ours[136:-64]).std() < 0.02
    assert np.mean(abs(ours) ** 4) / np.mean(abs(ours) ** 2) ** 2 > 2.3


def test_am_is_a_carrier_under_its_audio():
    iq = clean("AM", audio="tones", index=0.5)
    assert not iq.imag.any()
    assert np.ptp(iq.real) / 2 / iq.real.mean() == pytest.approx(0.45, abs=0.06)


def test_stereo_has_its_pilot_and_a_gap_around_it():
    power = abs(np.fft.rfft(frequency(clean("FM", 1 << 17, audio="stereo", index=1.4)))) ** 2
    pilot = (power / ndimage.median_filter(power, 301))[:4000].argmax()
    around = np.r_[int(0.88 * pilot) : pilot - 40, pilot + 40 : int(1.12 * pilot)]
    assert power[around].mean() < 0.1 * power[int(1.3 * pilot) : int(2.7 * pilot)].mean()


@pytest.mark.parametrize("spreading_factor", range(7, 13))
def test_lora_dechirps_to_one_tone_a_symbol(spreading_factor):
    chips = 2**spreading_factor
    iq = clean("LoRa", 24 * chips, rate=1, spreading_factor=spreading_factor, preamble=1)
    symbols = iq[int(12.25 * chips) :][: 10 * chips].reshape(10, chips)
    tones = abs(np.fft.fft(symbols * iq[:chips].conj())) / chips
    assert tones.max(1).min() > 0.99 and len(set(tones.argmax(1))) > 6


def test_oqpsk_and_pi4_dqpsk_step_as_they_should():
    settings = {"pulse": "raised_cosine", "rolloff": 0.4}
    iq = clean("OQPSK", 8000, **settings)
    on_grid = [abs(part[at::8]).std() < 0.01 for part in (iq.real, iq.imag) for at in (0, 4)]
    assert on_grid in ([True, False, False, True], [False, True, True, False])
    steps = frequency(clean("PI4DQPSK", 8000, **settings)[::8]) * 8
    assert set(steps.round(1)) == {-3, -1, 1, 3}


@pytest.mark.parametrize(("label", "shares"), [("16APSK", [4, 12]), ("32APSK", [4, 12, 16])])
def test_apsk_rings(label, shares):
    radii = abs(burst(32_000, preset="symbol", modulations=label, snr_db=np.inf))
    counts = np.unique(radii.round(2), return_counts=True)[1]
    np.testing.assert_allclose(counts / 32_000, np.array(shares) / sum(shares), atol=0.01)


@pytest.mark.parametrize(
    ("keying", "pulses"),
    [
        ("manchester", [{1, 2}]),
        ("pulse_position", [{1}]),
        ("pulse_width", [{1, 2}, {1, 3}]),
        ("morse", [{1, 3}]),
    ],
)
def test_ook_pulse_lengths(keying, pulses):
    chips = abs(clean("OOK", keying=keying, pulse="rectangular", index=1))[::8] > 0.5
    edges = np.diff(np.r_[0, chips, 0]).nonzero()[0]
    assert set(np.diff(edges)[::2][1:-1]) in pulses


def test_usual_fsk_indices_span_their_range_and_avoid_msk():
    index = jed.generate(jed.Scenario("general", modulations="FSK"), 3000, 1).truth["index"]
    assert 0.3 <= index.min() < 0.31 and 9 < index.max() <= 10
    assert abs(index - 0.5).min() > 0.08


@pytest.mark.parametrize("label", [each for each in GENERAL if each not in ("CW", "noise")])
def test_power_and_bandwidth_are_what_the_truth_says(label):
    scenario = jed.Scenario(
        "general",
        modulations=label,
        samples_per_symbol=(10, 16),
        multipath=0,
        placement=0,
        snr_db=np.inf,
    )
    made = jed.generate(scenario, 15, 1 << 17)
    assert np.median(np.mean(abs(made.iq) ** 2, 1)) == pytest.approx(
        1, abs=0.2 if label == "SSB" else 0.04
    )
    ratios = [occupied(iq) for iq in made.iq] / made.truth["bandwidth"]
    # Sounds do not fill their band, and AM's carrier has nearly all of its power.
    assert (0.3 if label == "AM" else 0.7) < np.median(ratios) < 1.15


@pytest.mark.parametrize("label", ["QPSK", "FSK", "OFDM", "LoRa"])
def test_snr_within_the_band(label):
    settings = {"preset": "general", "modulations": label, "iq_imbalance": 0, "multipath": 0}
    wanted, noisy = (burst(200_000, snr_db=snr, **settings) for snr in (np.inf, 17))
    wanted = wanted * np.vdot(wanted, noisy) / np.vdot(wanted, wanted)
    width = jed.generate(jed.Scenario(**settings), 1, 1).truth["bandwidth"][0]
    assert 10 * np.log10(wanted.var() / (noisy - wanted).var() / width) == pytest.approx(
        17, abs=0.1
    )


def test_receiver_faults():
    tone = {"modulations": "CW", "carrier_offset": 0.125, "snr_db": np.inf}
    lines = abs(np.fft.fft(burst(4096, iq_imbalance=0.1, dc_offset=2, **tone))) / 4096
    np.testing.assert_allclose(lines[[512, -512, 0]], [1, 0.1, 2], atol=1e-3)
    parts = burst(9000, clipping=0.5, bits=3).view(np.float32)
    assert len(set(parts)) == 8 and abs(parts).max() < 0.5
    levels = abs(burst(80_000, agc_pumping=12, **tone))
    assert levels.min() == pytest.approx(0.25, abs=0.01) and levels.max() > 0.99
    assert np.ptp(20 * np.log10(abs(burst(400_000, fading=6, **tone)))) == pytest.approx(12, abs=1)
    slope = density(burst(400_000, modulations="noise", noise_slope=20), 64)
    assert 10 * np.log10(slope.max() / slope.min()) == pytest.approx(20, abs=1)
    clicks = abs(burst(400_000, modulations="noise", impulses=0.0002))
    assert clicks.max() > 6


def test_channel_filter_neighbour_and_duration():
    settings = {"modulations": "QPSK", "samples_per_symbol": 16, "carrier_offset": 0.2}
    distance = abs(np.fft.fftshift(np.fft.fftfreq(256)) - 0.2)
    filtered = density(burst(100_000, channel_filter=1.5, **settings))
    assert filtered[distance > 0.2].max() < 1e-4 * filtered.max()
    crowded = density(burst(100_000, adjacent=0.5, snr_db=np.inf, **settings))
    assert crowded[distance > 0.05].sum() == pytest.approx(0.2, abs=0.03)
    short = burst(3000, onset=700, duration=1000, snr_db=np.inf)
    assert short.nonzero()[0][[0, -1]].tolist() == [700, 1699]


def test_preambles_and_flags_repeat():
    settings = {"preset": "symbol", "modulations": "BPSK", "snr_db": np.inf}
    bits = burst(4000, preamble=200, **settings).real > 0
    assert (bits[4:120] == bits[:116]).all() and 0.4 < np.mean(bits[304:] == bits[300:-4]) < 0.6
    bits = burst(20_000, payload="flags", **settings).real > 0
    assert abs(np.mean(bits[16:] == bits[:-16]) - 0.5) > 0.15


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_settings_gives_finite_samples_whatever_the_length(seed):
    from gnuradio.jed._synthesiser import modulations

    extremes = {
        "samples_per_symbol": "1,1:3,1000", "snr_db": "-100,0:60,inf", "rolloff": "0,0:1,1",
        "pulse": "usual,rrc,raised_cosine,rectangular,gaussian,half_sine,hann", "index": "0,0:100",
        "subcarriers": "0,0:9,8192", "cyclic_prefix": "0:0.5", "spreading_factor": "0:12",
        "audio": "usual,speech,music,tones,afsk,stereo,video", "timing_offset": "-1:1",
        "adjacent": "0,1", "channel_filter": "0,0:3", "passband": "0,0:3", "bits": "0,0:16",
        "compression": "0,100", "multipath": "0,1", "impulses": "0,0:0.1", "chirp": "-10:10",
        "onset": "0,0:500", "preamble": "0,50", "payload": "scrambled,text,flags",
        "lead_in": "0,0:50", "wander": "0,0:1000", "loading": "0,0:1,1", "spur": "0,0:9",
        "tilt": "0,-40:40",
    }  # fmt: skip
    scenario = jed.Scenario("general", modulations=modulations(), **extremes)
    long = jed.generate(scenario, 200, 1337, seed=seed).iq
    assert np.isfinite(long).all()
    assert np.array_equal(jed.generate(scenario, 200, 200, seed=seed).iq, long[:, :200])


@pytest.mark.parametrize("label", ["FSK", "OOK", "QPSK"])
def test_a_lead_in_is_one_bare_tone_from_the_onset(label):
    settings = {"pulse": "rectangular", "index": 2, "onset": 800, "lead_in": 100}
    iq = clean(label, 4000, **settings)
    tone, data = iq[810:1580], iq[1620:1900]
    assert not iq[:800].any() and abs(tone).min() > 0.99
    assert np.allclose(abs(frequency(tone)), 1 / 8 if label == "FSK" else 0, atol=1e-3)
    assert abs(np.diff(data / tone[: len(data)])).max() > 0.2


def test_wander_is_slow_and_has_its_rms():
    walk = frequency(clean("CW", 1_000_000, rate=2, wander=0.05))
    assert walk.std() == pytest.approx(0.025, rel=0.2)
    assert np.diff(walk[::8]).std() < 0.1 * walk.std()


def test_empty_resource_blocks_keep_their_pilots():
    settings = {"rate": 2, "subcarriers": 300, "cyclic_prefix": 0.07}
    for loading, silent in (0, 0), (1, 5 / 7 - 6 / 140):
        power = abs(clean("OFDM", loading=loading, **settings)) ** 2
        assert power.mean() == pytest.approx(1, rel=0.1)
        assert np.mean(ndimage.maximum_filter1d(power, 9) < 1e-4) == pytest.approx(silent, abs=0.04)


def test_ofdm_has_as_many_subcarriers_as_dvb_t():
    iq = clean("OFDM", 200_000, rate=2, subcarriers=6817, cyclic_prefix=0.25)
    repeats = abs(np.fft.ifft(abs(np.fft.fft(iq)) ** 2))[5000:20_000]
    assert 5000 + repeats.argmax() == pytest.approx(2 * 6817, abs=2)


def test_a_spur_is_steady_and_has_its_power():
    before = clean("QPSK", 2000, spur=0.09, onset=5000)
    assert np.allclose(abs(before), 0.3, atol=1e-3) and frequency(before).std() < 1e-4


@pytest.mark.parametrize("tilt", [-10, 6])
def test_tilt_is_the_ratio_of_the_bands_edges(tilt):
    gain = density(clean("OFDM", tilt=tilt)) / density(clean("OFDM"))
    assert 10 * np.log10(gain[128 + 15] / gain[128 - 15]) == pytest.approx(tilt, abs=0.7)


def test_pulse_distance_keying_has_long_gaps_and_pauses():
    is_on = abs(clean("OOK", keying="pulse_distance", pulse="rectangular", index=1)) > 1
    gaps = np.round(np.diff(np.nonzero(np.diff(is_on.astype(int)) > 0)[0][1:]) / 8) - 1
    assert set(gaps[gaps < 16]) == {4, 8} and 20 <= gaps.max() <= 68


def test_named_settings_refuse_other_names():
    with pytest.raises(jed.JedError, match="no pulse 'square'; choose from usual, rrc"):
        jed.Scenario(pulse="square")
    assert jed.Scenario(audio={"Tones", "speech"}).as_text()["audio"] == "tones,speech"


def noiseless(label, length=40_000, seed=0, **settings):
    return burst(length, seed, "symbol", modulations=label, snr_db=np.inf, **settings)


@pytest.mark.parametrize("tones", [5, 9, 32])
def test_mfsk_has_its_tones_a_symbol_rate_apart(tones):
    iq = noiseless("MFSK", tones=tones, index=1, pulse="rectangular", samples_per_symbol=50)
    steps = np.angle(iq[1:] * iq[:-1].conj())[49::50] * 50 / (2 * np.pi) + (tones - 1) / 2
    assert set(steps.round(1)) == set(range(tones))


@pytest.mark.parametrize("seed", range(8))
def test_ask_has_three_or_more_levels_on_one_line(seed):
    symbols = noiseless("ASK", 4000, seed)
    assert len(set(symbols.real.round(2))) >= 3 and np.abs(symbols.imag).max() < 1e-3


def test_pm_leaves_the_cosine_of_its_index_as_carrier():
    iq = noiseless("PM", index=1, pulse="rectangular", samples_per_symbol=8, timing_offset=0.06)
    assert np.allclose(np.abs(iq), 1, atol=1e-3)
    assert iq.real.mean() == pytest.approx(np.cos(1), abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_a_chirp_sweeps_its_band_at_one_speed(seed):
    iq = noiseless("chirp", seed=seed, spreading_factor=7, samples_per_symbol=4)
    turns = iq[1:] * iq[:-1].conj()
    frequencies = np.angle(turns[turns != 0]) / (2 * np.pi)
    assert np.median(np.abs(np.diff(frequencies))) == pytest.approx(0.25 / 512, rel=0.01)
    assert np.percentile(frequencies, [1, 99]) == pytest.approx([-0.1225, 0.1225], abs=0.002)


def test_rayleigh_paths_fade_as_noise_does():
    settings = {"delay_spread": 1.7, "doppler_spread": 0.01, "samples_per_symbol": 4}
    power = np.abs(noiseless("CW", 400_000, **settings)) ** 2
    assert np.mean(power < 0.1 * power.mean()) == pytest.approx(1 - np.exp(-0.1), abs=0.03)


def test_time_slots_end_in_a_guard():
    is_off = noiseless("CW", slot=200, samples_per_symbol=4) == 0
    assert set(np.diff(np.nonzero(is_off[1:] & ~is_off[:-1])[0])) <= {800, 801}
    assert 0.005 < is_off.mean() < 0.03
