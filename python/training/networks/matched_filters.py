"""The stateless part of the `nuisance` front end: each frame, filtered for every candidate rate.

A frame becomes ROWS rows of SLOTS numbers. The first is a summary, from which `synchroniser`
picks a rate and a timing. The others hold the matched filters' outputs at four timing phases,
between which it then interpolates the symbols.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from .fixed import Array, FixedModule

STRIDE = 128
RATES = (2, 4, 8)  # samples a symbol
ROLLOFF = 0.35
PHASES = 4
SYMBOLS_BEHIND, SYMBOLS_AHEAD = 3, 2  # the filters' reach; looking ahead delays a decision
CONTEXT = (SYMBOLS_BEHIND + SYMBOLS_AHEAD) * max(RATES)
WINDOW = CONTEXT + STRIDE

# A block is SLOTS symbols. The slowest rate leaves every other slot empty, so that one DFT
# covers the same carrier offsets for it as for the middle rate.
SLOTS = 32
BLOCKS = ((2, 0), (2, 64), (4, 0), (8, 0))  # rate, first sample
ROWS = 1 + 2 * len(BLOCKS) * PHASES

# The summary's columns. Moments run by order (power, its square), rate, and timing harmonic
# (mean, cosine, sine).
BAND_EDGES = np.array([0, 0.04, 0.07, 0.095, 0.14, 0.18, 0.24, 0.29, 0.35, 0.5])  # cycles a sample
MOMENTS = np.arange(18).reshape(2, len(RATES), 3)
BANDS = 18 + np.arange(len(BAND_EDGES) - 1)
HAS_CONTEXT, COUNT = 27, 28


def pulse_spectrum(frequency: Array) -> Array:
    """The raised cosine's power spectrum at a frequency in symbol rates."""
    edge = np.clip((np.abs(frequency) - (1 - ROLLOFF) / 2) / ROLLOFF, 0, 1)
    return np.cos(np.pi / 2 * edge) ** 2


def _block_filters(rate: int, first_sample: int) -> Array:
    """Taps of [WINDOW, PHASES, SLOTS] that pass a signal of unit power at about unit power."""
    spacing = max(1, rate * SLOTS // STRIDE)
    symbols = np.arange(SLOTS) // spacing + np.arange(PHASES)[:, None] / PHASES
    peaks = CONTEXT + first_sample + rate * (symbols - SYMBOLS_AHEAD)
    lags = (np.arange(WINDOW)[:, None, None] - peaks) / rate
    frequencies = (np.arange(128) + 0.5) / 128
    taps = np.cos(2 * np.pi * lags[..., None] * frequencies) @ np.sqrt(pulse_spectrum(frequencies))
    taps *= lags >= -SYMBOLS_BEHIND - 1
    taps /= np.linalg.norm(taps, axis=0) * rate**0.35
    return taps * (np.arange(SLOTS) % spacing == 0)


def _moment_sums(order: int) -> Array:
    angles = 2 * np.pi * np.arange(PHASES) / PHASES
    harmonics = np.stack([np.ones(PHASES), np.cos(angles), np.sin(angles)], 1)
    sums = np.zeros((len(BLOCKS), PHASES, SLOTS, SLOTS))
    for block, (rate, _) in enumerate(BLOCKS):
        columns = MOMENTS[order, RATES.index(rate)]
        sums[block][:, :, columns] = harmonics[:, None] * rate / (STRIDE * PHASES)
    return sums.reshape(-1, SLOTS)


class MatchedFilters(FixedModule):
    def __init__(self) -> None:
        super().__init__()
        filters = [_block_filters(*block).reshape(WINDOW, -1) for block in BLOCKS]
        self.filters = self.table(np.hstack(filters))
        self.to_moments = self.table(_moment_sums(0))
        self.to_square_moments = self.table(_moment_sums(1))

        # A lapped cosine transform of I and of Q gives power by distance from the centre.
        samples = np.arange(WINDOW) + 0.5
        ramp = np.clip(np.minimum(samples, WINDOW - samples) / CONTEXT, 0, 1)
        frequencies = (np.arange(STRIDE) + 0.5) / (2 * STRIDE)
        cosines = np.cos(2 * np.pi * np.outer(samples - CONTEXT / 2, frequencies))
        window = np.sin(np.pi / 2 * ramp)[:, None]
        self.to_spectrum = self.table(window * cosines * np.sqrt(2 / STRIDE))
        bands = np.eye(SLOTS)[BANDS[np.digitize(frequencies, BAND_EDGES) - 1]]
        self.to_bands = self.table(bands / np.maximum(bands.sum(0), 1))
        self.to_counts = self.table(np.eye(SLOTS)[[HAS_CONTEXT, COUNT]])

    def forward(self, iq: Tensor) -> Tensor:
        """Turn [batch, CONTEXT + frames * STRIDE, 2] into [batch, frames, ROWS * SLOTS]."""
        parts = iq.permute(2, 0, 1)
        earlier = parts[:, :, :-CONTEXT].reshape(2, -1, STRIDE)[:, :, :CONTEXT]
        windows = torch.cat([earlier, parts[:, :, CONTEXT:].reshape(2, -1, STRIDE)], 2)
        filtered = windows @ self.filters
        spectrum = _power(windows @ self.to_spectrum)
        # Every frame's summary counts alike, whatever the gain.
        level = spectrum.mean(1, keepdim=True)
        gain = torch.reciprocal(level + 1e-36)
        power = _power(filtered) * gain
        # Silent frames are not counted.
        present = torch.sign(torch.cat([_power(earlier).sum(1, keepdim=True), level], 1))
        summary = (
            power @ self.to_moments
            + (power * power) @ self.to_square_moments
            + spectrum @ self.to_bands * gain
            + present @ self.to_counts
        )
        rows = torch.cat([summary, filtered[0], filtered[1]], 1)
        return rows.reshape(iq.shape[0], -1, ROWS * SLOTS)


def _power(parts: Tensor) -> Tensor:
    squares = parts * parts
    return squares[0] + squares[1]
