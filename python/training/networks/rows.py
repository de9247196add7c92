"""The `rows` network: for short, centred rows of IQ that are given to it as they are."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from ...errors import check_count
from .base import State, StreamingNetwork
from .fixed import regroup

STRIDE, TAPS, DECIMATION = 32, 26, 2
SLOTS = 4  # timing phases that are averaged apart: a symbol of 2, 4 or 8 samples stays in its own
POWERS = 4  # of the carrier's phasor: the first, second, fourth and eighth
GATES = 3  # learned weightings of each power
TINY = 1e-4


class RowsNetwork(StreamingNetwork):
    """Learned filters, then running averages of what they show, which an LSTM reads.

    Nothing in it depends on the level or the carrier's phase, so no training goes on those.
    """

    stride = STRIDE
    context = TAPS - DECIMATION

    def __init__(self, classes: int, filters: int = 12, shapes: int = 24, hidden: int = 64) -> None:
        super().__init__()
        for name, size in (("filters", filters), ("shapes", shapes), ("hidden", hidden)):
            check_count(name, size, 9, 1024)
        self.filters, self.taps = filters, nn.Parameter(_starting_taps(filters))
        self.shapes = nn.Sequential(
            nn.Linear(3 * filters, 2 * shapes), nn.ReLU(), nn.Linear(2 * shapes, shapes), nn.ReLU()
        )
        self.gates = nn.Linear(shapes, POWERS * GATES)
        nn.init.ones_(self.gates.bias)
        self.sizes = [shapes, POWERS * GATES, POWERS * GATES]
        averages = shapes + POWERS * GATES
        self.standardise = nn.BatchNorm1d(averages)
        self.slot = nn.Sequential(nn.Linear(2 * averages + 1, hidden), nn.SiLU())
        self.embed = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.SiLU())
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.head = nn.Linear(2 * hidden, classes)
        self.state_shapes = {
            "energy": (1, 2),
            "totals": (1, SLOTS, sum(self.sizes)),
            "hidden": (hidden,),
            "cell": (hidden,),
        }

    def describe_frames(self, iq: Tensor) -> Tensor:
        real, imaginary = self.taps.unbind(0)
        kernel = torch.cat([torch.stack([real, -imaginary], 1), torch.stack([imaginary, real], 1)])
        filtered = nn.functional.conv1d(iq.transpose(1, 2), kernel, stride=DECIMATION)
        return filtered.transpose(1, 2).reshape(
            iq.shape[0], -1, 2 * self.filters * STRIDE // DECIMATION
        )

    def advance(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        power = (frames * frames).mean(2, keepdim=True)
        energy = state["energy"] + torch.cat([power, torch.ones_like(power)], 2).cumsum(1)
        total, count = energy.split(1, 2)
        points = regroup(frames * torch.rsqrt(total / count + 1e-36), -1, SLOTS, 2 * self.filters)
        totals = state["totals"] + self._describe(points).mean(2).cumsum(1)

        shapes, real, imaginary = (totals / count[..., None]).split(self.sizes, 3)
        averages = torch.cat([shapes, _magnitude(real, imaginary)], 3)
        averages = self.standardise(averages.flatten(0, 2)).reshape_as(averages)
        # The slot that holds the symbols' centres is known by how it differs from the others.
        contrast = 3 * (averages - averages.mean(2, keepdim=True))
        age = torch.log(count)[..., None].expand_as(averages[..., :1]) / 2
        slots = self.slot(torch.cat([averages, contrast, age], 3))
        embedded = self.embed(torch.cat([slots.mean(2), slots.amax(2)], 2))
        outputs, (hidden, cell) = self.lstm(embedded, (state["hidden"][None], state["cell"][None]))
        after = {"energy": energy[:, -1:], "totals": totals[:, -1:]}
        logits = self.head(torch.cat([embedded, outputs], 2))
        return logits, {**after, "hidden": hidden[0], "cell": cell[0]}

    def _describe(self, points: Tensor) -> Tensor:
        """The waveform about each point, with the first filter's phase taken out; and that phase's
        powers, which add up if the symbols lie on as many spokes."""
        real, imaginary = points.chunk(2, -1)
        levels = _magnitude(real, imaginary)
        cosine, sine = real[..., :1] / levels[..., :1], imaginary[..., :1] / levels[..., :1]
        turned = real * cosine + imaginary * sine, imaginary * cosine - real * sine
        shapes = self.shapes(torch.cat([levels, *turned], -1))
        cosines, sines = [cosine], [sine]
        for _ in range(POWERS - 1):
            cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
            cosines.append(cosine)
            sines.append(sine)
        gates = self.gates(shapes)
        return torch.cat(
            [shapes, gates * torch.cat(cosines * GATES, -1), gates * torch.cat(sines * GATES, -1)],
            -1,
        )


def _magnitude(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.sqrt(real * real + imaginary * imaginary + TINY)


def _starting_taps(filters: int) -> Tensor:
    """Low-pass filters of unit energy, of several widths and delays. Real parts, then imaginary."""
    widths = np.resize([2.5, 2.5, 2.5, 1, 1, 6], filters)[:, None]
    delays = np.resize([8, 16, 4, 8, 2, 12, 20, 12, 0, 6, 10, 4], filters)[:, None]
    taps = np.exp(-0.5 * ((np.arange(TAPS)[::-1] - delays) / widths) ** 2)
    start = torch.tensor(taps / np.linalg.norm(taps, axis=1, keepdims=True), dtype=torch.float32)
    return torch.stack([start, 0 * start]) + 0.01 * torch.randn(2, filters, TAPS)
