"""Running the model until the stop rule is met, on one observation or on many side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model import Floats, Model, Samples, Tensors
from ..receivers.clock import Clock
from ..rules import Rule
from .frames import LEAST_FILLED
from .looks import Looks
from .naming import Naming

FRAMES_A_CALL, MOST_IN_A_BATCH = 4, 32


@dataclass(frozen=True)
class Reading:
    probabilities: Floats
    clocks: dict[str, Clock] = field(default_factory=dict)


@dataclass(frozen=True)
class Classifier:
    """A model, when to stop it, and how to turn its probabilities into a label."""

    model: Model
    rule: Rule
    naming: Naming

    @cached_property
    def blank_state(self) -> Tensors:
        return self.model.initial_state()

    def looks(self, wait: int = 0) -> Looks:
        return Looks(self.model, self.rule, self.naming, wait)

    def classify(
        self, rows: Sequence[Samples], waits: Sequence[int], patient: Sequence[str] = ()
    ) -> list[Reading]:
        """What the model makes of each row at its stop, or at its end.

        An observation does not stop while a `patient` label leads. A model that looks first does
        so after a row's `waits` samples.
        """
        if self.model.metadata.looks:
            return [self._look(*each, patient) for each in zip(rows, waits, strict=True)]
        results = np.empty((len(rows), len(self.model.labels)), np.float32)
        order = np.argsort([-len(row) for row in rows], kind="stable")
        for first in range(0, len(rows), MOST_IN_A_BATCH):
            batch = order[first : first + MOST_IN_A_BATCH]
            results[batch] = self._classify_batch([rows[at] for at in batch], patient)
        return list(map(Reading, results))

    def _look(self, row: Samples, wait: int, patient: Sequence[str]) -> Reading:
        looks = self.looks(min(wait // self.model.stride, self.rule.limit(self.model.metadata)))
        looks.run(row, patient)
        assert looks.probabilities is not None
        return Reading(looks.probabilities, looks.clocks)

    def _classify_batch(self, rows: list[Samples], patient: Sequence[str]) -> Floats:
        model, stride = self.model, self.model.stride
        lengths = np.array([len(row) / stride + 1 - LEAST_FILLED for row in rows], int)
        lengths = lengths.clip(1, self.rule.limit(model.metadata))
        iq = np.zeros((len(rows), model.context + lengths.max() * stride), np.complex64)
        for padded, row in zip(iq, rows, strict=True):
            padded[model.context :][: len(row)] = row[: lengths.max() * stride]
        results = np.empty((len(rows), len(model.labels)), np.float32)
        observations, is_patient = Observations(self, len(rows)), np.isin(model.labels, patient)
        while len(running := observations.running):
            seen = observations.seen
            end = min(seen + FRAMES_A_CALL + seen // 2, int(lengths[running].max()))
            frames = model.describe(iq[running, seen * stride : model.context + end * stride])
            probabilities, stops = observations.advance(frames)
            stops &= ~is_patient[probabilities.argmax(2)]
            stops |= np.arange(seen + 1, end + 1) >= lengths[running, None]
            results[running] = probabilities[np.arange(len(running)), stops.argmax(1)]
            observations.keep(~stops.any(1))
        return results


class Observations:
    """A batch of observations that began together, with the model's and the rule's state."""

    def __init__(self, classifier: Classifier, count: int = 1) -> None:
        self._classifier, self._count = classifier, count
        self._state = (
            classifier.blank_state if count == 1 else classifier.model.initial_state(count)
        )
        self._watch = classifier.rule.watch(classifier.model.metadata)
        self.running, self.seen = np.arange(count), 0

    def advance(self, frames: Floats) -> tuple[Floats, np.ndarray]:
        """Take the running observations' next frames.

        Returns probabilities of [observations, frames, labels], and where the rule is met.
        """
        model, naming = self._classifier.model, self._classifier.naming
        outputs, self._state = model.advance(frames, self._state)
        probabilities = naming.restrict(model.calibrate(outputs, self.seen))
        self.seen += frames.shape[1]
        if self._count == 1:
            return probabilities, self._watch(probabilities[0])[None]  # rules are quicker so
        every = np.zeros((self._count, *probabilities.shape[1:]), np.float32)
        every[self.running] = probabilities
        return probabilities, self._watch(every.swapaxes(0, 1)).T[self.running]

    def keep(self, goes_on: np.ndarray) -> None:
        self.running = self.running[goes_on]
        self._state = {name: each[goes_on] for name, each in self._state.items()}
