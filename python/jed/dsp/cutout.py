"""Cutting one signal out of a wide stream, and finding the samples that it starts and ends on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..model import Samples
from .channeliser import Channeliser, zoom_on
from .compiled import kernel, norm
from .history import History
from .periodogram import wrapped

GUARD_SLOPE = 0.06  # of the signal's width: the transition of the filter against a neighbour
FEWEST_SAMPLES = 256
CLEAR_STEP = 1.5  # in power; the spectrogram places a smaller step as well as the samples do


@dataclass(frozen=True)
class Cutout:
    """Samples from index `first` of the stream on, moved down by `shift` cycles a sample."""

    samples: Samples
    first: int
    decimation: int
    shift: float

    def own_frequency(self, in_stream: float) -> float:
        return wrapped(in_stream - self.shift) * self.decimation

    def between(self, first: int, end: int) -> Samples:
        """By the stream's indices."""
        low, high = (max(each - self.first, 0) // self.decimation for each in (first, end))
        return self.samples[low:high]

    def edge(self, guess: int, doubt: int, direction: int) -> int:
        """The likeliest place, within `doubt` of a guess, for the level to step up from the noise.

        The signal lies after the edge if `direction` is 1, and before it if that is -1.
        """
        samples = self.samples[::direction]
        at, reach = (guess - self.first) // self.decimation, doubt // self.decimation
        at = at if direction > 0 else len(samples) - at
        low, outside = max(at - 2 * reach, 0), max(at - reach, min(at // 2, 16))
        if outside - low < 4 or len(samples) - at < 4:
            return guess
        near = np.ascontiguousarray(samples[low : at + 3 * reach])
        if not (step := _likeliest_step(near, outside - low, at - low, at - low + reach)):
            return guess
        best = low + step
        return self.first + (best if direction > 0 else len(self.samples) - best) * self.decimation


def cut_out(
    history: History,
    first: int,
    end: int,
    center: float,
    width: float,
    room: tuple[float, float],
    margin: int = 0,
) -> Cutout:
    """`room` is how far below and above its centre anything is wanted, in cycles a sample.

    `margin` more samples are taken on each side, as far as there are any.
    """
    shift, decimation = zoom_on(center, width, (end - first) // FEWEST_SAMPLES)
    first, end = max(first - margin, history.first), min(end + margin, history.end)
    if decimation == 1:
        samples = history.read(first, end)
    else:
        channeliser = Channeliser.zooming(shift, decimation)
        delay = channeliser.delay
        run_in = min(channeliser.run_in, first - history.first) // decimation
        wide = history.read(first - run_in * decimation, min(end + delay, history.end))
        samples = channeliser.push(wide)[run_in + delay // decimation :]
    if min(room) * decimation < 0.5 and len(samples) > 1:
        below, above = (min(each * decimation, 1) for each in room)
        own = wrapped(center - shift) * decimation
        samples = _band_limited(samples, own, below, above, GUARD_SLOPE * width * decimation)
    return Cutout(samples, first, decimation, shift)


def _band_limited(
    samples: Samples, center: float, below: float, above: float, slope: float
) -> Samples:
    """A filter steep enough to part a signal from a close and much stronger neighbour."""
    size = fft.next_fast_len(len(samples) + min(len(samples), int(2 / slope)))
    bins = fft.fft(samples, size)
    _keep_band(bins, center, float(below), float(above), slope)
    return fft.ifft(bins, overwrite_x=True)[: len(samples)]


@kernel
def _keep_band(bins: Samples, center: float, below: float, above: float, slope: float) -> None:
    for k in range(len(bins)):
        distance = wrapped(k / len(bins) - center)
        bins[k] *= min(max(min(distance + below, above - distance) / slope + 0.5, 0), 1) ** 2


@kernel
def _likeliest_step(samples: Samples, quiet: int, guess: int, last: int) -> int:
    """The first sample of a signal, up to `last`, or 0. Those before `quiet` are noise."""
    mean, power = samples[:quiet].sum() / quiet, np.empty(len(samples))
    for n in range(len(samples)):
        power[n] = norm(np.complex128(samples[n]) - mean)
    level = power[guess:].sum() / (len(power) - guess)
    noise = power[:quiet].sum() / quiet + 1e-12 * level
    if not level > CLEAR_STEP * noise:
        return 0
    # A strong signal rings in the filter long before it starts, so the noise is no measure.
    divide = max(np.log(level / noise) / (1 / noise - 1 / level), 0.1 * level)
    total, lowest, best = 0.0, np.inf, 0
    for n in range(min(last, len(power))):
        total += power[n] - divide
        if total < lowest:
            lowest, best = total, n + 1
    return best
