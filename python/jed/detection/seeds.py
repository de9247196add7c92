"""Where to fit boxes: on the shapes that the network marks, and on CFAR peaks outside them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from ..dsp.periodogram import ranked, runs_of
from ..dsp.spectrogram import RESOLUTIONS, Spectrogram
from ..model import Floats

Pixels = tuple[int, int, int, int]
"""First row, end row, first bin and end bin. Bins may run past either end, and wrap round."""

LONGEST_GAP = 100  # over the bandwidth: about that many symbols of silence end a transmission
BAND_SHARE = 0.3  # of the fullest bin's pixels, for a bin to be part of a shape's main band
FEWEST_LEFTOVER = 40  # pixels
SPECK_MARGIN = 0.8  # in log odds
MOST_PEAKS = 16  # in one spectrogram; a crowd of signals is the network's work
OCCUPIED = 0.98  # of the power
UNMARKED_WEIGHT = 0.1  # the network draws better boxes than CFAR, so its own go first


@dataclass(frozen=True)
class Seed:
    spectrogram: Spectrogram
    scores: Floats
    pixels: Pixels
    level: float
    """The median power density across its band."""
    power: float
    """Over the noise."""
    rise: float
    """Its level over its band's usual level."""
    certainty: float
    """The mean probability that the network gives its pixels."""
    rank: float


def seeds_in(
    spectrogram: Spectrogram,
    scores: Floats,
    peaks: NDArray[np.intp],
    mask_level: float,
    longest_gap: int,
) -> Iterator[Seed]:
    mask = scores > mask_level
    shapes = [each for each in _shapes(mask) if _is_worth_fitting(scores, each, mask_level)]
    shapes += _separate(peaks[~mask.take(_middles(peaks, spectrogram.bins))])
    places = [packet for each in shapes for packet in _packets(spectrogram, each, longest_gap)]
    if spectrogram.resolution is RESOLUTIONS[0]:
        # A signal that fills the stream stands over nothing, and only its samples can show it.
        shares = np.cumsum(spectrogram.power.mean(0), dtype=float)
        low, high = np.searchsorted(shares, shares[-1] * (0.5 + np.array([-0.5, 0.5]) * OCCUPIED))
        places += [(0, spectrogram.rows, int(low), int(high) + 1)] * (
            2 * int(high - low) > spectrogram.bins
        )
    for top, bottom, low, high in places:
        rows, bins = slice(top, bottom, 1 + (bottom - top) // 256), slice(low, high)
        profile, gain = spectrogram.power[rows, bins].mean(0), float(spectrogram.gain[rows].mean())
        level, mean = ranked(profile), float(profile.mean())
        noise, width = gain * float(spectrogram.floor[low]), (high - low) / spectrogram.bins
        certainty = float(special.expit(scores[rows, bins][:: 1 + rows.step]).mean())
        length = (bottom - top) * spectrogram.resolution.row_samples
        # By the median, or a wide box round a strong signal would rank as high as the signal's
        # own; and length counts for little, or one box would beat each burst of a train.
        rank = (level - noise) * width * length**0.2 * (UNMARKED_WEIGHT + certainty)
        rise = mean / (gain * float(spectrogram.usual[bins].mean()))
        power = max(mean - noise, 0.1 * noise) * width
        yield Seed(
            spectrogram, scores, (top, bottom, low, high), level, power, rise, certainty, rank
        )


def gap_rows(spectrogram: Spectrogram, bins: int, longest_gap: int) -> int:
    """The longest silence within a transmission of this width."""
    samples = min(LONGEST_GAP * spectrogram.bins / bins, longest_gap)
    return int(samples / spectrogram.resolution.row_samples)


def _packets(spectrogram: Spectrogram, shape: Pixels, longest_gap: int) -> list[Pixels]:
    """One shape or peak may lie across the silence between two signals."""
    top, bottom, low, high = shape
    if bottom - top < (gap := gap_rows(spectrogram, high - low, longest_gap)) + 3:
        return [shape]
    levels = spectrogram.levelled[top:bottom, low:high].mean(1) / spectrogram.floor[low]
    if (level := float(levels.mean())) < 2:
        return [shape]
    runs = runs_of(levels > min(level**0.5, max(2, level / 100)), gap) + top
    return [(first, end, low, high) for first, end in runs.tolist()]


def _is_worth_fitting(scores: Floats, pixels: Pixels, mask_level: float) -> bool:
    """Noise makes many specks that only just pass."""
    own = scores[pixels[0] : pixels[1], pixels[2] : pixels[3]]
    return own.size >= FEWEST_LEFTOVER or own.max() > mask_level + SPECK_MARGIN


def _middles(cells: NDArray[np.intp], bins: int) -> NDArray[np.intp]:
    rows, columns = (cells[:, ::2] + cells[:, 1::2]).T // 2
    return np.ravel_multi_index((rows, columns), (rows.max(initial=0) + 1, bins), mode="wrap")


def _separate(peaks: NDArray[np.intp]) -> Iterator[Pixels]:
    """Non-maximum suppression."""
    for _ in range(MOST_PEAKS):
        if not len(peaks):
            return
        top, bottom, low, high = peaks[0].tolist()
        yield top, bottom, low, high
        rows = bottom - top
        is_near = (peaks[:, 0] < bottom + rows) & (peaks[:, 1] > top - rows)
        peaks = peaks[~(is_near & (peaks[:, 2] <= high) & (peaks[:, 3] >= low))]


def _shapes(mask: NDArray[np.bool_]) -> Iterator[Pixels]:
    """Signals that touch make one shape, which is taken apart band by band."""
    if not mask.any():
        return
    numbers, _ = ndimage.label(mask)
    for number, (rows, bins) in enumerate(ndimage.find_objects(numbers), 1):
        shape, inner = numbers[rows, bins] == number, list[Pixels]()
        profile = shape.sum(0)
        for low, high in runs_of(profile >= BAND_SHARE * profile.max()).tolist():
            filled = shape[:, low:high].sum(1)
            top, last = np.nonzero(filled >= BAND_SHARE * filled.max())[0][[0, -1]].tolist()
            inner.append((top, last + 1, low, high))
            shape[top : last + 1, max(0, low - 1) : high + 1] = False
        if np.count_nonzero(shape) >= FEWEST_LEFTOVER:
            inner += [p for p in _shapes(shape) if (p[1] - p[0]) * (p[3] - p[2]) >= FEWEST_LEFTOVER]
        for top, bottom, low, high in inner:
            yield top + rows.start, bottom + rows.start, low + bins.start, high + bins.start
