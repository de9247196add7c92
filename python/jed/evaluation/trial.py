"""Running a model once over generated examples, and any number of rules over its outputs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..blas import one_blas_thread
from ..classification.looks import Looks
from ..classification.naming import Naming
from ..measures import look_at
from ..metadata import Metadata
from ..model import Floats, Model, Samples
from ..rules import Rule
from ..synthesis.scenario import Scenario, generate
from .tuned import tuned_burst

BATCH_SAMPLES = 1 << 22
TRIED_LENGTHS = 1 << 12, 1 << 15


class Classifier(Protocol):
    name: str
    metadata: Metadata

    def predict(self, iq: Samples) -> Floats: ...


@dataclass(frozen=True)
class Outcomes:
    """What one rule made of each example. `leader` is the top class, even if it is not named."""

    truth: NDArray[np.str_]
    label: NDArray[np.str_]
    leader: NDArray[np.str_]
    confidence: NDArray[np.floating]
    samples: NDArray[np.integer]

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.label == self.truth

    def where(self, chosen: NDArray[np.bool_]) -> Outcomes:
        return Outcomes(*(column[chosen] for column in vars(self).values()))


@dataclass(frozen=True)
class Trial:
    truth: dict[str, NDArray[Any]]
    outcomes: dict[Rule, Outcomes]


def run_trial(
    model: Classifier, scenario: Scenario, rules: Iterable[Rule], examples: int, seed: int
) -> Trial:
    """Each example is one observation from the start of a stream.

    A seed gives every model the same examples, however much of each it reads.
    """
    about = model.metadata
    if isinstance(model, Model) and about.looks:
        return _run_looks(model, scenario, list(dict.fromkeys(rules)), examples, seed)
    limits = {rule: rule.limit(about) for rule in rules}
    length = max(limits.values()) * about.stride
    batch = max(1, min(BATCH_SAMPLES // length, 1000))
    truths = []
    stopped: dict[Rule, list[tuple[NDArray[np.intp], Floats]]] = {rule: [] for rule in limits}
    for first in range(0, examples, batch):
        count = min(batch, examples - first)
        bursts = generate(
            scenario, count, 1 if about.self_tuning else length, seed=seed, first=first
        )
        truths.append(bursts.truth)
        if isinstance(model, Model) and about.self_tuning:
            rows = (
                tuned_burst(scenario, length, seed, first + row)[1].samples for row in range(count)
            )
            predicted = model.predict_ragged(rows, length // about.stride)
        else:
            predicted = model.predict(bursts.iq)
        for rule, stop in stops_in(predicted, limits, about).items():
            stopped[rule].append(stop)

    truth = {name: np.concatenate([each[name] for each in truths]) for name in truths[0]}
    outcomes = {}
    for rule, parts in stopped.items():
        frames, probabilities = (np.concatenate(column) for column in zip(*parts, strict=True))
        outcomes[rule] = _outcomes(about, truth, probabilities, (frames + 1) * about.stride)
    return Trial(truth, outcomes)


def stops_in(
    predicted: Floats, rules: Iterable[Rule], about: Metadata
) -> dict[Rule, tuple[NDArray[np.intp], Floats]]:
    """The frame at which each rule stops in [examples, frames, labels], and the probabilities."""
    # Labels outermost in memory make the rules' reductions over them many times faster.
    outputs, stopped = predicted.transpose(2, 1, 0).copy().transpose(1, 2, 0), {}
    for rule in rules:
        stops = rule.watch(about)(outputs[: rule.limit(about)])
        stops[-1] = True
        frames = stops.argmax(0)
        stopped[rule] = frames, outputs[frames, np.arange(len(frames))]
    return stopped


def _outcomes(
    about: Metadata, truth: dict[str, NDArray[Any]], probabilities: Floats, samples: NDArray[Any]
) -> Outcomes:
    leader = np.array(about.labels)[probabilities.argmax(1)]
    label = np.array([*map(Naming(about).label, probabilities)])
    return Outcomes(truth["label"], label, leader, probabilities.max(1), samples)


@one_blas_thread
def _run_looks(
    model: Model, scenario: Scenario, rules: list[Rule], examples: int, seed: int
) -> Trial:
    truth = generate(scenario, examples, 1, seed=seed).truth
    equal = np.full(len(model.labels), 1 / len(model.labels), np.float32)
    stops = {rule: (np.tile(equal, (examples, 1)), np.zeros(examples, int)) for rule in rules}
    for index in range(examples):
        for rule, looks in _looks_at(model, scenario, rules, seed, index).items():
            if looks.probabilities is not None:
                stops[rule][0][index], stops[rule][1][index] = looks.probabilities, looks.samples
    return Trial(truth, {rule: _outcomes(model.metadata, truth, *stops[rule]) for rule in rules})


def _looks_at(
    model: Model, scenario: Scenario, rules: list[Rule], seed: int, index: int
) -> dict[Rule, Looks]:
    """Most observations are short, so an example is made longer only if some rule asks for more."""
    naming, results = Naming(model.metadata), dict[Rule, Looks]()
    longest = max(rule.limit(model.metadata) for rule in rules) * model.stride
    for length in sorted({min(each, longest) for each in (*TRIED_LENGTHS, longest)}):
        row = tuned_burst(scenario, length, seed, index)[1].samples
        look = cache(lambda count, row=row: look_at(row[:count]))
        results |= {rule: Looks(model, rule, naming) for rule in rules}
        if not (rules := [rule for rule in rules if not results[rule].run(row, look=look)]):
            break
    return results
