"""Theorem 1: how much worse a network can do on an endless image than on its training window."""

from __future__ import annotations

import torch

from ...errors import SettingError
from .network import EncoderDecoder

DIMENSIONS = 2


def transfer_bound(
    network: EncoderDecoder,
    window_loss: float,
    input_power: float,
    input_width: int,
    output_width: int,
) -> float:
    """An upper bound on the mean squared error for jointly stationary input and output.

    With L layers of width K, windows of A and B pixels a side in d dimensions, and H the product
    of the filters' L1 norms, it is

        loss + D + 2 sqrt(loss D),  where  D = H^2 E[X^2] max(0, (B + L K)^d - A^d) / B^d.

    `input_power` is E[X^2]. It and `window_loss` are summed over channels.
    """
    layers = network.layers
    if network.stride != (1, 1) or network.skips:
        raise SettingError("the theorem is for a plain cascade of layers with a stride of 1")
    gain = 1.0
    for layer in layers:
        # For several channels, the norm of the matrix of each pair's L1 norm takes its place.
        gain *= float(torch.linalg.matrix_norm(layer.filters.detach().abs().sum((2, 3)), 2))
    reach = output_width + sum(max(layer.kernel) for layer in layers)
    unseen = max(0, reach**DIMENSIONS - input_width**DIMENSIONS) / output_width**DIMENSIONS
    excess = gain**2 * input_power * unseen
    return window_loss + excess + 2 * (window_loss * excess) ** 0.5
