"""A blind receiver for signals that the tuner has brought to four samples a symbol.

At every frame it reads the last four frames' symbols again: timing, equaliser, carrier, and then
the constellation's rings and grid. Tensors start with the axes [batch, frames].
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from ..fixed import Array, FixedModule, regroup, take
from ..matched_filters import pulse_spectrum
from .parts import (
    CONTEXT,
    SAMPLES_A_SYMBOL,
    STRIDE,
    TINY,
    Histogram,
    Transform,
    complex_products,
    halves,
    power_of,
    squared,
    total,
)

SYMBOLS = STRIDE // SAMPLES_A_SYMBOL  # a frame
WINDOW_FRAMES = 4
WINDOW = WINDOW_FRAMES * SYMBOLS
BASIS = 4  # filters, from which the matched filter at any timing can be mixed
TIMINGS = (np.arange(48) + 0.5) / 48 - 0.5
TIMING_SUMS = 4  # the timing line's two parts, its noise, and the symbols counted
FILTERED = 2 * BASIS * SYMBOLS + TIMING_SUMS

LAGS = (-2, -1, 1, 2, 3)
EQUALISER_SUMS = 2 * len(LAGS) + 3

PHASE_BLOCK, PHASE_REACH = 16, 60  # symbols
# Doubled again and again, these repeat with the grids of 16QAM, 64QAM and 256QAM of unit power.
# Noise shrinks a grid, so one is for little noise and one for more.
RIPPLES = (5.12, 5.22)
RING_BINS = 20
POSITIVE_MEASURES, GRID_MEASURES = 19 + RING_BINS, 4 * len(RIPPLES)

_TAP_TIMES = (np.arange(CONTEXT + SAMPLES_A_SYMBOL) - (CONTEXT + 3) / 2) / SAMPLES_A_SYMBOL


def _matched_filters(timings: Array) -> Array:
    frequencies = (np.arange(128) + 0.5) / 128
    lags = _TAP_TIMES - timings[:, None]
    return (
        np.cos(2 * np.pi * lags[..., None] * frequencies)
        @ np.sqrt(pulse_spectrum(frequencies))
        / 256
    )


_BASIS_FILTERS = np.linalg.svd(_matched_filters(TIMINGS), full_matrices=False)[2][:BASIS]


class Filters(FixedModule):
    """The stateless part. The band's two edges beat in step with the symbols."""

    def __init__(self) -> None:
        super().__init__()
        window = np.cos(np.pi * np.clip(_TAP_TIMES / 9, -0.5, 0.5)) / 12
        edges = window * np.stack([np.cos(np.pi * _TAP_TIMES), np.sin(np.pi * _TAP_TIMES)])
        taps = np.vstack([_BASIS_FILTERS, edges])
        self.taps = self.table(taps.reshape(len(taps), 1, 1, -1))

    def forward(self, windows: Tensor, level: Tensor, present: Tensor) -> Tensor:
        """Turn [2, CONTEXT + STRIDE] into [FILTERED]."""
        rows = windows.reshape(-1, 1, 2, CONTEXT + STRIDE)
        filtered = nn.functional.conv2d(rows, self.taps, stride=(1, SAMPLES_A_SYMBOL))
        filtered = filtered.reshape(windows.shape[0], -1, BASIS + 2, 2 * SYMBOLS)
        basis, cosine, sine = filtered.split([BASIS, 1, 1], 2)
        cosine2, sine2 = total(cosine * cosine), total(sine * sine)
        line = torch.cat([cosine2 - sine2, 2 * total(cosine * sine), cosine2 + sine2], 3) / level
        return torch.cat([regroup(basis, -1), regroup(line, -1), regroup(present, 1) * SYMBOLS], 2)


