"""Measures a window of symbols: its amplitudes, its carrier lines and its constellation.

Raising PSK or QAM to the second or fourth power strips the data and leaves a spectral line. The
fourth power's line gives the carrier, and with that removed, I and Q show a QAM's grid.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from .matched_filters import SLOTS, FixedModule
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
        """Return the spectrum, [readings, 2, bins], and its power, [readings, 1, bins]."""
        terms = torch.cat([i, q], 1).reshape(-1, SLOTS) @ self.to_terms
        sums = terms.reshape(-1, WINDOW_FRAMES * BLOCK_TERMS) @ self.to_sums
        spectrum = (self.butterfly @ sums.reshape(-1, 4, self.bins // 2)).reshape(-1, 2, self.bins)
        real, imaginary = (spectrum * spectrum).split(1, 1)
        return spectrum, real + imaginary


class Constellation(FixedModule):
    def __init__(self) -> None:
        super().__init__()
        self.square = LineSpectrum(bins=160, period=512, quadrature_gain=2)
        self.fourth = LineSpectrum(bins=416, period=1280, quadrature_gain=2)
        self.carrier_slopes = self.table(2 * np.pi * self.fourth.frequencies / 4)
        self.to_ripples = self.table(RIPPLE_POLYNOMIALS.T)
        self.slots = self.table(np.arange(WINDOW_SLOTS, dtype=float))

    def forward(self, symbols: Tensor, count: Tensor) -> Tensor:
        """Turn [readings, 2, WINDOW_SLOTS] into sums, [readings, 1, MEASURES], `count` first."""
        i, q = symbols.split(1, 1)
        raw_power = i * i + q * q
        scale = torch.sqrt(count) / torch.sqrt(_sum(raw_power) + 1e-36)
        i, q = i * scale, q * scale
        i2, q2, half_square_q = i * i, q * q, i * q
        power, square_i = i2 + q2, i2 - q2
        power2 = power * power
        damping = power + TAPER
        _, square_line = self.square(square_i, half_square_q)
        spectrum, fourth_line = self.fourth(
            (square_i * square_i - 0.5 * power2) / damping, square_i * half_square_q / damping
        )
        peak = fourth_line.amax(2, keepdim=True)
        ripple = self._ripple(i, q, spectrum, fourth_line, peak)
        ripple2 = ripple * ripple
        powers = [_sum(each) for each in (ripple, ripple2, ripple2 * ripple, ripple2 * ripple2)]
        sums = [
            count,
            _sum(power2),
            _sum(power2 * power),
            _sum(power / damping),
            torch.cat(powers, 2) @ self.to_ripples,
            square_line.amax(2, keepdim=True),
            peak,
            _sum(square_line * square_line),
            _sum(fourth_line * fourth_line),
            _sum(fourth_line),
        ]
        return torch.cat(sums, 2)

    def _ripple(self, i: Tensor, q: Tensor, spectrum: Tensor, line: Tensor, peak: Tensor) -> Tensor:
        """Remove the carrier, and return sin(RIPPLE x) squared of every I and Q."""
        best = line.argmax(2, keepdim=True)
        real, imaginary = spectrum.gather(2, torch.cat([best, best], 1)).split(1, 1)
        # A quarter of the line's angle, by the half-angle formula. A square's line is negative.
        phase = 0.5 * torch.atan(imaginary / (real - torch.sqrt(peak) - 1e-20))
        angle = self.carrier_slopes[best] * self.slots + phase
        cosine, sine = RIPPLE * torch.cos(angle), RIPPLE * torch.sin(angle)
        wave = torch.sin(torch.cat([i * cosine + q * sine, q * cosine - i * sine], 2))
        return wave * wave


def _sum(values: Tensor) -> Tensor:
    return values.sum(2, keepdim=True)
