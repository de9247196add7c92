"""The stateless branches that need no symbol timing: spectra, and a small learned network."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ..fixed import FixedModule, regroup
from .parts import CONTEXT, STRIDE, TINY, Histogram, Transform, halves, power_of, squared, total

LAG = 4
SOFTENING = 0.05  # of the mean power; the phase of weaker samples is mostly noise
SPECTRUM_BINS = 3 * STRIDE + 3 * STRIDE // 2
FREQUENCY_BINS = 20
STATISTICS = 15 + FREQUENCY_BINS
PATCH = 8


@dataclass(frozen=True)
class Traces:
    """One frame at unit power. Each is [1, STRIDE], or [1, 1] for `level` and `present`."""

    level: Tensor
    present: Tensor
    """The share of samples that are not padding."""
    i: Tensor
    q: Tensor
    power: Tensor
    amplitude: Tensor
    frequency: Tensor
    lag_cosine: Tensor
    lag_sine: Tensor


def traces_of(windows: Tensor) -> Traces:
    recent = windows[:, :, :, CONTEXT - LAG :]
    raw_power = power_of(recent)
    present = torch.sign(raw_power).mean(3, keepdim=True)
    level = raw_power.mean(3, keepdim=True) / (present + 1e-6) + TINY
    power = raw_power / level
    scaled = recent * torch.rsqrt(level)
    # Near the unit circle, so that products of two samples are angles.
    unit = scaled * torch.rsqrt(power + SOFTENING)
    (i, q), (i1, q1), (i4, q4) = (
        halves(unit[:, :, :, at : at + STRIDE]) for at in (LAG, LAG - 1, 0)
    )
    own = power[:, :, :, LAG:]
    own_i, own_q = halves(scaled[:, :, :, LAG:])
    frequency, lag_cosine, lag_sine = q * i1 - i * q1, i * i4 + q * q4, q * i4 - i * q4
    return Traces(level, present, own_i, own_q, own, own.sqrt(), frequency, lag_cosine, lag_sine)


class Spectra(FixedModule):
    """Of the signal and its second and fourth powers, and of its level, frequency and steps."""

    def __init__(self) -> None:
        super().__init__()
        self.transform = Transform()
        self.window = self.table(np.sqrt(2) * np.sin(np.pi * (np.arange(STRIDE) + 0.5) / STRIDE))
        self.histogram = Histogram(-1.05, 1.05, FREQUENCY_BINS)

    def forward(self, traces: Traces) -> tuple[Tensor, Tensor]:
        """Return the spectra, [SPECTRUM_BINS], and positive statistics, [STATISTICS]."""
        i2, q2 = squared(traces.i, traces.q)
        damping = torch.reciprocal(traces.power + 0.7)
        i4, q4 = squared(i2 * damping, q2 * damping)
        frequency = traces.frequency
        steps = frequency - torch.cat([frequency[:, :, :, :2], frequency[:, :, :, :-2]], 3)
        real = torch.cat([traces.amplitude, frequency, torch.abs(steps)], 2)
        means = real.mean(3, keepdim=True)
        complex_rows, real_rows = self.transform(
            [traces.i * self.window, i2, i4],
            [traces.q * self.window, q2, q4],
            (real - means).split([1] * 3, 2),
        )
        smooth = regroup(regroup(frequency, -1, 4).mean(3), 1, -1)
        statistics = [
            *(each for rows in (complex_rows, real_rows) for each in _peakiness(rows)),
            means[:, :, ::2],
            (traces.power * traces.power).mean(3, keepdim=True),
            self.histogram(smooth) + 0.01,
        ]
        spectra = torch.cat([regroup(complex_rows, -1), regroup(real_rows, -1)], 2) / STRIDE
        return spectra, torch.cat([regroup(each, -1) for each in statistics], 2)


def _peakiness(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Within one frame, so that a drifting line still shows."""
    return rows.amax(3, keepdim=True) / STRIDE, torch.sqrt(total(rows * rows)) / STRIDE


class Shapes(nn.Module):
    """Learns what the level and the frequency do over 16 and 64 samples."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.outputs = 2 * channels
        self.patches = nn.Linear(4 * PATCH, 48)
        self.pairs = nn.Linear(2 * 48, channels)
        self.runs = nn.Linear(4 * channels, channels)

    def forward(self, traces: Traces) -> Tensor:
        rows = [2 * traces.amplitude - 2, 2 * traces.frequency, traces.lag_cosine, traces.lag_sine]
        patches = torch.relu(self.patches(torch.cat([regroup(row, -1, PATCH) for row in rows], 3)))
        pairs = torch.relu(self.pairs(regroup(patches, -1, self.pairs.in_features)))
        runs = torch.relu(self.runs(regroup(pairs, -1, self.runs.in_features)))
        return torch.cat([pairs.mean(2), runs.mean(2)], 2)
