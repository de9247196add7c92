"""Pieces that the front end's branches share. Tensors start with the axes [batch, frames]."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..fixed import Array, FixedModule, regroup

STRIDE = 256
CONTEXT = 48
SAMPLES_A_SYMBOL = 4
TINY = 1e-30


def frame_windows(iq: Tensor) -> Tensor:
    """Turn [batch, CONTEXT + frames * STRIDE, 2] into [batch, frames, 2, CONTEXT + STRIDE]."""
    parts = iq.transpose(1, 2)
    earlier = regroup(parts[:, :, :-CONTEXT], -1, STRIDE)[:, :, :, :CONTEXT]
    return torch.cat([earlier, regroup(parts[:, :, CONTEXT:], -1, STRIDE)], 3).transpose(1, 2)


def halves(pairs: Tensor) -> tuple[Tensor, ...]:
    """Split [2, n] into I and Q, each [1, n]."""
    return pairs.split([1, 1], 2)


def power_of(pairs: Tensor) -> Tensor:
    i2, q2 = halves(pairs * pairs)
    return i2 + q2


def squared(i: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
    return (i + q) * (i - q), 2 * i * q


def total(values: Tensor) -> Tensor:
    return values.sum(3, keepdim=True)


def complex_products(lags: int) -> Array:
    """Turns real products, of (I, Q) with each lag's (I, Q), into real and then imaginary parts."""
    parts = np.array([[[1, 0], [0, 1]], [[0, -1], [1, 0]]], float)
    return np.einsum("cij,kl->ikjcl", parts, np.eye(lags)).reshape(4 * lags, -1)


class Transform(FixedModule):
    """The power in a DFT of STRIDE points. Bins run up from zero, and then down from zero."""

    def __init__(self) -> None:
        super().__init__()
        angles = 2 * np.pi * np.outer(np.arange(STRIDE), np.arange(STRIDE // 2)) / STRIDE
        self.kernel = self.table(np.hstack([np.cos(angles), np.sin(angles)]))

    def forward(
        self, i_rows: list[Tensor], q_rows: list[Tensor], real_rows: list[Tensor]
    ) -> list[Tensor]:
        """Return [complex rows, STRIDE], and [real rows, STRIDE / 2] if there are any."""
        counts = [len(rows) for rows in (i_rows, q_rows, real_rows) if rows]
        sums = torch.cat([*i_rows, *q_rows, *real_rows], 2) @ self.kernel
        cosines, sines = (half.split(counts, 2) for half in sums.split([STRIDE // 2] * 2, 3))
        real = torch.cat([cosines[0] + sines[1], cosines[0] - sines[1]], 3)
        imaginary = torch.cat([cosines[1] - sines[0], cosines[1] + sines[0]], 3)
        powers = [real * real + imaginary * imaginary]
        return powers + [c * c + s * s for c, s in zip(cosines[2:], sines[2:], strict=True)]


class Histogram(FixedModule):
    """Shares of [1, n] in triangular bins, each the second difference of a sum of hinges."""

    def __init__(self, low: float, high: float, bins: int) -> None:
        super().__init__()
        knots = np.linspace(low, high, bins + 2)
        self.knots = self.table(knots[:, None])
        self.to_bins = self.table(np.diff(np.eye(bins + 2), 2, 1) / (knots[1] - knots[0]))

    def forward(self, values: Tensor) -> Tensor:
        return regroup(torch.relu(values - self.knots).mean(3), 1, -1) @ self.to_bins
