"""The two ways in which the engine shows a stream to a model: frame by frame, or in looks."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..detection.changes import ChangeDetector
from ..measures import look_at
from ..model import Floats, Samples
from ..receivers.clock import Clock
from ..rules import OptimalStop
from ..signal import Reason
from .frames import LEAST_FILLED, FrameQueue
from .holding import Hold
from .lookahead import CALL_FRAMES, Lookahead
from .looks import WORTH_A_LOOK, Looks
from .observation import Classifier, Observations


@dataclass(frozen=True)
class Step:
    frames: int
    probabilities: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """For the last of those frames, or for none."""
    stop: Reason | None = None


class FrameReader:
    """For a model that takes IQ, and has an output for every frame."""

    def __init__(self, classifier: Classifier, may_foresee: bool) -> None:
        self._classifier, self._may_foresee = classifier, may_foresee
        self._lookahead = Lookahead(classifier)
        self.call = self._lookahead.call
        self.clocks: dict[str, Clock] = {}
        self._seen = 0
        self.begin()

    def begin(self, follows: int = 0) -> None:
        """Start an observation afresh, or one that `follows` another of so many input samples."""
        if follows:
            self._lookahead.note(self._seen)
        else:
            self._lookahead.forget()
        self._observation: Observations | None = None
        self._seen = 0

    def read(self, frames: FrameQueue, most: int, deferred: int) -> Step:
        """Up to the first stop after `deferred` frames, or as many as one call covers."""
        may_foresee = self._may_foresee and not (self._seen or deferred)
        foreseen = may_foresee and self._lookahead.foresee(frames)
        probabilities, is_met = foreseen or self._run(frames, most, deferred)
        self._seen += len(probabilities)
        return Step(len(probabilities), probabilities, "rule" if is_met else None)

    def read_rest(self, frames: FrameQueue, ends_in_signal: bool) -> Step:
        # A short burst cannot spare its last part of a frame.
        if ends_in_signal and self._classifier.model.metadata.self_tuning:
            frames.pad()
        return self.read(frames, 1, 0) if len(frames) else Step(0)

    def _run(self, frames: FrameQueue, most: int, deferred: int) -> tuple[Floats, bool]:
        self._observation = self._observation or Observations(self._classifier)
        count = min(most, max(self._lookahead.frames(self._seen), deferred + 1))
        outputs, is_met = self._observation.advance(frames.peek(count))
        probabilities, stops = outputs[0], is_met[0].tolist()
        if True in stops[deferred:]:
            return probabilities[: stops.index(True, deferred) + 1], True
        return probabilities, False


class LookReader:
    """For a model that reads the receivers' measures. It keeps the observation's samples."""

    call = CALL_FRAMES

    def __init__(self, classifier: Classifier, hold: bool) -> None:
        self._classifier, self._stride = classifier, classifier.model.stride
        # Every other rule says exactly when to decide.
        self._watches = isinstance(classifier.rule, OptimalStop)
        self._may_hold, self._seen = hold and self._watches, 0
        self.begin()

    @property
    def clocks(self) -> dict[str, Clock]:
        return self._looks.clocks if self._looks else {}

    def begin(self, follows: int = 0) -> None:
        if not follows:
            self._hold = Hold(self._stride)
        self._span = self._hold.span(follows / self._seen) if follows else 0
        if not self._span:
            self._looks: Looks | None = None
        self._pieces: list[Samples] = []
        self._changes: ChangeDetector | None = None
        self._seen = 0

    def read(self, frames: FrameQueue, most: int, deferred: int) -> Step:
        looks = self._looks = self._looks or self._classifier.looks(deferred + 1)
        count = min(most, (self._span or looks.due) - self._seen)
        samples = frames.rest()[: count * self._stride]
        if self._span:
            changed_at = self._hold.watch(samples)
            self._seen += changed_at or count
            is_over = changed_at or self._seen == self._span
            return self._latest(looks, changed_at or count, "held") if is_over else Step(count)
        if self._changes and (changed_at := self._changes.first_change(samples)):
            return self._latest(looks, changed_at // self._stride, "reset")
        self._pieces.append(samples.copy())
        self._seen += count
        if self._seen < looks.due:
            return Step(count)
        self._look(looks)
        if looks.is_met and self._may_hold and looks.probabilities is not None:
            self._hold.note_decision(looks.probabilities, self._pieces[0])
        # Two modulations in one observation would leave the model unsure for good.
        if (
            self._watches
            and not (looks.is_met or self._changes)
            and looks.clocks["linear"].is_locked
        ):
            self._changes = ChangeDetector(self._pieces[0])
        return self._latest(looks, count, "rule" if looks.is_met else None)

    def read_rest(self, frames: FrameQueue, ends_in_signal: bool) -> Step:
        looks = self._looks = self._looks or self._classifier.looks()
        if not self._span:
            self._pieces += [frames.rest()] * ends_in_signal
            count = sum(map(len, self._pieces))
            if count < max(WORTH_A_LOOK * looks.samples, LEAST_FILLED * self._stride):
                return Step(0)
            self._look(looks)
        return self._latest(looks, 0, None)

    def _look(self, looks: Looks) -> None:
        self._pieces = [np.concatenate(self._pieces)]
        looks.take(look_at(self._pieces[0]), len(self._pieces[0]))

    @staticmethod
    def _latest(looks: Looks, frames: int, stop: Reason | None) -> Step:
        assert looks.probabilities is not None
        return Step(frames, looks.probabilities[None], stop)
