"""Deciding how far ahead to run the model, from how long recent observations were.

A call into the model costs as much as several frames, and frames past a stop are wasted. None of
this can change a decision, only the time that it takes.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from ..model import Floats
from ..rules import whole_frames
from .frames import FrameQueue
from .observation import Classifier, Observations

CALL_SAMPLES = 256  # what a call costs, for a model with a small stride
CALL_FRAMES = 12  # and for one with a large stride
REMEMBERED = 2
SHORT = 4  # frames: up to this length, trying every start is cheaper than a call for each


class Lookahead:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier, model = classifier, classifier.model
        self._limit = classifier.rule.limit(model.metadata)
        self.call = max(CALL_FRAMES, whole_frames(CALL_SAMPLES, model.stride))
        """The cost of a call, in frames."""
        self._recent = deque([self.call, 2 * self.call], REMEMBERED)
        self._streak = 0
        self._foreseen: dict[int, tuple[Floats, bool] | None] = {}

    def note(self, frames: int) -> None:
        """Record the length of an observation that has just ended."""
        self._recent.append(frames)

    def forget(self) -> None:
        """Drop what was foreseen, because the stream starts afresh."""
        self._foreseen = {}

    def frames(self, seen: int) -> int:
        """How many frames to run next, for an observation that has had `seen`."""
        if seen:
            return min((self.call + seen) // 2, self.call + self.call // 4)
        return min(max(self._recent) + self.call // 5, self.call)

    def foresee(self, queue: FrameQueue) -> tuple[Floats, bool] | None:
        """The next observation's probabilities and whether its rule was met, if that is cheap.

        An easy signal gives short observations, one after another. So one batch runs those that
        might come next, and the ones that do come are looked up.
        """
        if queue.position not in self._foreseen:
            self._foreseen = self._run_batch(queue)
        return self._foreseen.get(queue.position)

    def _run_batch(self, queue: FrameQueue) -> dict[int, tuple[Floats, bool] | None]:
        length = min(max(self._recent), self._limit)
        regular = min(self._recent) == length <= self.call
        if not (regular or length <= SHORT):
            self._streak = 0
            return {}
        # Batches grow while guessing keeps working.
        self._streak = min(self._streak + 1, 3)
        spacing = length if regular else 1
        count = min((len(queue) - length) // spacing + 1, (self._streak + 1) * self.call // length)
        if count < 2:
            return {}

        model, starts = self._classifier.model, np.arange(count) * spacing
        frames = queue.peek(starts[-1] + length)[0, starts[:, None] + np.arange(length)]
        outputs, stops = Observations(self._classifier, count).advance(frames)
        foreseen: dict[int, tuple[Floats, bool] | None] = {}
        positions = (queue.position + starts * model.stride).tolist()
        for position, output, row in zip(positions, outputs, stops.tolist(), strict=True):
            if True in row:
                foreseen[position] = output[: row.index(True) + 1], True
            else:
                foreseen[position] = (output, False) if length == self._limit else None
        return foreseen
