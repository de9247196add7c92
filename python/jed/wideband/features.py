"""What the detector sees: each spectrogram against its noise, whatever the receiver's gain.

A pixel's five channels are its level over the floor nearby, its level over its own bin's usual
level, the deepest gap that the next finer resolution sees in it, how unevenly in time the next
coarser one sees it, and its level under the strongest nearby.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ..model import Floats, Samples
from .resolutions import BLOCK_SAMPLES, RESOLUTIONS, STEP, Resolution

CHANNELS = 5
GROUPS = 32
LOOKS_A_PIXEL = 7.6  # independent ones, allowing for the overlap
DEEPEST = 1e-8  # of a block's mean power; anything lower is a filter's stop band
FLOOR_BINS, FLOOR_GROUP = 256, 4
NEPERS_A_UNIT = 4
PEAK_ROWS, PEAK_BINS, SKIRT_DEPTH = 3, 100, 2  # the last in units
PRESENT = 0.5  # lifts levels clear of the zeros that pad a stream's ends


@dataclass(frozen=True)
class Slab:
    """One block at one resolution: [channels, rows, bins] and [rows, bins]."""

    features: Floats
    power: Floats


class FeatureStream:
    """Cuts a stream into blocks at fixed indices."""

    def __init__(self) -> None:
        self._buffer = np.empty(BLOCK_SAMPLES + RESOLUTIONS[-1].overhang, np.complex64)
        self._filled = 0
        self._earlier = [np.empty((0, each.bins), np.float32) for each in RESOLUTIONS]

    def push(self, samples: Samples) -> Iterator[list[Slab]]:
        """Yield a slab of each resolution for each block that is complete."""
        while len(samples):
            taken = min(len(samples), len(self._buffer) - self._filled)
            self._buffer[self._filled :][:taken] = samples[:taken]
            self._filled, samples = self._filled + taken, samples[taken:]
            if self._filled == len(self._buffer):
                yield self._describe()
                self._filled -= BLOCK_SAMPLES
                self._buffer[: self._filled] = self._buffer[BLOCK_SAMPLES:]

    def finish(self) -> list[Slab]:
        return self._describe()

    def _describe(self) -> list[Slab]:
        slabs = [self._slab(level) for level in range(len(RESOLUTIONS))]
        for coarse, fine in pairwise(slabs):
            _compare(coarse.features, fine.features)
        return slabs

    def _slab(self, level: int) -> Slab:
        resolution = RESOLUTIONS[level]
        end = min(self._filled, BLOCK_SAMPLES + resolution.overhang)
        power = resolution.power(self._buffer[:end])
        rows, missing = len(power), len(self._earlier[level]) - len(power)
        # A short last block borrows from the one before to know its noise.
        known = np.concatenate([self._earlier[level][-missing:], power]) if missing > 0 else power
        self._earlier[level] = power
        features = np.zeros((CHANNELS, rows, resolution.bins), np.float32)
        if not rows:
            return Slab(features, power)
        known = np.clip(known, max(DEEPEST * known.mean(dtype=float), 1e-36), None)
        known /= _gain(known)[:, None]
        background, levelled = _background(known), known[-rows:]
        over_floor, over_usual = features[:2]
        np.log(
            levelled * (np.exp(np.float32(PRESENT * NEPERS_A_UNIT)) / _floor(background)),
            out=over_floor,
        )
        over_floor /= NEPERS_A_UNIT
        # Linear near the noise, where a logarithm would waste some of a weak signal's evidence.
        np.log(levelled * (0.5 / background) + 0.5, out=over_usual)
        np.minimum(2 * over_usual, 1 + 0.3 * over_usual, out=over_usual)
        features[4] = _under_peak(over_floor)
        return Slab(features, power)


def _gain(power: Floats) -> Floats:
    """How each row's quietest parts compare with their usual level."""
    width = power.shape[1] // GROUPS
    # Not a matrix product, after which BLAS's threads would spin on the other core.
    groups = np.einsum("rgw->rg", power.reshape(len(power), GROUPS, width))
    ratios = groups / np.sort(groups, 0)[len(groups) // 4]
    # A median in time keeps a step, and takes away the noise of so few groups.
    # It is taken in two dimensions because SciPy 1.15 corrupts memory on a very short row.
    gain = ndimage.median_filter(np.sort(ratios, 1)[:, 2:3], (5, 1), mode="mirror")[:, 0]
    return gain * (groups.min() / width)


def _background(power: Floats) -> Floats:
    """The mean of each bin's noise, from its lower quartile in time."""
    pooled = max(1, len(power) // GROUPS)
    means = power[: len(power) // pooled * pooled].reshape(-1, pooled, power.shape[1]).mean(1)
    # Of two or three, the least is near enough to the quartile.
    quartile = lower_quartile(pooled) if len(means) > 1 else 1
    return np.sort(means.T)[:, len(means) // 4] / np.float32(quartile)


def lower_quartile(rows: int) -> float:
    """Of the mean of one bin's noise over so many rows, by Wilson and Hilferty's formula."""
    looks = LOOKS_A_PIXEL * rows
    return (1 - 1 / (9 * looks) - 0.67 / (3 * looks**0.5)) ** 3


def _floor(background: Floats) -> Floats:
    """The lowest level within reach of each bin, smoothed."""
    levels = np.log(background.reshape(-1, FLOOR_GROUP).mean(1))
    reach = FLOOR_BINS // FLOOR_GROUP
    lowest = ndimage.percentile_filter(levels, 8, min(reach, len(levels)), mode="wrap")
    return np.repeat(np.exp(ndimage.uniform_filter1d(lowest, reach, mode="wrap")), FLOOR_GROUP)


def _under_peak(levels: Floats) -> Floats:
    pairs = np.maximum(levels[:, ::2], levels[:, 1::2])
    peaks = ndimage.maximum_filter(
        (pairs[:, ::2] + pairs[:, 1::2]) / 2, (PEAK_ROWS, PEAK_BINS // 4)
    )
    return np.maximum(levels - np.repeat(peaks, 4, 1), -SKIRT_DEPTH)


def _compare(coarse: Floats, fine: Floats) -> None:
    """Fill in what each of two neighbouring resolutions learns from the other."""
    rows, bins = fine.shape[1], coarse.shape[2]
    if not rows:
        return
    # Coarse bin k is centred on fine bin STEP * k.
    gaps = np.roll(fine[0], STEP // 2, 1)
    gaps = (gaps[:, ::2] + gaps[:, 1::2]) / 2
    while gaps.shape[1] > bins:
        gaps = np.minimum(gaps[:, ::2], gaps[:, 1::2])
    coarse[2, : rows * STEP].reshape(rows, STEP, bins)[:] = gaps[:, None]
    coarse[2, rows * STEP :] = gaps[-1]
    moments = coarse[0, : rows * STEP].reshape(rows, STEP, bins)
    fine[3] = np.roll(np.repeat(moments.max(1) - moments.min(1), STEP, 1), -STEP // 2, 1)


def framed(image: Floats, first: int, end: int) -> Floats:
    """Rows of [channels, rows, bins], with zeros for any beyond its ends."""
    padding = max(0, -first), max(0, end - image.shape[1])
    return np.pad(image[:, max(0, first) : end], [(0, 0), padding, (0, 0)])


def wrapped(image: Floats, resolution: Resolution, margin: int) -> tuple[Floats, int]:
    """Join the band's two ends, unless the network sees across all of it. Also the bins added."""
    if resolution is RESOLUTIONS[0]:
        return image, 0
    return np.concatenate(
        [image[..., image.shape[2] - margin :], image, image[..., :margin]], 2
    ), margin
