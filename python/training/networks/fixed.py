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
    """Reshape all but the batch and time axes. It has no gradient."""
    return _Regroup.apply(values, shape)


class _Regroup(torch.autograd.Function):
    """One ONNX operator, where a traced reshape spends seven more on reading the sizes back."""

    @staticmethod
    def forward(_: Any, values: Tensor, shape: tuple[int, ...]) -> Tensor:
        return values.reshape(*values.shape[:2], *shape)

    @staticmethod
    def symbolic(graph: Any, values: Any, shape: tuple[int, ...]) -> Any:
        return graph.op(
            "Reshape", values, graph.op("Constant", value_t=torch.tensor([0, 0, *shape]))
        )
