"""The `general` network with what users have taught it, each time by adding a small layer."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ...errors import SettingError
from .base import State
from .general import GeneralNetwork

WIDTH = 64
SUREST = 8.0  # log odds; what a lesson overrules can still be read back from the probabilities
SPREAD, WITHDRAWN = -1, -2  # in place of a label's number: `unknown`, and taught again later


class Lesson(nn.Module):
    """Gives the log odds of each of its signals, after a 0 for all others."""

    def __init__(self, inputs: int, signals: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.odds = nn.Linear(WIDTH, signals)

    def forward(self, features: Tensor) -> Tensor:
        hidden = nn.functional.silu(self.second(nn.functional.silu(self.first(features))))
        odds = SUREST * torch.tanh(self.odds(hidden) / SUREST)
        return torch.cat([torch.zeros_like(odds[..., :1]), odds], 2)


class TaughtNetwork(GeneralNetwork):
    """Nothing that it knew is changed by a lesson, and an earlier lesson overrules a later one.

    Args:
        classes: its labels, of which the first `untaught` are the `general` network's own.
        lessons: for each, the number of the label that each of its signals gets.
    """

    def __init__(self, classes: int, untaught: int, lessons: list[list[int]], **sizes: int) -> None:
        super().__init__(untaught, **sizes)
        if not all(WITHDRAWN <= label < classes for each in lessons for label in each):
            raise SettingError("a lesson gives a label that the network lacks")
        self.requires_grad_(False)
        self.added, self.routes = classes - untaught, lessons
        inputs = self.inputs + self.head.in_features
        self.lessons = nn.ModuleList(Lesson(inputs, len(each)) for each in lessons)
        self.lessons[:-1].requires_grad_(False)

    def read_looks(self, measures: Tensor, traces: Tensor, state: State) -> tuple[Tensor, State]:
        inputs, features, state = self.describe_looks(measures, traces, state)
        shares = self.shares(features)
        shares = torch.cat([shares, *[torch.zeros_like(shares[..., :1])] * self.added], 2)
        both, certain = torch.cat([inputs, features], 2), torch.eye(self.classes + self.added)
        for lesson, routes in reversed(list(zip(self.lessons, self.routes, strict=True))):
            others, *signals = lesson(both).softmax(2).split(1, 2)
            earlier, shares = shares, others * shares
            for share, label in zip(signals, routes, strict=True):
                special = {SPREAD: certain.mean(0), WITHDRAWN: earlier}
                shares = shares + share * special.get(label, certain[label])
        return torch.log(shares + 1e-12), state

    def forward(self, measures: Tensor, traces: Tensor) -> Tensor:  # type: ignore[override]
        """While it trains, its outputs are those of its last lesson."""
        if not self.training:
            return super().forward(measures, traces)
        with torch.no_grad():
            *parts, _ = self.describe_looks(measures, traces, self.initial_state(measures))
        return self.lessons[-1](torch.cat(parts, 2)).float()
