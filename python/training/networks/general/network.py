"""Joins the branches, keeps their running means, and reads both with an LSTM."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ....errors import check_count
from ..base import State, StreamingNetwork
from ..fixed import Array, FixedModule, fit_whitening, regroup
from . import repeats, symbols
from .parts import CONTEXT, STRIDE, TINY, frame_windows
from .waveform import SPECTRUM_BINS, STATISTICS, Shapes, Spectra, Traces, traces_of

ZONE = 8  # bins
# Where zones are merged, for one side of each complex spectrum and for each real one.
SIDES = (
    [(0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16)] * 2
    + [(0, 4, 16)] * 4
    + [(0, 1, 2, 3, 4, 6, 8, 11, 16)] * 3
)
POSITIVE = STATISTICS + symbols.POSITIVE_MEASURES + 2
CORRELATED = 2 * (POSITIVE + symbols.GRID_MEASURES) + repeats.MEASURES + 1
SPECTRAL = sum(len(edges) - 1 for edges in SIDES) + SPECTRUM_BINS // (2 * ZONE)
OUTLIER = 8.0  # standard deviations


def _merged_zones() -> Array:
    zones = np.eye(SPECTRUM_BINS // ZONE).reshape(len(SIDES), -1, SPECTRUM_BINS // ZONE)
    return np.stack(
        [
            side[low:high].mean(0)
            for side, edges in zip(zones, SIDES, strict=True)
            for low, high in pairwise(edges)
        ],
        1,
    )


class FrontEnd(FixedModule):
    """All that learns nothing. Its state is running sums and the receiver's window."""

    def __init__(self) -> None:
        super().__init__()
        self.spectra, self.filters, self.receiver = Spectra(), symbols.Filters(), symbols.Receiver()
        self.merge = self.table(_merged_zones())
        self.sizes = [symbols.FILTERED, SPECTRUM_BINS, STATISTICS, 1, 1, 2 * STRIDE]
        self.repeats = repeats.Repeats()
        self.state_shapes = {
            "history": (symbols.WINDOW_FRAMES - 1, symbols.FILTERED),
            "equaliser": (1, 1, symbols.EQUALISER_SUMS),
            "levels": (1, 2),
            "past": (2, repeats.PAST),
            "repeats": (1, 3, len(repeats.PREFIX_LAGS)),
            "totals": (1, SPECTRUM_BINS + POSITIVE + symbols.GRID_MEASURES),
        }

    def forward(self, parts: list[Tensor], state: State) -> tuple[Tensor, Tensor, State]:
        """Return the features, the number of frames so far, and the state."""
        filtered, spectra, statistics, level, present, samples = parts
        history = torch.cat([state["history"], filtered], 1)
        measures, grid, equaliser = self.receiver(history, state["equaliser"])
        levels = state["levels"] + torch.cat([level, torch.ones_like(level)], 2).cumsum(1)
        level_sum, frames = levels.split([1, 1], 2)
        repeated, past, repeat_sums = self.repeats(samples, state["past"], state["repeats"], frames)
        relative_level = level * frames / (level_sum + TINY) + 0.01
        positive = torch.cat([statistics, measures, relative_level, present], 2)
        totals = state["totals"] + torch.cat([spectra, positive, grid], 2).cumsum(1)
        mean_spectra, mean_positive, mean_grid = (totals / frames).split(
            [SPECTRUM_BINS, POSITIVE, symbols.GRID_MEASURES], 2
        )
        grids = torch.cat([grid, mean_grid], 2)
        zones = regroup(mean_spectra, -1, ZONE).mean(3) @ self.merge
        peaks = regroup(mean_spectra, -1, 2 * ZONE).amax(3)
        # Logarithms turn the ratios that matter into sums. A faint grid is all that 64QAM may show.
        logs = (
            torch.cat([positive, mean_positive, repeated, frames.clamp(max=64), zones, peaks], 2)
            .clamp(3e-4, 1e3)
            .log()
        )
        features = torch.cat([grids / (grids.abs() + 0.1), logs], 2)
        after = {
            "history": history[:, 1 - symbols.WINDOW_FRAMES :],
            "equaliser": equaliser,
            "past": past,
            "repeats": repeat_sums,
            "levels": levels[:, -1:],
            "totals": totals[:, -1:],
        }
        return features, frames, after


