"""Measures a window of symbols: its amplitudes, its carrier lines and its constellation.

Raising PSK or QAM to the second or fourth power strips the data and leaves a spectral line. The
fourth power's line gives the carrier, and with that removed, I and Q show a QAM's grid.

Every tensor here starts with the axes [batch, frames]; the shapes given are what follows them.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from .fixed import Array, FixedModule, regroup, take
from .matched_filters import SLOTS
from .synchroniser import WINDOW_FRAMES, WINDOW_SLOTS

BLOCK_TERMS = 14
TAPER = 0.7  # tames the fourth power of large samples, which are mostly noise
# sin(m RIPPLE x) squared, for m from 1 to 4, samples the characteristic function of I and Q. The
# last repeats with the grid of a noisy 16QAM of unit power. Each is a polynomial in the first.
RIPPLE = 10.5 / 8
RIPPLE_POLYNOMIALS = np.array([[1.0, 0, 0, 0], [4, -4, 0, 0], [9, -24, 16, 0], [16, -80, 128, -64]])
MEASURES = 13


class LineSpectrum(FixedModule):
    """A DFT of the window at `bins` frequencies about zero, `period` to the cycle a slot.

    Two things make it cheap. A narrow band of a block needs only BLOCK_TERMS numbers, and the
    cosine and sine sums at a frequency serve its negative too.
    """

    def __init__(self, bins: int, period: int, quadrature_gain: float) -> None:
        super().__init__()
        self.bins = bins
        positive = (np.arange(bins // 2) + 0.5) / period
        self.frequencies = np.concatenate([positive, -positive])
        angles = 2 * np.pi * np.outer(np.arange(WINDOW_SLOTS), positive)
        kernel = np.hstack([np.cos(angles), np.sin(angles)]).reshape(WINDOW_FRAMES, SLOTS, bins)
        basis = np.linalg.svd(kernel[0], full_matrices=False)[0][:, :BLOCK_TERMS]
        self.to_terms = self.table(basis)
        self.to_sums = self.table((basis.T @ kernel).reshape(-1, bins))
        # From (I cos, I sin, Q cos, Q sin) to the real parts at +f and -f, then the imaginary.
        butterfly = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [0, -1, 1, 0], [0, 1, 1, 0]])
        self.butterfly = self.table(butterfly * np.repeat([1.0, quadrature_gain], 2))

    def forward(self, i: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
        """Return the spectrum, [2, bins], of the window's last slots, and its power, [1, bins]."""
        terms = regroup(regroup(torch.cat([i, q], 2), -1, SLOTS) @ self.to_terms, 2, -1)
        whole = WINDOW_FRAMES * BLOCK_TERMS
        sums = nn.functional.pad(terms, (whole, 0))[:, :, :, -whole:] @ self.to_sums
        spectrum = regroup(self.butterfly @ regroup(sums, 4, -1), 2, self.bins)
        real, imaginary = (spectrum * spectrum).split([1, 1], 2)
        return spectrum, real + imaginary


class Carrier(FixedModule):
    """RIPPLE times a carrier's cosine and sine, [2, slots], over the window's last blocks.

    Cosines are slow, so a table holds the turn within a block and only each block's is computed.
    """

    def __init__(self, frequencies: Array) -> None:
        super().__init__()
        slopes = 2 * np.pi * frequencies[:, None]
        within = slopes * np.arange(SLOTS)
        self.within_block = self.table(RIPPLE * np.hstack([np.cos(within), np.sin(within)]))
        self.slopes = self.table(slopes)
        self.block_starts = self.table(np.repeat(np.arange(0.0, WINDOW_SLOTS, SLOTS), 2))
        # cos(a + b) = (cos a, -sin a) . (cos b, sin b), and sin(a + b) = (sin a, cos a) . the same.
        self.quarter_turns = self.table(np.tile([[0, 1], [-1, 0]], WINDOW_FRAMES) * np.pi / 2)

    def forward(self, frequency_bin: Tensor, phase: Tensor, first_block: int) -> Tensor:
        starts = take(self.slopes, frequency_bin) * self.block_starts + phase + self.quarter_turns
        blocks = regroup(torch.cos(starts[:, :, :, 2 * first_block :]), -1, 2)
        return regroup(blocks @ regroup(take(self.within_block, frequency_bin), 2, SLOTS), 2, -1)


class Constellation(FixedModule):
    def __init__(self) -> None:
        super().__init__()
        self.square = LineSpectrum(bins=160, period=512, quadrature_gain=2)
        self.fourth = LineSpectrum(bins=416, period=1280, quadrature_gain=2)
        self.carrier = Carrier(self.fourth.frequencies / 4)
        mixing = np.eye(MEASURES)
        mixing[4:8, 4:8] = RIPPLE_POLYNOMIALS.T
        self.to_ripples = self.table(mixing)

    def forward(self, symbols: Tensor, count: Tensor, first_block: int) -> Tensor:
        """Turn `count` symbols in [2, slots] into sums, [1, MEASURES], with `count` first."""
        energy = (symbols * symbols).sum((2, 3), keepdim=True)
        i, q = (symbols * torch.sqrt(count / (energy + 1e-34))).split([1, 1], 2)
        i2, q2, half_square_q = i * i, q * q, i * q
        power, square_i = i2 + q2, i2 - q2
        power2 = power * power
        damping = power + TAPER
        _, square_line = self.square(square_i, half_square_q)
        spectrum, fourth_line = self.fourth(
            (square_i * square_i - 0.5 * power2) / damping, square_i * half_square_q / damping
        )
        peak, best = fourth_line.amax(3, keepdim=True), fourth_line.argmax(3)
        phase = _carrier_phase(spectrum, best, peak)
        cosine, sine = self.carrier(best, phase, first_block).split([1, 1], 2)
        wave = torch.sin(torch.cat([i * cosine + q * sine, q * cosine - i * sine], 3))
        ripple = wave * wave
        ripple2 = ripple * ripple
        sums = [
            count,
            *map(_sum, (power2, power2 * power, power / damping)),
            *map(_sum, (ripple, ripple2, ripple2 * ripple, ripple2 * ripple2)),
            square_line.amax(3, keepdim=True),
            peak,
            *map(_sum, (square_line * square_line, fourth_line * fourth_line, fourth_line)),
        ]
        return torch.cat(sums, 3) @ self.to_ripples


def _carrier_phase(spectrum: Tensor, best: Tensor, peak: Tensor) -> Tensor:
    """A quarter of the line's angle, by the half-angle formula. A QAM's line is negative."""
    index = regroup(torch.cat([best, best], 2), 2, 1)
    real, imaginary = spectrum.gather(3, index).split([1, 1], 2)
    return 0.5 * torch.atan(imaginary / (real - torch.sqrt(peak) - 1e-20))


def _sum(values: Tensor) -> Tensor:
    return values.sum(3, keepdim=True)
