"""Parts for a front end that learns nothing and must export to few, cheap operators."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Array = NDArray[np.floating]


class FixedModule(nn.Module):
    """A module whose tables are computed, so they follow it to a device but are never saved."""

    def table(self, values: Array | NDArray[np.integer]) -> Tensor:
        kind = torch.int64 if values.dtype.kind == "i" else torch.float32
        return nn.Buffer(torch.tensor(np.ascontiguousarray(values), dtype=kind), persistent=False)


def take(table: Tensor, index: Tensor) -> Tensor:
    """``table[index]`` for a matrix: far faster in PyTorch, and the same Gather in ONNX."""
    return nn.functional.embedding(index, table)


def regroup(values: Tensor, *shape: int) -> Tensor:
    """Reshape all but the batch and time axes."""
    return _Regroup.apply(values, shape)


@torch.no_grad()
def fit_whitening(layer: nn.Linear, rows: Tensor, ridge: float = 1e-5) -> None:
    """Set a layer to give features like `rows` no mean, unit variance and no correlation."""
    sample = rows.double()
    # Weighted as for a heavy-tailed distribution, or rare signals would set the scale.
    weights = torch.ones_like(sample[:, 0])
    for _ in range(6):
        mean = weights @ sample / weights.sum()
        variances, axes = torch.linalg.eigh(torch.cov(sample.T, aweights=weights))
        matrix = axes / (variances.clamp(min=0) + ridge).sqrt() @ axes.T
        weights = 1 / ((sample - mean) @ matrix).square().mean(1).clamp(min=1)
    layer.weight.copy_(matrix)
    layer.bias.copy_(-matrix @ mean)


class _Regroup(torch.autograd.Function):
    """One ONNX operator, where a traced reshape spends seven more on reading the sizes back."""

    @staticmethod
    def forward(context: Any, values: Tensor, shape: tuple[int, ...]) -> Tensor:
        context.shape = values.shape
        return values.reshape(*values.shape[:2], *shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return gradient.reshape(context.shape), None

    @staticmethod
    def symbolic(graph: Any, values: Any, shape: tuple[int, ...]) -> Any:
        # The exporter needs one size left free.
        sizes = shape if -1 in shape else (*shape[:-1], -1)
        return graph.op(
            "Reshape", values, graph.op("Constant", value_t=torch.tensor([0, 0, *sizes]))
        )
