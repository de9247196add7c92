"""Constant false-alarm rate (CFAR) tests on cells of a spectrogram, of every shape at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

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


def independent_looks(frames: float, bins: float) -> float:
    """How many independent powers a cell is worth. The Hann window makes neighbours alike."""
    return 0.95 * frames * (0.35 + bins / 1.94)


@lru_cache(maxsize=4096)
def threshold(looks: float, reference_looks: float, false_alarms: float = FALSE_ALARMS) -> float:
    """The ratio of a cell to its reference that noise passes so often, by the F distribution."""
    return float(special.fdtri(2 * looks, 2 * reference_looks, 1 - false_alarms))


def search(spectrogram: Spectrogram) -> Alarms:
    """Test bursts against their bins' usual level, and steady signals against their flanks."""
    rows, found = spectrogram.rows, [np.empty((0, 5))]
    cells, length, is_raised = spectrogram.over_usual, 1, np.zeros(spectrogram.bins, bool)
    while len(cells) >= 2:
        for width, pooled in _widths(cells):
            # The lower quartile that stands for the usual level is worth half of a mean.
            looks, reference = (independent_looks(8 * each, width) for each in (length, rows / 2))
            if pooled.max() > (least := threshold(looks, reference)):
                row, column = np.nonzero(pooled > least)
                is_raised.reshape(-1, width)[column] = True
                is_peak = FLANK_SHARE * (pooled[row, column] - 1) > _flanks(pooled, row, column) - 1
                row, column = row[is_peak], column[is_peak]
                deflection = (pooled[row, column] - 1) * looks**0.5
                found.append(_cells(deflection, row, length, column, width))
        whole = len(cells) // ROW_STEP * ROW_STEP
        cells = sum(cells[at:whole:ROW_STEP] for at in range(ROW_STEP)) / np.float32(ROW_STEP)
        length *= ROW_STEP
    found += _steady_peaks(spectrogram.levelled.mean(0), rows, is_raised)
    peaks = np.concatenate(found)
    return Alarms(is_raised, peaks[np.argsort(-peaks[:, 0]), 1:].astype(np.intp))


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


def _widths(cells: Floats) -> Iterator[tuple[int, Floats]]:
    width = 1
    while width < WIDEST_CELL:
        cells, width = (cells[:, ::2] + cells[:, 1::2]) / 2, 2 * width
        yield width, cells


def _flanks(cells: Floats, row: NDArray[np.intp], column: NDArray[np.intp]) -> Floats:
    """The greater of the two sides, each beyond one guard cell."""
    return np.maximum(cells[row, column - 2], cells[row, (column + 2) % cells.shape[1]])


def _cells(
    deflection: Floats, row: NDArray[np.intp], length: int, column: NDArray[np.intp], width: int
) -> NDArray[np.float64]:
    edges = row * length, (row + 1) * length, column * width, (column + 1) * width
    return np.stack([deflection, *edges], 1)
