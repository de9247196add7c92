"""Running the model until the stop rule is met, on one observation or on many side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model import Floats, Model, Samples, Tensors
from ..receivers.clock import Clock
from ..rules import Rule
from .frames import FrameQueue
from .looks import Looks
from .naming import Naming

FRAMES_A_CALL = 4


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

    def classify(self, samples: Samples, wait: int = 0, patient: Sequence[str] = ()) -> Reading:
        """What the model makes of one observation at its stop, or at its end.

        It does not stop while a `patient` label leads. A model that looks first does so after
        `wait` samples.
        """
        model, limit = self.model, self.rule.limit(self.model.metadata)
        if model.metadata.looks:
            looks = self.looks(min(wait // model.stride, limit))
            looks.run(samples, patient)
            assert looks.probabilities is not None
            return Reading(looks.probabilities, looks.clocks)
        frames, observation = FrameQueue(model), Observations(self)
        frames.extend(samples[: limit * model.stride])
        frames.pad()
        may_stop = ~np.isin(model.labels, patient)
        while True:
            count = min(FRAMES_A_CALL + observation.seen // 2, len(frames))
            outputs, is_met = (each[0] for each in observation.advance(frames.peek(count)))
            stops = is_met & may_stop[outputs.argmax(1)]
            frames.pop(count)
            if stops.any() or not len(frames):
                return Reading(outputs[stops.argmax() if stops.any() else -1])


class Observations:
    """A batch of observations that began together, with the model's and the rule's state."""

    def __init__(self, classifier: Classifier, count: int = 1) -> None:
        self._classifier, self._count = classifier, count
        self._state = (
            classifier.blank_state if count == 1 else classifier.model.initial_state(count)
        )
        self._watch = classifier.rule.watch(classifier.model.metadata)
        self.seen = 0

    def advance(self, frames: Floats) -> tuple[Floats, np.ndarray]:
        """Take the observations' next frames.

        Returns probabilities of [observations, frames, labels], and where the rule is met.
        """
        model, naming = self._classifier.model, self._classifier.naming
        outputs, self._state = model.advance(frames, self._state)
        probabilities = naming.restrict(model.calibrate(outputs, self.seen))
        self.seen += frames.shape[1]
        if self._count == 1:
            return probabilities, self._watch(probabilities[0])[None]  # rules are quicker so
        return probabilities, self._watch(probabilities.swapaxes(0, 1)).T
