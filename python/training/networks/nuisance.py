"""The `nuisance` network: a fixed causal front end, read every frame by an LSTM."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ...errors import check_count
from . import constellation, synchroniser
from .base import State, StreamingNetwork
from .fixed import fit_whitening, regroup
from .matched_filters import CONTEXT, ROWS, SLOTS, STRIDE, MatchedFilters

FEATURES = synchroniser.MEASURES + 2 * constellation.MEASURES
KEPT_FRAMES = synchroniser.WINDOW_FRAMES - 1
OUTLIER = 12.0  # standard deviations


class NuisanceNetwork(StreamingNetwork):
    """Built for RRC pulses at 2, 4 and 8 samples a symbol, near the centre of the stream.

    The front end is coherent over a sliding window, and averages the windows non-coherently. So
    its state is bounded, and its outputs look alike however long an observation runs.
    """

    stride = STRIDE
    context = CONTEXT

    def __init__(self, classes: int, dense: int = 96, hidden: int = 64) -> None:
        super().__init__()
        check_count("dense", dense, 9, 1024)
        check_count("hidden", hidden, 9, 1024)
        self.filters = MatchedFilters()
        self.synchroniser = synchroniser.Synchroniser()
        self.constellation = constellation.Constellation()
        self.whiten = nn.Linear(FEATURES, FEATURES).requires_grad_(False)
        self.embed = nn.Sequential(
            nn.Linear(FEATURES, dense), nn.SiLU(), nn.Linear(dense, hidden), nn.SiLU()
        )
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.head = nn.Linear(hidden, classes)
        self.state_shapes = {
            "history": (None, ROWS * SLOTS),
            "totals": (1, constellation.MEASURES),
            "hidden": (hidden,),
            "cell": (hidden,),
        }

    def describe_frames(self, iq: Tensor) -> Tensor:
        return self.filters(iq)

    def advance(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        features, front_end_state = self._features(frames, state)
        outputs, (hidden, cell) = self.lstm(
            self.embed(self.whiten(features).clamp(-OUTLIER, OUTLIER)),
            (state["hidden"].unsqueeze(0), state["cell"].unsqueeze(0)),
        )
        return self.head(outputs), {**front_end_state, "hidden": hidden[0], "cell": cell[0]}

    @torch.no_grad()
    def prepare(self, iq: Tensor) -> None:
        """Whiten the features: the QAMs differ only in small gaps between correlated ones."""
        parts = [
            self._features(self.filters(part), self.initial_state(part)) for part in iq.split(32)
        ]
        fit_whitening(self.whiten, torch.cat([features for features, _ in parts]).flatten(0, 1))

    def _features(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        history = torch.cat([state["history"], frames], 1)
        # A frame holds two blocks at most, so a young observation needs only the window's end.
        first_block = 2 - 2 * history.shape[1]
        symbols, count, measures = self.synchroniser(
            history, state["history"].shape[1], first_block
        )
        sums = regroup(self.constellation(symbols, count, first_block), -1)
        totals = state["totals"] + sums.cumsum(1)
        averages = totals / totals[:, :, :1]
        # Logarithms turn the ratios that matter, such as kurtosis, into sums.
        features = torch.cat([regroup(measures, -1), sums, averages], 2)
        after = {"history": history[:, -KEPT_FRAMES:], "totals": totals[:, -1:]}
        return features.clamp(min=1e-5).log(), after
