"""Holding a window's detections for the next, while CFAR and the spectrum show no change."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..dsp.periodogram import moving_mean, ranked
from ..dsp.spectrogram import Spectrogram, band_levels
from ..model import Floats
from .boxes import Box
from .cfar import ROW_STEP, WIDEST_CELL, Alarms, independent_looks, threshold
from .grouping import Detection
from .seeds import gap_rows
from .window import Window

DOUBTFUL = -1.0  # log odds, under which a box is seldom a transmission
# The factors by which a mean, or a peak over that, may change: in the noise, in a signal, and in a
# keyed signal.
NOISE_CHANGE, FADE, KEYED_CHANGE = 1.08, 1.5, 3.0
LEAST_LEFT = 0.25  # of a signal's power, in any stretch that is as long as its longest silence


@dataclass(frozen=True)
class _Spectrum:
    """One resolution of the window that is held."""

    rows: int
    mean: Floats
    allowed: NDArray[np.float64]
    """The change of each bin's mean that passes as none."""
    ceilings: dict[tuple[int, int], Floats]
    """For each shape of CFAR cell, how high the signals' own keying may raise it."""

    @classmethod
    def of(cls, image: Spectrogram, alarms: Alarms, boxes: list[Box]) -> _Spectrum:
        allowed, is_keyed = np.full(image.bins, NOISE_CHANGE), np.zeros(image.bins, bool)
        for (_, width), (tops, least) in alarms.highest.items():
            is_keyed |= np.repeat(tops > least, width)
        for box in boxes:
            # With its skirts, and the window's blur.
            low, high = image.resolution.bins_of(box.center, 1.5 * box.width + 8 / image.bins)
            own = np.arange(low, high) % image.bins
            allowed[own] = allowed[own].clip(KEYED_CHANGE if is_keyed[own].any() else FADE)
        ceilings = {}
        for shape, (tops, least) in alarms.highest.items():
            own = allowed.reshape(len(tops), -1).max(1)
            nearby = ndimage.maximum_filter1d(tops, 5 + 2 * (16 // shape[1]), mode="wrap")
            ceilings[shape] = (own > NOISE_CHANGE) * (1 + own * (nearby.clip(least) - 1))
        return cls(image.rows, image.mean, allowed, ceilings)

    def is_like(self, image: Spectrogram, alarms: Alarms) -> bool:
        for shape, (tops, least) in alarms.highest.items():
            ceiling = self.ceilings.get(shape, self.ceilings.get((shape[0] // ROW_STEP, shape[1])))
            if (tops > np.maximum(0 if ceiling is None else ceiling, least)).any():
                return False
        now = image.mean / np.float32(ranked(image.mean / self.mean))
        for width in (2, 8, WIDEST_CELL):
            new, old = (each.reshape(-1, width).sum(1) for each in (now, self.mean))
            looks = independent_looks(8 * min(self.rows, image.rows), width)
            limits = self.allowed.reshape(-1, width).max(1)
            if (np.maximum(new / old, old / new) > limits.clip(threshold(looks, looks))).any():
                return False
        return True


class Steady:
    """A window in which every transmission lasted from end to end."""

    def __init__(self, window: Window, detections: list[Detection]) -> None:
        self._detections, boxes = detections, [each.box for each in detections]
        self._spectra = [
            _Spectrum.of(*each, boxes)
            for each in zip(window.spectrograms, window.alarms, strict=True)
        ]

    @classmethod
    def of(cls, window: Window, detections: list[Detection]) -> Steady | None:
        def lasts(box: Box) -> bool:
            slack = box.resolution.row_samples
            return box.start <= slack and box.end >= len(window.samples) - slack

        if any(each.log_odds > DOUBTFUL and not lasts(each.box) for each in detections):
            return None
        return cls(window, [each for each in detections if lasts(each.box)])

    def held_through(self, window: Window, longest_gap: int) -> list[Detection] | None:
        """Its detections as the later window's, or None if that may hold anything else."""
        images, held = window.spectrograms, []
        if len(images) != len(self._spectra) or not all(
            map(_Spectrum.is_like, self._spectra, images, window.alarms)
        ):
            return None
        for each in self._detections:
            if (end := _last_seen(each.box, images, longest_gap)) is None:
                return None
            held.append(replace(each, box=replace(each.box, start=0, end=end)))
        return held


def _last_seen(box: Box, images: list[Spectrogram], longest_gap: int) -> int | None:
    """The sample up to which the box's signal surely went on, or None if it fell silent."""
    finest = min(box.resolution.row_samples, longest_gap // 4)
    image = [images[0], *(each for each in images if each.resolution.row_samples <= finest)][-1]
    low, high = image.resolution.bins_of(box.center, box.width)
    snr = box.snr * min(box.width * image.bins / (high - low), 1)
    rows = gap_rows(image.bins, high - low, longest_gap // 2) + 1
    levels = moving_mean(band_levels(image.levelled, 0, image.rows, low, high, 1), rows)
    if levels.min() < levels.mean() * (1 + LEAST_LEFT * snr) / (1 + snr):
        return None
    return max(image.rows - rows, 1) * image.resolution.row_samples
