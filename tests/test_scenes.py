"""Scenes: the receiver's faults, and the truth of whole captures."""

import numpy as np
import pytest
from gnuradio.jed.synthesis import captures
from gnuradio.jed.synthesis.receiver import Agc, Hump, Spur
from gnuradio.jed.synthesis.scenes import Emission, Receiver, compose, wrapped

LENGTH = 1 << 15
STEADY = {"phase_noise": 0, "multipath": 0}
LOUD_TONE = Emission("CW", 10_000, 10_000, 0.11, 0.01, 60, STEADY)


def power_in(iq, center, width):
    distance = (np.fft.fftfreq(len(iq)) - center + 0.5) % 1 - 0.5
    window = np.hanning(len(iq))
    spectrum = abs(np.fft.fft(iq * window)) ** 2 / len(iq) / (window**2).sum()
    return spectrum[abs(distance) <= width / 2].sum()


def test_saturation_pushes_the_noise_down_and_throws_a_harmonic():
    scene = compose([LOUD_TONE], LENGTH, Receiver(full_scale=16, step=1 / 8))
    idle, busy = scene.iq[:9000], scene.iq[10_500:19_500]
    assert abs(scene.iq.real).max() == 16 - 1 / 16
    assert power_in(idle, 0, 1) == pytest.approx(1, rel=0.05)
    assert power_in(busy, 0.115, 0.006) < 0.3 * power_in(idle, 0.115, 0.006)
    assert power_in(busy, -0.33, 0.002) > 0.05 * power_in(busy, 0.11, 0.002)
    assert any(abs(ghost.center + 0.33) < 0.005 for ghost in scene.ghosts)


def test_the_agc_holds_a_strong_signal_and_recovers_slowly():
    iq = compose([LOUD_TONE], LENGTH, Receiver(agc=Agc(5, 100, 2000))).iq
    assert abs(iq[12_000:19_000]).mean() == pytest.approx(5, rel=0.05)
    assert iq[20_100:20_500].std() < 0.2 and iq[31_000:].std() > 0.9


@pytest.mark.parametrize("spur", [Spur(0.4, 0.5, lines=3, spacing=0.08), Spur(0.2, 0.5, 0.003)])
def test_spurs_lie_in_their_boxes(spur):
    scene = compose([], LENGTH, Receiver(spurs=[spur]))
    assert len(scene.spurs) == spur.lines and not scene.signals
    for box in scene.spurs:
        assert power_in(scene.iq, box.center, box.bandwidth + 3e-4) == pytest.approx(0.5, rel=0.15)


def test_noise_swells_and_has_humps():
    iq = compose([], LENGTH, Receiver(swell=np.array([1, 1, 9, 9]))).iq
    assert iq[-9000:].var() / iq[:9000].var() == pytest.approx(9, rel=0.1)
    iq = compose([], LENGTH, Receiver(humps=[Hump(0, 16_000, -0.2, 0.2, 4)])).iq
    densities = [power_in(iq[:16_000], center, 0.04) / 0.04 for center in (-0.2, -0.1, 0.3)]
    assert densities == pytest.approx([5, 3, 1], rel=0.2)
    assert iq[16_000:].var() == pytest.approx(1, rel=0.05)


def test_audio_has_hum_and_no_negative_half():
    iq = compose([], LENGTH, Receiver(hum=Spur(0.01, 4, 0, 2, 0.01), step=0.5, is_real=True)).iq
    assert power_in(iq, -0.25, 0.49) < 1e-8
    assert [power_in(iq, at, 5e-4) for at in (0.01, 0.02)] == pytest.approx([4, 1], rel=0.1)


@pytest.mark.parametrize("width", [0.01, 0.1])
def test_an_emission_wraps_at_the_edge(width):
    scene = compose([Emission("QPSK", 0, LENGTH, 0.5 + width / 4, width, 30)], LENGTH)
    assert scene.signals[0].center == pytest.approx(width / 4 - 0.5, abs=width / 8)
    assert power_in(scene.iq, 0.5 - width / 8, width / 4) > 50 * width


def test_packets_repeat_within_one_box():
    remote = Emission("FSK", 1000, 20_000, 0.1, 0.1, 80, packets=3, pause=4000)
    scene = compose([remote], LENGTH)
    assert [(box.start, box.end) for box in scene.signals] == [(1000, 21_000)]
    assert np.allclose(scene.iq[1000:9000], scene.iq[9000:17_000], atol=10)
    assert abs(scene.iq[5000:9000]).max() < 5


def test_a_box_holds_a_wandering_carrier():
    scene = compose([Emission("CW", 0, LENGTH, 0.1, 0.001, 70, STEADY, wander=0.03)], LENGTH)
    (box,) = scene.signals
    assert 0.02 < box.bandwidth < 0.25
    assert power_in(scene.iq, box.center, box.bandwidth) > 0.97 * power_in(scene.iq, 0, 1)


@pytest.mark.parametrize("kind", [captures.remote_capture, captures.mixed_capture])
def test_a_remotes_box_is_where_its_power_is(kind):
    for seed in range(6):
        scene = kind(np.random.default_rng(seed))
        for box in scene.signals:
            during = scene.iq[box.start : box.end]
            beside = wrapped(box.center + 1.2 * box.bandwidth)
            inside = power_in(during, box.center, box.bandwidth)
            assert box.bandwidth > 0.3 or inside > 2 * power_in(during, beside, box.bandwidth)


def test_captures_are_finite_and_hold_their_boxes():
    for seed in range(40):
        scene = captures.random_capture(np.random.default_rng(seed))
        assert scene.iq.dtype == np.complex64 and np.isfinite(scene.iq).all()
        for box in scene.signals + scene.spurs:
            assert 0 <= box.start < box.end <= len(scene.iq) and abs(box.center) <= 0.5
