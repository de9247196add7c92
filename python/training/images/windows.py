"""The windowed loss: a network sees a whole window, and is judged only on its middle."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...model import Floats

PixelLoss = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Windows:
    """Arrays of [batch, channels, rows, columns], whose windows share a centre.

    The loss of a small window is that of an endless image if `inputs` is larger than `targets` by
    the network's margin on every side.
    """

    inputs: Floats
    targets: Floats
    weights: Floats | None = None


def squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs - targets) ** 2


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def poisson_deviance(logarithms: Tensor, targets: Tensor) -> Tensor:
    """For an intensity, whose faint parts count for more than squared error makes of them."""
    return (
        logarithms.clamp(max=8).exp()
        - targets * logarithms
        + torch.xlogy(targets, targets)
        - targets
    )


def windowed_loss(
    network: nn.Module, windows: Windows, pixel_loss: PixelLoss = squared_error
) -> Tensor:
    """The mean loss of a pixel in the output window."""
    device = next(network.parameters()).device
    inputs = torch.from_numpy(windows.inputs).to(device, memory_format=torch.channels_last)
    return output_loss(network(inputs), windows, pixel_loss)


def output_loss(outputs: Tensor, windows: Windows, pixel_loss: PixelLoss) -> Tensor:
    rows, columns = middle_of(outputs.shape[2:], windows.targets.shape[2:])
    losses = pixel_loss(outputs[..., rows, columns], torch.from_numpy(windows.targets).to(outputs))
    if windows.weights is not None:
        losses = losses * torch.from_numpy(windows.weights).to(outputs)
    return losses.mean()


def middle_of(outer: tuple[int, ...], inner: tuple[int, ...]) -> tuple[slice, slice]:
    rows, columns = np.subtract(outer, inner) // 2
    return slice(rows, rows + inner[0]), slice(columns, columns + inner[1])


def turned(images: Sequence[Floats], random: np.random.Generator) -> list[Floats]:
    """Square images, all turned and mirrored in one of the eight ways."""
    turns, mirror = int(random.integers(4)), int(random.choice([-1, 1]))
    return [np.rot90(each, turns, (1, 2))[..., ::mirror] for each in images]
