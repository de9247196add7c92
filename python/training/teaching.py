"""Adding a user's signals to a finished model, without changing what it says of any other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..datasets import Dataset
from ..evaluation.answers import answer_to
from ..metadata import NOISE, UNKNOWN, Device
from ..model import Model
from ..modulations import MODULATIONS
from ..signal import Signal
from .networks import build_network
from .networks.general import GeneralNetwork
from .networks.taught import SPREAD, WITHDRAWN, TaughtNetwork
from .pool import Examples, Supply
from .pooled_batches import PooledBatches
from .recipe import load_recipe

ASKED = 60  # of each label's examples, for what the parent makes of them
ONE_MODULATION = 0.7  # of its answers
MISTAKEN = 0.1  # a label given to this share of them is one that they look like
ONE_DEVICE, ONE_RATE = 0.6, 0.1  # this share of a device's symbol rates are so near one of them
OWN_EVERY = 3  # batches


class Teaching:
    """What the parent makes of the user's signals, and so what they must be told from."""

    def __init__(self, parent: Model, data: Dataset, numbers: NDArray[np.intp]) -> None:
        self._parent, self._names = parent, data.names
        added = [name for name in data.names if name not in (*parent.labels, UNKNOWN)]
        self.labels = [*parent.labels, *added]
        self.devices = {
            label: each
            for label, each in parent.metadata.devices.items()
            if label not in data.names
        }
        self.look_alikes: set[str] = set()
        for at, name in enumerate(data.names):
            own = numbers[data.labels[numbers] == at]
            own = own[:: -(-len(own) // ASKED)].tolist()
            examples = [data.read(number) for number in own]
            answers = [answer_to(each, parent) for each in examples]
            given = Counter(parent.metadata.modulation_of(each.label) for each in answers)
            alike = {label for label, count in given.items() if count >= MISTAKEN * len(own)}
            self.look_alikes |= alike & (MODULATIONS.keys() - {NOISE, *data.names})
            modulation, count = given.most_common(1)[0]
            is_kind = modulation in self.look_alikes and count >= ONE_MODULATION * len(own)
            if is_kind and name not in (*MODULATIONS, UNKNOWN):
                sample_rate = float(np.median([each.sample_rate for each in examples]))
                self.devices[name] = Device(modulation, _symbol_rates(answers), sample_rate)

    def options(self) -> dict[str, Any]:
        """The network's: the parent's, and one more lesson."""
        before = self._parent.metadata.training["network"]
        routes = [SPREAD if name == UNKNOWN else self.labels.index(name) for name in self._names]
        untaught = before.get("untaught", len(self._parent.labels))
        earlier = [
            [WITHDRAWN if label >= untaught and label in routes else label for label in each]
            for each in before.get("lessons", [])
        ]
        return before | {"name": "taught", "untaught": untaught, "lessons": [*earlier, routes]}

    def network(self, parent: GeneralNetwork) -> TaughtNetwork:
        network = build_network(len(self.labels), **self.options())
        assert isinstance(network, TaughtNetwork)
        network.load_state_dict(parent.state_dict(), strict=False)
        return network

    def others(self, size: int) -> Supply:
        """The general recipe's signals, less any that the user is now giving a name to.

        Every second one is of a modulation that the user's signals are taken for.
        """
        general = load_recipe("general")
        stage = replace(general.stages[-1], lengths=general.stages[0].lengths)
        supplies = [Supply.generated(general, stage)]
        for label in sorted(self.look_alikes):
            weights = {
                name: weight * scenario.labels.count(label) / len(scenario.labels)
                for name, (scenario, weight) in zip(
                    stage.data, general.mixture(stage.data), strict=True
                )
                if label in scenario.labels
            }
            data = {name: table | {"modulations": [label]} for name, table in general.data.items()}
            alike = Supply.generated(
                replace(general, data=data, captures=0), replace(stage, data=weights)
            )
            supplies += [alike, supplies[0]]
        taken = {name.lower() for name in self._names}

        def make(random: np.random.Generator) -> Examples:
            sources = [each.make(random) for each in supplies[: max(len(supplies) - 1, 1)]]
            return (each for each in map(next, cycle(sources)) if each[1].lower() not in taken)

        return Supply(([each.key for each in supplies], self.labels), size, self.labels, make)


def _symbol_rates(answers: Sequence[Signal]) -> tuple[float, ...]:
    """Those that were measured more than once, or none if the signals do not keep to one rate."""
    logs = np.log([each.symbol_rate for each in answers if each.symbol_rate])
    apart = np.abs(logs - logs[:, None])
    if (apart < ONE_RATE).sum(1).max(initial=0) < ONE_DEVICE * len(answers):
        return ()
    is_repeated = (apart < ONE_RATE / 2).sum(1) >= min(2, len(logs))
    return tuple(float(f"{each:.4g}") for each in np.exp(np.unique(logs[is_repeated].round(2))))


class Contrast:
    """Batches of the user's signals in turn with generated ones, which are none of them."""

    def __init__(self, own: PooledBatches, generated: PooledBatches) -> None:
        self._own, self._generated = own, generated

    def __len__(self) -> int:
        return len(self._own)

    def sample(self) -> Tensor:
        return self._own.sample()

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        measures, targets, traces = self._own[index]
        if index % OWN_EVERY == 0:
            return measures, torch.nn.functional.pad(targets, (1, 0)), traces
        measures, _, traces = self._generated[index]
        return measures, torch.eye(1 + targets.shape[1])[[0] * len(measures)], traces
