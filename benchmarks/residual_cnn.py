"""The peer: a residual CNN on fixed windows, in the style used on the RadioML 2018 data.

It is a network of the user's own as far as gr-jed knows; `peer.py` trains it.
"""

from __future__ import annotations

import torch
from gnuradio.jed.training.networks import State, StreamingNetwork
from torch import Tensor, nn

WINDOW = 1024


class Convolution(nn.Module):
    """Keeps its kernel as a matrix, so that it gets the same optimiser as gr-jed's own layers."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.kernel = nn.Parameter(nn.Conv1d(inputs, outputs, width).weight.detach().flatten(1))
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.reshape(self.kernel.shape[0], -1, self.width)
        return self.norm(nn.functional.conv1d(x, kernel, padding=self.width // 2))


class ResidualStack(nn.Module):
    """A linear 1 x 1 convolution, two residual units, and pooling by 2."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.mix = Convolution(inputs, channels, 1)
        self.units = nn.ModuleList(
            nn.Sequential(
                Convolution(channels, channels, 3), nn.ReLU(), Convolution(channels, channels, 3)
            )
            for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.mix(x)
        for unit in self.units:
            x = torch.relu(x + unit(x))
        return nn.functional.max_pool1d(x, 2)


class ResidualCNN(StreamingNetwork):
    """Successive windows multiply their probabilities, as independent evidence does."""

    def __init__(
        self, classes: int, channels: int = 32, stacks: int = 6, window: int = WINDOW
    ) -> None:
        super().__init__()
        self.classes, self.stride = classes, window
        self.body = nn.Sequential(
            *(ResidualStack(channels if number else 2, channels) for number in range(stacks)),
            nn.Flatten(),
            nn.Linear(channels * (window >> stacks), 128),
            nn.SELU(),
            nn.Linear(128, 128),
            nn.SELU(),
            nn.Linear(128, classes),
        )
        self.state_shapes = {"evidence": (1, classes)}

    def advance(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        windows = frames.reshape(-1, self.stride, 2).transpose(1, 2)
        windows = windows / (windows.square().mean((1, 2), keepdim=True) + 1e-30).sqrt()
        logits = self.body(windows).reshape(frames.shape[0], -1, self.classes)
        evidence = state["evidence"] + logits.cumsum(1)
        return evidence, {"evidence": evidence[:, -1:]}
