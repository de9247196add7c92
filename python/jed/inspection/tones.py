"""Deciding the symbols of one FSK packet, from the phase that each of them adds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..dsp.periodogram import moving_mean, ranked
from ..receivers.clock import Clock
from ..receivers.lines import LOOP_SNR, Doubles

FEWEST_SYMBOLS, LONGEST_FIT = 16, 4096
RATE_ERROR, CLOCK_SYMBOLS, DRIFT_SYMBOLS = 0.04, 160, 256
# The share of a symbol's phase that falls in each neighbour: none, and as for BT 0.5 and 0.3.
SPILLS = 0.0, 0.1, 0.17
REACH = 3  # symbols either way, of the equaliser


@dataclass(frozen=True)
class Tones:
    edges: Doubles
    """Of the symbols, in samples."""
    means: Doubles
    """Each symbol's mean frequency."""
    soft: Doubles
    """Equalised, with the tones at the odd numbers about 0."""
    count: int

    @property
    def levels(self) -> Doubles:
        return _nearest(self.soft, self.count)

    @property
    def numbers(self) -> NDArray[np.intp]:
        return ((self.levels + self.count - 1) // 2).astype(np.intp)

    @property
    def error(self) -> float:
        """RMS, in halves of the tones' spacing."""
        return float(np.sqrt(np.mean(np.minimum((self.soft - self.levels) ** 2, 1.5))))

    @property
    def shortest_run(self) -> int:
        """Of those that are common. Over 1, the clock is a harmonic of the true one."""
        is_step = np.diff(self.levels) != 0
        # Noise makes short runs too, but the true steps keep to every other edge. So do
        # Manchester's, which are never missing there.
        rarer, commoner = sorted(is_step[at::2].mean() for at in (0, 1))
        if 2.2 * rarer < commoner < 0.85:
            return 2
        runs = np.diff(np.nonzero(is_step)[0])
        return int(ranked(runs, 0.12)) if len(runs) >= FEWEST_SYMBOLS // 2 else 0

    def response(self) -> tuple[float, float, float]:
        """The middle frequency, half of the tones' spacing, and the spill."""
        rows = _neighbours(self.levels[:LONGEST_FIT], 2)[2:-2]
        *taps, middle = _least_squares(rows, self.means[:LONGEST_FIT][2:-2])
        return float(middle), float(sum(taps)), float((taps[1] + taps[3]) / 2 / sum(taps))


def decide(turns: np.ndarray, rate: float, count: int) -> Tones | None:
    """`turns` is the frequency at each sample, and `rate` the symbol rate to a few percent."""
    if len(turns) * rate < FEWEST_SYMBOLS or rate > 0.45:
        return None
    edges = _symbol_edges(turns, rate)
    if len(edges) <= FEWEST_SYMBOLS:
        return None
    phase = np.interp(edges + 0.5, np.arange(len(turns) + 1), np.r_[0, turns.cumsum(dtype=float)])
    means = np.diff(phase) / np.diff(edges.clip(-0.5, len(turns) - 0.5)).clip(1e-3)
    trials = [Tones(edges, means, _levelled(_unspilt(means, s), count), count) for s in SPILLS]
    best = min(trials, key=lambda each: each.error)
    rows = _neighbours(means - means.mean(), min(REACH, len(means) // 24))
    for _ in range(2):
        levels = best.levels
        soft = rows @ _least_squares(rows[:LONGEST_FIT], levels[:LONGEST_FIT])
        soft *= levels @ levels / (soft @ levels + 1e-30)
        soft -= moving_mean(soft - levels, DRIFT_SYMBOLS)
        best = min(best, Tones(edges, means, soft, count), key=lambda each: each.error)
    return best


def _symbol_edges(turns: np.ndarray, rate: float) -> Doubles:
    """From the line in the square of the frequency's steps. Part symbols at the ends are kept."""
    half = max(round(0.5 / rate), 1)
    smooth = moving_mean(turns, half)
    steps = np.zeros(len(turns), np.float32)
    steps[half:] = (smooth[half:] - smooth[:-half]) ** 2
    # A click must not outweigh them.
    steps = np.minimum(steps, 1.5 * ranked(steps[:: 1 + len(steps) // 9973], 0.97))
    steps -= steps.mean()
    size = fft.next_fast_len(min(4 * len(steps), len(steps) + (1 << 16)), real=True)
    first, end = (int(rate * size * (1 + side * RATE_ERROR)) for side in (-1, 1))
    rate = (first + int(np.abs(fft.rfft(steps, size)[first : end + 2]).argmax())) / size
    clock = Clock(rate, len(steps) * rate * LOOP_SNR / CLOCK_SYMBOLS)
    # Each step is placed after its edge by half of the two means, less their own centring.
    ticks = clock.ticks(steps) - half / 2 - 0.5 * (1 - half % 2)
    edges = np.r_[ticks[:1] - 1 / rate, ticks, ticks[-1:] + 1 / rate, ticks[-1:] + 2 / rate]
    return edges[(edges > -0.55 / rate) & (edges < len(turns) + 0.55 / rate)]


def _unspilt(means: Doubles, spill: float) -> Doubles:
    """Through the inverse of the filter [spill, 1 - 2 spill, spill]."""
    ratio = (2 * spill) / (1 - 2 * spill + np.sqrt(1 - 4 * spill))
    taps = (-ratio) ** np.abs(np.arange(-REACH, REACH + 1))
    return np.convolve(means - means.mean(), taps / taps.sum(), "same")


def _levelled(values: Doubles, count: int) -> Doubles:
    """Scaled so that the tones fall on the odd numbers."""
    low, high = ranked(values, 0.12 / count), ranked(values, 1 - 0.12 / count)
    soft = (values - (low + high) / 2) * 2 * (count - 1) / (high - low + 1e-30)
    for _ in range(3):
        levels = _nearest(soft, count)
        spread = levels - levels.mean()
        gain = spread @ soft / (spread @ spread + 1e-9)
        soft = (soft - soft.mean()) / max(gain, 0.3) + levels.mean()
    return soft


def _nearest(soft: Doubles, count: int) -> Doubles:
    return (2 * np.floor(soft / 2) + 1).clip(1 - count, count - 1)


def _neighbours(values: Doubles, reach: int) -> Doubles:
    """A row for each value, with those about it and a 1."""
    rows = np.lib.stride_tricks.sliding_window_view(np.pad(values, reach), 2 * reach + 1)
    return np.c_[rows, np.ones(len(values))]


def _least_squares(rows: Doubles, wanted: Doubles) -> Doubles:
    products = rows.T @ rows
    return np.linalg.solve(products + np.diag(1e-6 * np.diag(products) + 1e-30), rows.T @ wanted)
