"""Using bfloat16 only where the processor has it. Emulated, it is ten times slower than float32."""

from __future__ import annotations

import torch
from torch import Tensor


def has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


class SingleMuon(torch.optim.Muon):
    """PyTorch's Muon always works in bfloat16. This takes its step, with its state, in float32."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate, kept = group["lr"], group["momentum"]
        for matrix in (each for each in group["params"] if each.grad is not None):
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            ahead = torch.lerp(matrix.grad, mean.lerp_(matrix.grad, 1 - kept), kept)
            direction = _orthogonalised(ahead, group["ns_coefficients"], group["ns_steps"])
            matrix *= 1 - rate * group["weight_decay"]
            matrix -= rate * 0.2 * max(matrix.shape) ** 0.5 * direction  # as large as Adam's step


def _orthogonalised(matrix: Tensor, weights: tuple[float, float, float], rounds: int) -> Tensor:
    """An odd polynomial, applied again and again, brings every singular value near to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T, weights, rounds).T
    (linear, cubic, quintic), matrix = weights, matrix / (matrix.norm() + 1e-7)
    for _ in range(rounds):
        square = matrix @ matrix.T
        matrix = linear * matrix + (cubic * square + quintic * square @ square) @ matrix
    return matrix
