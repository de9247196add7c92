"""The `general` network: an LSTM that takes a step at each look at a tuned signal."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ...errors import check_count
from ...measures import MEASURES
from ...measures.traces import CHANNELS, WINDOWS
from .base import State, StreamingNetwork
from .fixed import regroup

PATCH, PATCH_OUTPUTS = 8, 48
OUTLIER, JITTER, DROPPED = 6.0, 0.2, 0.12  # the first two in standard deviations


class Shapes(nn.Module):
    """Learns what the level and the frequency do over 16 and 64 points of one scale's traces."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.patches = nn.Linear(CHANNELS * PATCH, PATCH_OUTPUTS)
        self.pairs = nn.Linear(2 * PATCH_OUTPUTS, channels)
        self.runs = nn.Linear(4 * channels, channels)

    def forward(self, traces: Tensor) -> Tensor:
        patches = torch.relu(self.patches(regroup(traces, -1, self.patches.in_features)))
        pairs = torch.relu(self.pairs(regroup(patches, -1, self.pairs.in_features)))
        runs = torch.relu(self.runs(regroup(pairs, -1, self.runs.in_features)))
        return torch.cat([pairs.mean(2), runs.mean(2)], 2)


class GeneralNetwork(StreamingNetwork):
    """It has one class more than its labels, for unfamiliar signals, and spreads that one's
    probability evenly over the labels."""

    stride = 256
    looks = True

    def __init__(
        self, classes: int, channels: int = 48, dense: int = 320, hidden: int = 96
    ) -> None:
        super().__init__()
        for name, size in (("channels", channels), ("dense", dense), ("hidden", hidden)):
            check_count(name, size, 9, 1024)
        self.classes, self.inputs = classes, MEASURES + 2 * channels * len(WINDOWS)
        self.mean, self.gain = (nn.Buffer(torch.ones(MEASURES)) for _ in range(2))
        self.shapes = nn.ModuleList(Shapes(channels) for _ in WINDOWS)
        self.embed = nn.Sequential(
            nn.Linear(self.inputs, dense),
            nn.SiLU(),
            nn.Dropout(0.1),
            nn.Linear(dense, dense // 2),
            nn.SiLU(),
            nn.Linear(dense // 2, hidden),
            nn.SiLU(),
        )
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.head = nn.Linear(2 * hidden, classes + 1)
        self.state_shapes = {"hidden": (hidden,), "cell": (hidden,)}

    def read_looks(self, measures: Tensor, traces: Tensor, state: State) -> tuple[Tensor, State]:
        _, features, state = self.describe_looks(measures, traces, state)
        return torch.log(self.shares(features) + 1e-12), state

    def describe_looks(
        self, measures: Tensor, traces: Tensor, state: State
    ) -> tuple[Tensor, Tensor, State]:
        """What its dense layers are given, what its last layer is, and the state."""
        measures = ((measures - self.mean) * self.gain).clamp(-OUTLIER, OUTLIER)
        if self.training:
            measures, traces = _disturbed(measures, traces)
        scales = traces.split(list(WINDOWS), 2)
        shapes = [2 * shapes(each) for shapes, each in zip(self.shapes, scales, strict=True)]
        inputs = torch.cat([measures, *shapes], 2)
        embedded = self.embed(inputs)
        outputs, (hidden, cell) = self.lstm(embedded, (state["hidden"][None], state["cell"][None]))
        return inputs, torch.cat([embedded, outputs], 2), {"hidden": hidden[0], "cell": cell[0]}

    def shares(self, features: Tensor) -> Tensor:
        shares = self.head(features).softmax(2, torch.float32)
        known, unfamiliar = shares.split([self.classes, 1], 2)
        return known + unfamiliar / self.classes

    def forward(self, measures: Tensor, traces: Tensor) -> Tensor:  # type: ignore[override]
        return self.read_looks(measures, traces, self.initial_state(measures))[0]

    @torch.no_grad()
    def prepare(self, measures: Tensor) -> None:
        self.mean.copy_(measures.mean((0, 1)))
        self.gain.copy_(1 / (measures.std((0, 1)) + 0.02))


def _disturbed(measures: Tensor, traces: Tensor) -> tuple[Tensor, Tensor]:
    """Without this, it learns its examples by heart. A mirrored spectrum has the same label."""
    draws = torch.rand_like(measures)
    jitter = (draws * 1024 % 1 - 0.5) * (JITTER * 12**0.5)
    measures = (measures + jitter) * (draws > DROPPED) / (1 - DROPPED)
    signs = torch.ones(len(traces), 1, 1, 1, CHANNELS, device=traces.device)
    signs[..., 1::2] = torch.randint_like(signs[..., :1], 2) * 2 - 1
    return measures, traces * signs