class Equaliser(FixedModule):
    """One Newton step of the constant-modulus rule, from sums over the whole observation."""

    def __init__(self) -> None:
        super().__init__()
        mixing = complex_products(len(LAGS))
        self.to_taps, self.to_mixing = self.table(mixing), self.table(mixing.T)

    def forward(
        self, symbols: Tensor, count: Tensor, sums: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the symbols, their kurtosis before, the taps' energy, and the running sums."""
        padded = nn.functional.pad(symbols, (max(LAGS), -min(LAGS)))
        neighbours = torch.cat(
            [padded[:, :, :, max(LAGS) - lag :][:, :, :, :WINDOW] for lag in LAGS], 2
        )
        power = power_of(symbols)
        kurtosis = total(power * power) / count
        excess = power - kurtosis
        products = regroup((excess * symbols) @ neighbours.transpose(2, 3), 1, -1)
        slope = (2 - kurtosis).clamp(min=0.3) * count
        own = torch.cat([products @ self.to_taps, slope, total(excess * excess * power), count], 3)
        sums = sums + own.cumsum(1)
        gradient, slopes, scatter, counted = sums.split([2 * len(LAGS), 1, 1, 1], 3)
        taps = regroup(gradient / slopes, 2, -1)
        # Windows overlap, so the sums count a symbol several times. A tap within noise is dropped.
        repeats = (counted / count).clamp(max=WINDOW_FRAMES)
        strength = power_of(taps)
        trust = torch.relu(1 - 1.3 * repeats * scatter / (slopes * slopes * strength + TINY))
        taps = taps * trust / (1 + 2 * strength)
        mixing = regroup(regroup(taps, 1, -1) @ self.to_mixing, 2, -1)
        return symbols - mixing @ neighbours, kurtosis, total(strength * trust), sums


class Grid(FixedModule):
    """Removes the carrier by the fourth power, and measures how I and Q then repeat."""

    def __init__(self) -> None:
        super().__init__()
        bins = np.r_[0 : WINDOW // 2, 0 : -WINDOW // 2 : -1]
        self.prior = self.table(
            1 / (1 + np.abs(bins) / 40) * (1 - 1e-3 * (np.arange(WINDOW) >= WINDOW // 2))
        )
        self.slopes = self.table(2 * np.pi * bins[:, None] / (4 * WINDOW))
        self.times = self.table(np.arange(WINDOW) - WINDOW / 2)
        # A line through the nearby blocks, so that the window's ends do not lag.
        blocks = np.arange(0.0, WINDOW, PHASE_BLOCK)
        smoother = []
        for block in blocks:
            weights = np.exp(-(((blocks - block) / PHASE_REACH) ** 2) / 2)
            design = np.stack([np.ones(len(blocks)), (blocks - block) / PHASE_REACH])
            normal = (design * weights) @ design.T + np.diag([0, 0.3])
            smoother.append(np.linalg.solve(normal, design * weights)[0])
        self.smoother = self.table(np.array(smoother).T.repeat(PHASE_BLOCK, 0))
        self.ripples = self.table(np.array(RIPPLES)[:, None])

    def forward(self, i: Tensor, q: Tensor, fourth_line: Tensor, count: Tensor) -> Tensor:
        angle = take(self.slopes, (fourth_line * self.prior).argmax(3)) * self.times
        i, q = _turned_back(i, q, angle)
        real, imaginary = halves(torch.cat(squared(*squared(i, q)), 2) @ self.smoother)
        # A quarter of the angle, by the half-angle formula. A QAM's fourth power is negative.
        size = torch.sqrt(real * real + imaginary * imaginary)
        phase = regroup(0.5 * torch.atan(imaginary / (real - size - 1e-6)), -1, 1)
        i, q = _turned_back(regroup(i, -1, PHASE_BLOCK), regroup(q, -1, PHASE_BLOCK), phase)
        waves = [torch.cos(regroup(torch.cat([i, q], 2), 1, -1) * self.ripples)]
        for _ in range(3):
            waves.append(2 * waves[-1] * waves[-1] - 1)
        # Each empty slot adds one.
        return regroup((total(torch.cat(waves, 2)) - 2 * WINDOW) / (2 * count) + 1, -1)


def _turned_back(i: Tensor, q: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    cosine, sine = torch.cos(angle), torch.sin(angle)
    return i * cosine + q * sine, q * cosine - i * sine


class Receiver(FixedModule):
    def __init__(self) -> None:
        super().__init__()
        self.to_timing = self.table(
            np.stack([np.cos(2 * np.pi * TIMINGS), np.sin(2 * np.pi * TIMINGS)])
        )
        between = TIMINGS - 0.5 * np.sign(TIMINGS)
        mixes = [_matched_filters(each) @ _BASIS_FILTERS.T for each in (TIMINGS, between)]
        self.mixes = self.table(np.hstack(mixes))
        self.equaliser, self.grid, self.transform = Equaliser(), Grid(), Transform()
        self.rings = Histogram(0.05, 1.73, RING_BINS)

    def forward(self, history: Tensor, equaliser_sums: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Read [WINDOW_FRAMES - 1 + frames, FILTERED] once for each new frame.

        Returns [POSITIVE_MEASURES], [GRID_MEASURES], and the equaliser's sums.
        """
        basis, timing = history.split([FILTERED - TIMING_SUMS, TIMING_SUMS], 2)
        basis = regroup(torch.cat(_recent(regroup(basis, -1, SYMBOLS)), 3), BASIS, -1)
        line, edge_power, count = (
            torch.cat(_recent(regroup(timing, 1, -1)), 2).sum(2, keepdim=True).split([2, 1, 1], 3)
        )
        count = count.clamp(min=1)
        mix = regroup(take(self.mixes, (line @ self.to_timing).argmax(3)), 2, BASIS)
        both = mix @ basis
        energy = total(both * both) + TINY
        on_time, between = (
            regroup(row, 2, WINDOW) for row in halves(both * torch.sqrt(count / energy))
        )

        symbols, raw_kurtosis, echoes, sums = self.equaliser(on_time, count, equaliser_sums)
        power = power_of(symbols)
        gain = count / (total(power) + TINY)
        power, (i, q) = power * gain, halves(symbols * torch.sqrt(gain))
        between_power = power_of(between)
        i2, q2 = squared(i, q)
        damping = torch.rsqrt(power + 0.7)
        i4, q4 = squared(i2 * damping, q2 * damping)
        damping = torch.reciprocal(power * power * damping + 0.5)
        i8, q8 = squared(i4 * damping, q4 * damping)
        between4 = squared(*squared(*halves(between * torch.rsqrt(between_power + 0.7))))
        (lines,) = self.transform([i2, i4, i8, between4[0]], [q2, q4, q8, between4[1]], [])
        lines = lines / (lines.mean(3, keepdim=True) + TINY)
        # The strongest line near 0 Hz, and near half the symbol rate, where pi/4 DQPSK has its own.
        peaks = regroup(regroup(lines, 4, 2, 2, -1).amax(5).amax(3), 1, -1) / count
        spread = regroup(torch.sqrt(total(lines * lines)), 1, -1) / count

        power2 = power * power
        on_time_energy, between_energy = halves(energy)
        measures = [
            peaks,
            spread,
            torch.cat(
                [total(power2), total(power2 * power), total(between_power * between_power)], 3
            )
            / count,
            raw_kurtosis,
            echoes + 1e-3,
            on_time_energy / between_energy,
            torch.sqrt(total(line * line)) / (edge_power + TINY) + 0.01,
            self.rings(torch.sqrt(power[:, :, :, -SYMBOLS:])) + 0.01,
        ]
        grid = self.grid(i, q, lines[:, :, 1:2], count)
        return regroup(torch.cat(measures, 3), -1), grid, sums[:, -1:]


def _recent(history: Tensor) -> list[Tensor]:
    return [history[:, at : at + 1 - WINDOW_FRAMES or None] for at in range(WINDOW_FRAMES)]
