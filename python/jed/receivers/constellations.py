"""Each constellation's log-likelihood, in nats a symbol over that of Gaussian noise.

Symbols have unit power, noise included. A likelihood is given at each of SNRS_DB.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e

from ..dsp.compiled import bin_of, kernel, norm
from ..model import Floats, Samples

SNRS_DB = np.array([-9, -6, -4, -2.5, -1, 0.5, 2, 3.5, 5, 7, 9, 11, 13, 15, 17, 19, 22, 25, 29])
CELL, CELLS = 0.04, 64  # along I and along Q, from zero
RING, RINGS = 0.02, 160
OUTLIERS = 0.002  # the share of symbols that a click or a burst's edge may put anywhere

Points = NDArray[np.complex128]


def grid(columns: int, rows: int, cut_corner: int = 0) -> Points:
    i, q = np.meshgrid(np.arange(1 - columns, columns, 2), np.arange(1 - rows, rows, 2))
    is_kept = (abs(i) < columns - 2 * cut_corner) | (abs(q) < rows - 2 * cut_corner)
    return unit_points((i + 1j * q)[is_kept])


def rings(*counts_and_radii: tuple[int, float]) -> Points:
    circles = [r * np.exp(2j * np.pi * np.arange(count) / count) for count, r in counts_and_radii]
    return unit_points(np.concatenate(circles))


def unit_points(points: Points) -> Points:
    return points / np.sqrt(np.mean(np.abs(points) ** 2))


_QAM = {
    "16QAM": grid(4, 4),
    "32QAM": grid(6, 6, 1),
    "64QAM": grid(8, 8),
    "128QAM": grid(12, 12, 2),
    "256QAM": grid(16, 16),
}
BY_SYMMETRY = {
    2: {"BPSK": grid(2, 1), "4ASK": grid(4, 1), "8ASK": grid(8, 1), "8x4QAM": grid(8, 4)},
    4: {"QPSK": grid(2, 2), **_QAM},
    8: {"8PSK": rings((8, 1))},
}
"""By the power of the symbols that shows their carrier."""
BY_RINGS = {
    "PSK": rings((1, 1)),
    **_QAM,
    "16APSK": rings((4, 1), (12, 2.75)),
    "32APSK": rings((4, 1), (12, 2.7), (16, 4.8)),
    "4+12+20+28APSK": rings((4, 1), (12, 2.4), (20, 4.3), (28, 7)),
    "8+16+20+20APSK": rings((8, 1), (16, 2.2), (20, 3.6), (20, 5.2)),
    "16+16+16+16APSK": rings((16, 1), (16, 1.88), (16, 2.72), (16, 3.95)),
}
"""Those that are also scored by amplitude alone, which needs no carrier."""


def coherent_likelihoods(symbols: Samples, symmetry: int) -> Floats:
    """[constellations of this symmetry, SNRs], for symbols whose carrier is removed."""
    return _mean_rows(_cell_table(symmetry), _cells_of(symbols)).reshape(-1, len(SNRS_DB))


def ring_likelihoods(symbols: Samples) -> Floats:
    """[BY_RINGS, SNRs]"""
    return _mean_rows(_ring_table(), _rings_of(symbols)).reshape(-1, len(SNRS_DB))


_NOISE = (1 / (1 + 10 ** (SNRS_DB / 10)))[:, None, None]


@lru_cache
def _cell_table(symmetry: int) -> Floats:
    """Each constellation is its own mirror image, so one quadrant stands for all four."""
    middles, densities = (np.arange(CELLS) + 0.5) * CELL, []
    for points in BY_SYMMETRY[symmetry].values():
        # The noise in I is apart from that in Q, so the density is a product of matrices.
        (columns, column), (rows, row) = (
            np.unique(part.round(9), return_inverse=True) for part in (points.real, points.imag)
        )
        counts = np.zeros((len(columns), len(rows)))
        counts[column, row] = 1 / len(points)
        i, q = (
            np.exp(-np.minimum((middles[:, None] - levels * np.sqrt(1 - _NOISE)) ** 2 / _NOISE, 60))
            for levels in (columns, rows)
        )
        densities.append(i @ counts @ q.swapaxes(1, 2) / _NOISE)
    return _log_ratios(np.array(densities), np.add.outer(middles**2, middles**2))


@lru_cache
def _ring_table() -> Floats:
    middles, densities = (np.arange(RINGS)[:, None] + 0.5) * RING, []
    for points in BY_RINGS.values():
        radii, counts = np.unique(np.abs(points).round(9), return_counts=True)
        radii = radii * np.sqrt(1 - _NOISE)
        rice = np.exp(-((middles - radii) ** 2) / _NOISE) * i0e(2 * middles * radii / _NOISE)
        densities.append(rice / _NOISE @ counts / len(points))
    return _log_ratios(np.array(densities), middles[:, 0] ** 2)


def _log_ratios(densities: NDArray[np.float64], powers: NDArray[np.float64]) -> Floats:
    ratios = ((1 - OUTLIERS) * np.exp(powers) * densities + OUTLIERS).astype(np.float32)
    return np.ascontiguousarray(np.log(ratios).reshape(-1, powers.size).T)


@kernel
def _cells_of(symbols: Samples) -> Floats:
    counts = np.zeros(CELLS * CELLS, np.float32)
    for value in symbols:
        i, q = bin_of(abs(value.real) / CELL, CELLS), bin_of(abs(value.imag) / CELL, CELLS)
        counts[i * CELLS + q] += 1
    return counts


@kernel
def _rings_of(symbols: Samples) -> Floats:
    counts = np.zeros(RINGS, np.float32)
    for value in symbols:
        counts[bin_of(np.sqrt(norm(value)) / RING, RINGS)] += 1
    return counts


@kernel
def _mean_rows(table: Floats, counts: Floats) -> Floats:
    sums, share = np.zeros(table.shape[1], np.float32), np.float32(1 / max(counts.sum(), 1))
    for at in range(len(counts)):
        if counts[at]:
            row, weight = table[at], counts[at] * share
            for column in range(len(row)):
                sums[column] += weight * row[column]
    return sums
