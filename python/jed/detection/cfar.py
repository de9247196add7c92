"""Constant false-alarm rate (CFAR) tests on cells of a spectrogram, of every shape at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..dsp.compiled import also_in_kernels, kernel
from ..dsp.spectrogram import Spectrogram
from ..model import Floats

FALSE_ALARMS = 1e-8  # for each cell of white noise
WIDEST_CELL, ROW_STEP = 32, 4  # bins; and from each length of cell to the next
FLANK_SHARE = 0.5  # a cell that stands twice as high as its flanks is a peak, and not a skirt


@dataclass(frozen=True)
class Alarms:
    bins: NDArray[np.bool_]
    """Where anything at all stands over the noise."""
    peaks: NDArray[np.intp]
    """Cells as first row, end row, first bin and end bin, the most significant first."""
    highest: dict[tuple[int, int], tuple[Floats, float]]
    """By length and width of cell: each column's highest over its usual, and the threshold."""


@also_in_kernels
def independent_looks(frames: float, bins: Any) -> Any:
    """How many independent powers a cell is worth. The Hann window makes neighbours alike."""
    return 0.95 * frames * (0.35 + bins / 1.94)


@lru_cache(maxsize=4096)
def threshold(looks: float, reference_looks: float, false_alarms: float = FALSE_ALARMS) -> float:
    """The ratio of a cell to its reference that noise passes so often, by the F distribution."""
    return float(special.fdtri(2 * looks, 2 * reference_looks, 1 - false_alarms))


def search(spectrogram: Spectrogram) -> Alarms:
    """Test bursts against their bins' usual level, and steady signals against their flanks."""
    rows, found = spectrogram.rows, [np.empty((0, 5))]
    is_raised, highest = np.zeros(spectrogram.bins, bool), {}
    for length, width, cells in _cell_shapes(spectrogram.over_usual):
        # The lower quartile that stands for the usual level is worth half of a mean.
        looks, reference = (independent_looks(8 * each, width) for each in (length, rows / 2))
        tops, least = highest[length, width] = _column_tops(cells), threshold(looks, reference)
        if tops.max() > least:
            found.append(_burst_peaks(cells, least, looks, length, is_raised))
    found += _steady_peaks(spectrogram.mean, rows, is_raised)
    peaks = np.concatenate(found)
    return Alarms(is_raised, peaks[np.argsort(-peaks[:, 0]), 1:].astype(np.intp), highest)


def _cell_shapes(pixels: Floats) -> Iterator[tuple[int, int, Floats]]:
    """Each length in rows and width in bins, with the mean level in every cell of that shape."""
    length = 1
    while len(pixels) >= 2:
        cells, width = pixels, 1
        while width < WIDEST_CELL:
            cells, width = _wider(cells), 2 * width
            yield length, width, cells
        pixels, length = _longer(pixels), length * ROW_STEP


def _steady_peaks(
    spectrum: Floats, rows: int, is_raised: NDArray[np.bool_]
) -> Iterator[NDArray[np.float64]]:
    """A peak stands over both of its flanks, which are twice as wide. One will do for an alarm."""
    reach = 4 * WIDEST_CELL
    sums = np.cumsum(np.r_[0, spectrum[-reach:], spectrum, spectrum[:reach]], dtype=float)
    for width in (2, 4, 8, 16, WIDEST_CELL):
        low = np.arange(0, len(spectrum), width // 2)
        ends = sums[low + reach + np.array([-5, -1, 0, 2, 3, 7])[:, None] * (width // 2)]
        flanks, own = (ends[[1, 5]] - ends[[0, 4]]) / 2 + 1e-300, ends[3] - ends[2]
        looks = independent_looks(8 * rows, width)
        is_raised.reshape(-1, width // 2)[own > threshold(looks, 2 * looks) * flanks.min(0)] = True
        # Noise passes both flanks far less often than either.
        ratios = own / flanks.max(0)
        is_peak = ratios > threshold(looks, 2 * looks, 100 * FALSE_ALARMS)
        is_raised[low[is_peak]] = True
        deflection, low = (ratios[is_peak] - 1) * looks**0.5, low[is_peak]
        yield np.stack([deflection, 0 * low, 0 * low + rows, low, low + width], 1)


@kernel
def _wider(cells: Floats) -> Floats:
    halves = cells.ravel()
    pooled = np.empty(len(halves) // 2, np.float32)
    for n in range(len(pooled)):
        pooled[n] = (halves[2 * n] + halves[2 * n + 1]) * np.float32(0.5)
    return pooled.reshape(len(cells), -1)


@kernel
def _longer(cells: Floats) -> Floats:
    pooled = np.zeros((len(cells) // ROW_STEP, cells.shape[1]), np.float32)
    for row in range(len(pooled) * ROW_STEP):
        own, sums = cells[row], pooled[row // ROW_STEP]
        for k in range(len(own)):
            sums[k] += own[k] * np.float32(1 / ROW_STEP)
    return pooled


@kernel
def _column_tops(cells: Floats) -> Floats:
    tops = np.zeros(cells.shape[1], np.float32)
    for row in cells:
        for k in range(len(tops)):
            tops[k] = row[k] if row[k] > tops[k] else tops[k]
    return tops


@kernel
def _burst_peaks(
    cells: Floats, least: float, looks: float, length: int, is_raised: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Rows of deflection and edges. The flanks lie beyond one guard cell on each side."""
    rows, columns = cells.shape
    peaks, count, width = np.empty((cells.size, 5)), 0, len(is_raised) // columns
    for row in range(rows):
        for column in range(columns):
            if cells[row, column] > least:
                is_raised[column * width : (column + 1) * width] = True
                flank = max(cells[row, column - 2], cells[row, (column + 2) % columns])
                if FLANK_SHARE * (cells[row, column] - 1) > flank - 1:
                    peaks[count, 0] = (cells[row, column] - 1) * np.sqrt(looks)
                    peaks[count, 1], peaks[count, 2] = row * length, (row + 1) * length
                    peaks[count, 3], peaks[count, 4] = column * width, (column + 1) * width
                    count += 1
    return peaks[:count].copy()
