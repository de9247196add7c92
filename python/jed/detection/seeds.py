"""Where to fit boxes: on the shapes that the network marks, and on CFAR peaks outside them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..dsp.compiled import also_in_kernels, kernel
from ..dsp.periodogram import ranked, runs_of
from ..dsp.spectrogram import (
    FRAMES_A_ROW,
    RESOLUTIONS,
    Spectrogram,
    band_levels,
    band_profile,
    mean_of,
)
from ..model import Floats
from .network import certainty_of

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
    unmarked = peaks[~mask.take(_middles(peaks, spectrogram.bins))]
    unmarked[:, 3] = unmarked[:, 3].clip(0, spectrogram.bins)
    shapes += map(tuple, unmarked[_separate(unmarked)].tolist())
    places = [packet for each in shapes for packet in _packets(spectrogram, each, longest_gap)]
    if spectrogram.resolution is RESOLUTIONS[0]:
        # A signal that fills the stream stands over nothing, and only its samples can show it.
        shares = np.cumsum(spectrogram.power.mean(0), dtype=float)
        low, high = np.searchsorted(shares, shares[-1] * (0.5 + np.array([-0.5, 0.5]) * OCCUPIED))
        places += [(0, spectrogram.rows, int(low), int(high) + 1)] * (
            2 * int(high - low) > spectrogram.bins
        )
    for pixels in places:
        yield _seed(spectrogram, scores, pixels)


@also_in_kernels
def gap_rows(bins: int, width: int, longest_gap: int) -> int:
    """The longest silence within a transmission that is `width` of a spectrogram's `bins` wide."""
    return int(min(LONGEST_GAP * bins / width, longest_gap) / (FRAMES_A_ROW * bins // 2))


def _seed(spectrogram: Spectrogram, scores: Floats, pixels: Pixels) -> Seed:
    top, bottom, low, high = pixels
    step = 1 + (bottom - top) // 256
    profile = band_profile(spectrogram.power, *pixels, step)
    level, mean = ranked(profile), mean_of(profile)
    gain = mean_of(spectrogram.gain[top:bottom])
    noise, width = gain * float(spectrogram.floor[low]), (high - low) / spectrogram.bins
    certainty, _ = certainty_of(scores, *pixels, step * (1 + step))
    length = (bottom - top) * spectrogram.resolution.row_samples
    # By the median, or a wide box round a strong signal would rank as high as the signal's
    # own; and length counts for little, or one box would beat each burst of a train.
    rank = (level - noise) * width * length**0.2 * (UNMARKED_WEIGHT + certainty)
    rise = mean / (gain * mean_of(spectrogram.usual[low:high]))
    power = max(mean - noise, 0.1 * noise) * width
    return Seed(spectrogram, scores, pixels, level, power, rise, certainty, rank)


def _packets(spectrogram: Spectrogram, shape: Pixels, longest_gap: int) -> list[Pixels]:
    """One shape or peak may lie across the silence between two signals."""
    top, bottom, low, high = shape
    if bottom - top < (gap := gap_rows(spectrogram.bins, high - low, longest_gap)) + 3:
        return [shape]
    levels = band_levels(spectrogram.levelled, *shape, 1) / spectrogram.floor[low]
    if (level := mean_of(levels)) < 2:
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


@kernel
def _separate(peaks: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Non-maximum suppression."""
    is_kept, count = np.ones(len(peaks), np.bool_), 0
    for at in range(len(peaks)):
        is_kept[at] &= count < MOST_PEAKS
        if is_kept[at]:
            top, bottom, low, high = peaks[at]
            rows, count = bottom - top, count + 1
            for other in range(at + 1, len(peaks)):
                is_near = peaks[other, 0] < bottom + rows and peaks[other, 1] > top - rows
                is_kept[other] &= not (
                    is_near and peaks[other, 2] <= high and peaks[other, 3] >= low
                )
    return is_kept


def _shapes(mask: NDArray[np.bool_]) -> Iterator[Pixels]:
    """Signals that touch make one shape, which is taken apart band by band."""
    if not mask.any():
        return
    numbers, _ = ndimage.label(mask)
    for number, (rows, bins) in enumerate(ndimage.find_objects(numbers), 1):
        shape = numbers[rows, bins] == number
        inner = _take_bands(shape).tolist()
        if np.count_nonzero(shape) >= FEWEST_LEFTOVER:
            inner += [p for p in _shapes(shape) if (p[1] - p[0]) * (p[3] - p[2]) >= FEWEST_LEFTOVER]
        for top, bottom, low, high in inner:
            yield top + rows.start, bottom + rows.start, low + bins.start, high + bins.start


@kernel
def _take_bands(shape: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Clear the pixels of a shape's main bands, and return their edges."""
    rows, bins = shape.shape
    profile, filled = np.zeros(bins, np.intp), np.empty(rows, np.intp)
    for row in range(rows):
        for k in range(bins):
            profile[k] += shape[row, k]
    runs = runs_of(profile >= BAND_SHARE * profile.max(), 0)
    bands = np.empty((len(runs), 4), np.intp)
    for at in range(len(runs)):
        low, high = runs[at]
        for row in range(rows):
            filled[row] = shape[row, low:high].sum()
        top, bottom = runs_of(filled >= BAND_SHARE * filled.max(), rows)[0]
        bands[at, 0], bands[at, 1], bands[at, 2], bands[at, 3] = top, bottom, low, high
        shape[top:bottom, max(0, low - 1) : high + 1] = False
    return bands
