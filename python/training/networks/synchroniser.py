"""Picks the likeliest symbol rate and timing, and reads the recent symbols again with them.

The choice is made afresh at every frame and applied to the whole window, so that early symbols
gain from what later ones reveal.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from .fixed import Array, FixedModule, regroup, take
from .matched_filters import (
    BAND_EDGES,
    BANDS,
    BLOCKS,
    COUNT,
    HAS_CONTEXT,
    MOMENTS,
    PHASES,
    RATES,
    ROWS,
    SLOTS,
    STRIDE,
    pulse_spectrum,
)

WINDOW_FRAMES = 16
WINDOW_SLOTS = WINDOW_FRAMES * SLOTS
TIMINGS = 24
NOMINAL_SNR = 2.5  # of the spectra that the rates are told apart by
KURTOSIS_WEIGHT = 0.1  # the right timing gives more power and a steadier amplitude
MEASURES = 13 + len(BANDS)


def _timing_harmonics(timing: float) -> Array:
    """Weights that turn a moment's harmonics into its value at a timing."""
    return np.array([1, 2 * np.cos(2 * np.pi * timing), 2 * np.sin(2 * np.pi * timing)])


def _score(rate: int, timing: float) -> Array:
    """The hypothesis's log-likelihood, near enough, as a weighted sum of the summary."""
    frequencies = (np.arange(STRIDE) + 0.5) / (2 * STRIDE)
    expected = 1 + NOMINAL_SNR * pulse_spectrum(frequencies * rate)
    expected = expected / expected.mean()
    weights = np.zeros(SLOTS)
    weights[BANDS] = -np.bincount(np.digitize(frequencies, BAND_EDGES) - 1, 1 / expected)
    weights[COUNT] = -np.log(expected).sum()
    ripple = _timing_harmonics(timing) * [0, 1, 1] * STRIDE / rate / 2
    power, square = MOMENTS[:, RATES.index(rate)]
    weights[power], weights[square] = ripple, -KURTOSIS_WEIGHT * ripple
    return weights


def _measures(rate: int, timing: float) -> Array:
    """Weighted sums of the summary, all positive, that describe the signal as seen at this rate.

    The first counts its symbols.
    """
    column = np.eye(SLOTS)
    moments = column[MOMENTS[:, RATES.index(rate)]]
    outside = BAND_EDGES[:-1] > 0.675 / rate
    noise = np.diff(BAND_EDGES) * outside / (np.diff(BAND_EDGES) @ outside)
    measures = [
        column[COUNT] * STRIDE / rate,
        *moments[:, 0],
        *(_timing_harmonics(timing) @ moments),
        noise @ column[BANDS],
        column[BANDS[outside][0]],
        *column[MOMENTS[0, :, 0]],
        *column[BANDS],
        column[COUNT],
        column[COUNT] + column[COUNT] * (rate == 4),
        2 * column[COUNT] - column[HAS_CONTEXT],
    ]
    return np.stack(measures, 1)


def _interpolator(timing: float) -> Array:
    """Least-squares weights of the filters' phases for a symbol at this timing."""
    frequencies = np.linspace(0, 1, 200)
    weight = np.sqrt(pulse_spectrum(frequencies))[:, None]
    tones = weight * np.exp(2j * np.pi * np.outer(frequencies, np.arange(PHASES) / PHASES - timing))
    wanted = np.concatenate([weight[:, 0], 0 * weight[:, 0]])
    return np.linalg.lstsq(np.vstack([tones.real, tones.imag]), wanted, rcond=None)[0]


def _window_rows(rate: int) -> list[int]:
    """The latest blocks' rows, counted from the current frame: by phase, I and Q, then time."""
    latest = [
        frame * ROWS + 1 + block * PHASES
        for frame in range(1 - WINDOW_FRAMES, 1)
        for block, (block_rate, _) in enumerate(BLOCKS)
        if block_rate == rate
    ][-WINDOW_FRAMES:]
    parts = (0, len(BLOCKS) * PHASES)
    return [row + part + phase for phase in range(PHASES) for part in parts for row in latest]


class Synchroniser(FixedModule):
    def __init__(self) -> None:
        super().__init__()
        # Centred on the filters' phases, so that interpolation never reaches far outside them.
        timings = (np.arange(TIMINGS) + 0.5) / TIMINGS - 0.5 / PHASES
        hypotheses = [(rate, timing) for rate in RATES for timing in timings]
        self.scores = self.table(np.stack([_score(*each) for each in hypotheses], 1))
        self.measures = self.table(np.stack([_measures(*each).ravel() for each in hypotheses]))
        self.interpolators = self.table(np.stack([_interpolator(t) for _, t in hypotheses]))
        self.symbol_rows = self.table(np.array([_window_rows(rate) for rate, _ in hypotheses]))
        self.summary_rows = self.table(np.arange(1 - WINDOW_FRAMES, 1) * ROWS)

    def forward(self, history: Tensor, old: int, first_block: int) -> tuple[Tensor, Tensor, Tensor]:
        """Read [batch, old + frames, ROWS * SLOTS] once for each new frame.

        A history shorter than the window begins with a frame of zeros. Only the window's blocks
        from `first_block` on are read. Each result is [batch, frames, ...]: the symbols, [2, slots]
        with zeros in the empty slots; their number, [1, 1]; and the measures, [1, MEASURES].
        """
        rows = history.reshape(-1, SLOTS)
        starts = torch.arange(0, rows.shape[0], ROWS, device=rows.device)
        starts = starts.reshape(history.shape[0], -1, 1, 1)
        oldest, current = starts[:, :1], starts[:, old:]

        def read(offsets: Tensor) -> Tensor:
            return take(rows, torch.maximum(current + offsets, oldest))

        summary = read(self.summary_rows).sum(3)
        # Timings differ by little beside the rates, so single precision would make ties.
        best = (summary.double() @ self.scores.double()).argmax(3)
        offsets = regroup(take(self.symbol_rows, best), -1, WINDOW_FRAMES)[:, :, :, first_block:]
        symbols = take(self.interpolators, best) @ regroup(read(offsets), PHASES, -1)
        measures = summary @ regroup(take(self.measures, best), SLOTS, MEASURES)
        count = measures[:, :, :, :1].clamp(1, WINDOW_SLOTS)
        return regroup(symbols, 2, -1), count, measures
