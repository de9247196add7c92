"""Cutting one signal out of a wide stream, and finding the samples that it starts and ends on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ..model import Samples
from ..tuning.channel import Channel
from ..tuning.history import History
from ..tuning.spectrum import Spectrum, power_of

# In widths: how far from 0 Hz a band is put, so that its carrier is not taken for DC, and how
# near it must be to stay where it is, so that DC is not taken for its carrier.
OFFSET, NEAR_DC = 0.6, 1.2
SHOWN, SKIRT = 1.05, 0.06
CLEAR_STEP = 1.3
CENTRING_SAMPLES, EDGE_SHARES, MOST_SHIFT = 1 << 13, np.array([0.06, 0.94]), 0.15


@dataclass(frozen=True)
class Band:
    """In cycles a sample. Nothing is wanted from further than `below` or `above` its centre."""

    center: float
    width: float
    below: float = np.inf
    above: float = np.inf


@dataclass(frozen=True)
class Cutout:
    """`center` and `width` are in cycles a sample of its own."""

    samples: Samples
    first: int
    decimation: int
    center: float
    width: float


def cut_out(history: History, first: int, end: int, band: Band) -> Cutout:
    offset = band.center if abs(band.center) < NEAR_DC * band.width else OFFSET * band.width
    decimation = int(min(0.3 / (abs(offset) + SHOWN * band.width), (end - first) / 64))
    first, end = max(first, history.first), min(end, history.end)
    if decimation < 2:
        samples, decimation, offset = history.read(first, end), 1, band.center
    else:
        channel = Channel(band.center - offset, 0.42 / decimation, decimation)
        run_in = min(-(-channel.delay // decimation), (first - history.first) // decimation)
        wide = history.read(first - run_in * decimation, min(end + channel.delay, history.end))
        samples = channel.push(wide)[run_in + channel.delay // decimation :]
    cutout = Cutout(samples, first, decimation, offset * decimation, band.width * decimation)
    if min(band.below, band.above) > 1.6 * band.width or len(samples) < 2:
        return cutout
    return _walled(cutout, band.below * decimation, band.above * decimation)


def centred(cutout: Cutout) -> Cutout:
    """With its centre midway between its own edges. QPSK an eighth off would be pi/4-DQPSK."""
    spectrum = Spectrum(cutout.samples[:CENTRING_SAMPLES])
    low, high = (spectrum.position(cutout.center + side * cutout.width) for side in (-0.7, 0.7))
    below = spectrum.power_below(np.arange(int(low), int(high) + 2))
    edges = int(low) + np.searchsorted(below, below[0] + np.ptp(below) * EDGE_SHARES)
    shift = spectrum.frequency(float(edges.mean())) - cutout.center
    # More is a lopsided spectrum, as where one of two tones is sent more often.
    is_slight = abs(shift) < MOST_SHIFT * cutout.width
    return replace(cutout, center=cutout.center + shift) if is_slight else cutout


def _walled(cutout: Cutout, below: float, above: float) -> Cutout:
    """A filter steep enough to part a signal from a close and much stronger neighbour."""
    count, skirt = len(cutout.samples), SKIRT * cutout.width
    size = fft.next_fast_len(count + min(count, int(2 / skirt)))
    distance = (fft.fftfreq(size).astype(np.float32) - cutout.center + 0.5) % 1 - 0.5
    inside = np.minimum(distance + min(below, 1), min(above, 1) - distance)
    gain = np.minimum(np.maximum(inside / skirt + 0.5, 0), 1) ** 2
    samples = fft.ifft(fft.fft(cutout.samples, size) * gain, overwrite_x=True)[:count]
    return replace(cutout, samples=samples)


def find_edge(
    history: History, guess: int, doubt: int, inward: int, band: Band
) -> tuple[int, float]:
    """The likeliest place, within `doubt` of a guess, for a signal's level to meet the noise's.

    The signal lies in the `inward` samples after it, or before it if that is negative. Also
    returns the ratio of the two levels.
    """
    first, end = sorted([guess - int(np.sign(inward)) * 2 * doubt, guess + inward])
    tight = Band(band.center, band.width, *[0.5 * band.width] * 2)
    cutout = cut_out(history, first, end, tight)
    at = (guess - cutout.first) // cutout.decimation
    samples = cutout.samples if inward > 0 else cutout.samples[::-1]
    at = at if inward > 0 else len(samples) - at
    outside = max(at - doubt // cutout.decimation, min(at // 2, 16))
    if outside < 4 or len(samples) - at < 4:
        return guess, 1.0
    power = power_of(samples - samples[:outside].mean()).astype(float) + 1e-60
    noise, level = power[:outside].mean(), power[at:].mean()
    if level < CLEAR_STEP * noise:
        return guess, level / noise
    # A strong signal rings in the filter long before it starts, so the noise is not the measure.
    divide = max(np.log(level / noise) / (1 / noise - 1 / level), 0.1 * level)
    best = int(np.cumsum(power[: at + doubt // cutout.decimation] - divide).argmin()) + 1
    return cutout.first + (
        best if inward > 0 else len(samples) - best
    ) * cutout.decimation, level / noise
