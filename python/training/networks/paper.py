"""The JED paper's network (its Table 2): LSTM layers, dropout, dense tanh, dense softmax."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ...errors import check_count, check_range
from .base import State, StreamingNetwork


class PaperNetwork(StreamingNetwork):
    """A plain LSTM on raw I and Q, with an output every sample.

    The paper scales each whole example to unit power. That looks ahead, so this divides by the
    power seen so far instead.
    """

    def __init__(
        self,
        classes: int,
        layers: int = 2,
        hidden: int = 256,
        dense: int = 256,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        check_count("layers", layers, 1, 4)
        check_count("hidden", hidden, 15, 512)
        check_count("dense", dense, 15, 512)
        check_range("dropout", dropout, 0, 0.9)
        self.lstm = nn.LSTM(2, hidden, layers, batch_first=True)
        self.head = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(hidden, dense), nn.Tanh(), nn.Linear(dense, classes)
        )
        self.state_shapes = {"totals": (1, 2), "hidden": (layers, hidden), "cell": (layers, hidden)}
        self._initialise_gates()

    @torch.no_grad()
    def _initialise_gates(self) -> None:
        # With PyTorch's defaults the gates barely see the input, and training stays at chance.
        nn.init.uniform_(self.lstm.get_parameter("weight_ih_l0"), -1, 1)
        for layer in range(self.lstm.num_layers):
            admit, forget, _, _ = self.lstm.get_parameter(f"bias_ih_l{layer}").chunk(4)
            forget.fill_(1)
            if layer == self.lstm.num_layers - 1:
                # Half of the last layer starts as slow averages, which is what evidence needs.
                slow = len(forget) // 2
                forget[:slow] = torch.linspace(2, 7, slow)
                admit[:slow] = -torch.linspace(1, 4, slow)

    def advance(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        power = (frames * frames).sum(2, keepdim=True)
        totals = state["totals"] + torch.cat([power, torch.sign(power)], 2).cumsum(1)
        energy, count = totals.split(1, 2)
        level = torch.sqrt(energy / count.clamp(min=1) + 1e-36)
        memory = [state[name].transpose(0, 1).contiguous() for name in ("hidden", "cell")]
        outputs, (hidden, cell) = self.lstm(frames / level, tuple(memory))
        return self.head(outputs), {
            "totals": totals[:, -1:],
            "hidden": hidden.transpose(0, 1),
            "cell": cell.transpose(0, 1),
        }