class GeneralNetwork(StreamingNetwork):
    """It has one class more than its labels, for unfamiliar signals, and spreads that one's
    probability evenly over the labels."""

    stride = STRIDE
    context = CONTEXT

    def __init__(
        self, classes: int, channels: int = 64, dense: int = 224, hidden: int = 96
    ) -> None:
        super().__init__()
        for name, size in (("channels", channels), ("dense", dense), ("hidden", hidden)):
            check_count(name, size, 9, 1024)
        self.classes = classes
        self.front_end, self.shapes = FrontEnd(), Shapes(channels)
        self.whiten = nn.Linear(CORRELATED, CORRELATED).requires_grad_(False)
        self.spectral_mean, self.spectral_gain = (nn.Buffer(torch.ones(SPECTRAL)) for _ in range(2))
        inputs = CORRELATED + SPECTRAL + 2 * self.shapes.outputs
        self.embed = nn.Sequential(
            nn.Linear(inputs, dense), nn.SiLU(), nn.Linear(dense, hidden), nn.SiLU()
        )
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.head = nn.Linear(2 * hidden, classes + 1)
        self.state_shapes = {
            **self.front_end.state_shapes,
            "shapes": (1, self.shapes.outputs),
            "hidden": (hidden,),
            "cell": (hidden,),
        }

    def describe_frames(self, iq: Tensor) -> Tensor:
        windows = frame_windows(iq)
        traces = traces_of(windows)
        return torch.cat([*self._describe(windows, traces), self.shapes(traces)], 2)

    def advance(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        *parts, shapes = frames.split([*self.front_end.sizes, self.shapes.outputs], 2)
        features, counts, front_end_state = self.front_end(parts, state)
        logits, learned_state = self._read(features, shapes, counts, state)
        return logits, front_end_state | learned_state

    def measure(self, iq: Tensor) -> Tensor:
        windows = frame_windows(iq)
        return self.front_end(self._describe(windows, traces_of(windows)), self.initial_state(iq))[
            0
        ]

    def forward(self, iq: Tensor, measures: Tensor | None = None) -> Tensor:
        if measures is None:
            return super().forward(iq)
        counts = torch.arange(1, measures.shape[1] + 1, device=iq.device)[:, None]
        shapes = self.shapes(traces_of(frame_windows(iq)))
        return self._read(measures, shapes, counts, self.initial_state(iq))[0]

    @torch.no_grad()
    def prepare(self, iq: Tensor) -> None:
        features = torch.cat([self.measure(part) for part in iq.split(32)]).flatten(0, 1)
        correlated, spectral = features.split([CORRELATED, SPECTRAL], 1)
        fit_whitening(self.whiten, correlated, ridge=2e-3)
        self.spectral_mean.copy_(spectral.mean(0))
        self.spectral_gain.copy_(1 / (spectral.std(0) + 0.1))

    @torch.no_grad()
    def add_classes(self, count: int) -> None:
        """Each starts as a faint copy of the class for unfamiliar signals, which it was in."""
        rows = [*range(self.classes), *[self.classes] * (count + 1)]
        head = nn.Linear(self.head.in_features, len(rows))
        head.weight.copy_(self.head.weight[rows])
        head.bias.copy_(self.head.bias[rows])
        head.bias[self.classes : -1] -= 1
        self.head, self.classes = head, self.classes + count

    def _describe(self, windows: Tensor, traces: Traces) -> list[Tensor]:
        filtered = self.front_end.filters(windows, traces.level, traces.present)
        return [
            filtered,
            *self.front_end.spectra(traces),
            regroup(traces.level, 1),
            regroup(traces.present, 1),
            regroup(torch.cat([traces.i, traces.q], 3), -1),
        ]

    def _read(
        self, features: Tensor, shapes: Tensor, counts: Tensor, state: State
    ) -> tuple[Tensor, State]:
        correlated, spectral = features.split([CORRELATED, SPECTRAL], 2)
        shape_sums = state["shapes"] + shapes.cumsum(1)
        inputs = [
            self.whiten(correlated).clamp(-OUTLIER, OUTLIER),
            (spectral - self.spectral_mean) * self.spectral_gain,
            shapes,
            2 * shape_sums / counts,
        ]
        embedded = self.embed(torch.cat(inputs, 2))
        outputs, (hidden, cell) = self.lstm(embedded, (state["hidden"][None], state["cell"][None]))
        known, unfamiliar = (
            self.head(torch.cat([embedded, outputs], 2)).softmax(2).split([self.classes, 1], 2)
        )
        logits = torch.log(known + unfamiliar / self.classes + 1e-12)
        return logits, {"shapes": shape_sums[:, -1:], "hidden": hidden[0], "cell": cell[0]}
