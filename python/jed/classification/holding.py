"""Holding a sure decision while the signal does not change, in place of classifying it again."""

from __future__ import annotations

from ..detection.changes import ChangeDetector
from ..model import Floats, Samples

SURE = 0.95
FIRST_HOLD, LONGEST_HOLD, GROWTH = 32, 2048, 4  # in frames
# A router waits for each decision, so a held one is kept short: in frames, and in input samples.
SHORTEST_SPAN, LONGEST_SPAN, LONGEST_INPUT = 4, 64, 1 << 15


class Hold:
    """It starts when two decisions in a row are sure of one label, since one may straddle a change.

    One is enough just after a change.
    """

    def __init__(self, stride: int) -> None:
        self._stride, self._interval, self._left = stride, FIRST_HOLD, 0
        self._leader: int | None = None
        self._has_changed = False
        self._detector: ChangeDetector | None = None

    def span(self, inputs_a_frame: float) -> int:
        """The frames that the next held decision may cover, or 0 if the signal is due a look."""
        return min(
            self._left, LONGEST_SPAN, max(int(LONGEST_INPUT / inputs_a_frame), SHORTEST_SPAN)
        )

    def note_decision(self, probabilities: Floats, samples: Samples) -> None:
        leader = int(probabilities.argmax()) if probabilities.max() >= SURE else None
        is_confirmed, self._has_changed = self._has_changed or leader == self._leader, False
        if leader is None or leader != self._leader:
            self._leader, self._interval = leader, FIRST_HOLD
        if leader is None or not is_confirmed:
            return
        self._detector, self._left = ChangeDetector(samples), self._interval
        self._interval = min(GROWTH * self._interval, LONGEST_HOLD)

    def watch(self, samples: Samples) -> int:
        """Take whole frames up to the first change, and return how many that was, or 0 for none."""
        assert self._detector is not None
        frames = self._detector.first_change(samples) // self._stride
        if frames:
            self._left, self._interval, self._has_changed = 0, FIRST_HOLD, True
        else:
            self._left -= len(samples) // self._stride
        return frames
