"""Choosing an output for every sample from the decisions about them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from .errors import SettingError, check_count, check_range
from .metadata import NOISE, UNKNOWN


class Routes:
    """`stretches` lists the end of each run of samples that is settled, and its output.

    Outputs are numbered as `labels`, and the reject output is the last.
    """

    def __init__(
        self, labels: Iterable[str] | str, min_confidence: float, hysteresis: int, lead: int
    ) -> None:
        words = labels.replace(",", " ").split() if isinstance(labels, str) else list(labels)
        self.labels = [str(word) for word in words]
        self._outputs = {label.lower(): number for number, label in enumerate(self.labels)}
        if not words or len(self._outputs) < len(words):
            raise SettingError(f"labels must be one or more different names, not {labels!r}")
        check_range("min_confidence", min_confidence, 0, 1)
        check_count("hysteresis", hysteresis, 1, 1000)
        check_count("lead", lead, 0, 1 << 20)
        self._min_confidence, self._hysteresis, self._lead = min_confidence, hysteresis, int(lead)
        self.reject = len(words)
        self.stretches: deque[tuple[int, int]] = deque()
        self.settled = self._covered = 0
        self._output: int | None = None
        self._rival: int | None = None
        self._doubts = 0
        self._has_ended = self._is_quiet = False

    def decide(
        self, start: int, count: int, label: str, confidence: float, reason: str, is_tagged: bool
    ) -> None:
        """Take the next decision. `is_tagged` says that a tag upstream marks its first sample."""
        if is_tagged or start != self._covered or self._has_ended:
            # An onset is noticed a little late, so such a burst is given the noise before it too.
            is_onset = self._is_quiet and not is_tagged and start == self._covered
            self.settle(start - self._lead * is_onset)
            self._output, self._rival, self._doubts, self._is_quiet = None, None, 0, False
        self._covered, self._has_ended = start + count, reason in ("reset", "end")
        vote = None
        if label != UNKNOWN and confidence >= self._min_confidence:
            vote = self._outputs.get(label.lower(), self.reject)
        was_quiet, self._is_quiet = (
            self._is_quiet,
            label == NOISE if vote is not None else self._is_quiet,
        )

        if vote is not None and (self._output in (None, vote) or was_quiet or self._is_quiet):
            self._output, self._doubts = vote, 0
        elif vote is not None:
            self._doubts = self._doubts + 1 if vote == self._rival else 1
            if vote != self._rival:
                self.settle(start)
            self._rival = vote
            if self._doubts >= self._hysteresis:
                self._output, self._doubts = vote, 0
        elif self._output is None:
            self._doubts = (self._doubts + 1) % self._hysteresis
        else:
            self._doubts = 0
        if not self._doubts:
            self._rival = None
        if not self._doubts or self._has_ended:
            self.settle(self._covered - self._lead * (self._is_quiet and reason != "end"))

    @property
    def is_in_doubt(self) -> bool:
        return self._doubts > 0 or self._is_quiet

    def settle(self, end: int) -> None:
        """Send what is still open before `end` where the burst has been going."""
        if end > self.settled:
            self.stretches.append((end, self.reject if self._output is None else self._output))
            self.settled = end
