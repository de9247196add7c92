"""The router block: each burst goes to the output for its label."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt

from ..errors import SettingError, check_count
from ..model import Samples
from ..routing import Routes
from .base import WORK_CALLED_PRODUCE, Block
from .classifier import classifier
from .messages import DECISION_TAG, RX_EOB, RX_FREQ, RX_RATE
from .queues import SampleQueue

WAIT_S = 1.5  # without input; longer than a classifier that holds its own stream waits
_FIELDS = [pmt.intern(name) for name in ("start", "count", "label", "confidence", "reason")]


class router(Block):
    """Sends every sample, with its tags, to one output: that of its label, or the last.

    Connect it straight after a classifier, or after that block's baseband output.

    Args:
        labels: one output for each, and one more for everything else.
        min_confidence: a decision under this does not count.
        hysteresis: how many decisions in a row it takes to move a burst to another output.
        lead: samples of noise before a detected onset that go with the burst.
        max_delay: the most samples that are held back while a decision is awaited.
    """

    waits_for_decisions = True

    def __init__(
        self,
        labels: Iterable[str] | str,
        min_confidence: float = 0.7,
        hysteresis: int = 2,
        *,
        lead: int = 1024,
        max_delay: int = 1 << 22,
    ) -> None:
        self._settings = (
            labels if isinstance(labels, str) else list(labels),
            min_confidence,
            hysteresis,
            lead,
        )
        check_count("max_delay", max_delay, 1, 1 << 28)
        self._max_delay = int(max_delay)
        self.begin_stream()
        super().__init__("jed_router", [np.complex64], [np.complex64] * (self._routes.reject + 1))

    def check_flowgraph(self) -> None:
        # A user's model has labels of its own, and its classifier may be built after this block.
        known = {
            label.lower(): label
            for block in self.cohort.blocks
            if isinstance(block, classifier)
            for label in block.labels
        }
        for label in self._routes.labels if known else ():
            if label.lower() not in known:
                raise SettingError(
                    f"no classifier gives the router's label '{label}'; "
                    f"choose from {', '.join(known.values())}"
                )

    def begin_stream(self) -> None:
        self._routes, self._held = Routes(*self._settings), SampleQueue()
        self._tags: deque[tuple[int, Any]] = deque()
        # For each output, the latest rate and frequency tags that it has not had.
        self._owed: list[dict[str, Any]] = [{} for _ in range(self._routes.reject + 1)]
        self._marks: deque[int] = deque()
        self._read = self._sent = 0
        self._tags_lead = False

    def holds_output(self) -> bool:
        return bool(self._held)

    def step(self, input_items: list[Samples], output_items: list[Samples]) -> int:
        ready = min(self._routes.settled, self._read) - self._sent
        room = len(output_items[0]) - ready
        if room > 0 and len(input_items[0]):
            self.read_input(input_items[0][:room])
        elif not ready and self.has_waited(WAIT_S):
            self._routes.settle(self._read)
        self._give(output_items)
        return WORK_CALLED_PRODUCE

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        routes = self._routes
        # A tag that marks a burst comes before a decision on the same sample, and its end after.
        for tag in sorted(
            tags, key=lambda t: (t.offset, pmt.eq(t.key, DECISION_TAG) + 2 * pmt.eq(t.key, RX_EOB))
        ):
            at = self._read + tag.offset - first
            self._tags.append((at, tag))
            if pmt.eq(tag.key, DECISION_TAG):
                self._decide(at, tag)
            elif pmt.eq(tag.key, RX_EOB):
                routes.settle(at + 1)
                self._marks.append(at + 1)
            else:
                self._marks.append(at)
        self._held.put(samples)
        self._read += len(samples)
        # With decisions on first samples, no decision yet to come can be about these.
        is_clear = self._tags_lead and not routes.is_in_doubt
        routes.settle(self._read - (0 if is_clear else self._max_delay))
        while self._marks and self._marks[0] < self._read - 2 * self._max_delay:
            self._marks.popleft()

    def _decide(self, at: int, tag: Any) -> None:
        start, count, label, confidence, reason = (
            pmt.to_python(pmt.dict_ref(tag.value, key, pmt.PMT_NIL)) for key in _FIELDS
        )
        if pmt.is_integer(tag.srcid):
            start = at - pmt.to_long(tag.srcid)
        if count > 1:
            self._tags_lead = at == start
        while self._marks and self._marks[0] < start:
            self._marks.popleft()
        is_tagged = bool(self._marks) and self._marks[0] == start
        self._routes.decide(start, count, label, confidence, reason or "rule", is_tagged)

    def _give(self, output_items: list[Samples]) -> None:
        stretches, counts = self._routes.stretches, [0] * len(output_items)
        while stretches:
            end, port = stretches[0]
            out = output_items[port][counts[port] :][: min(end, self._read) - self._sent]
            self._held.take_into(out)
            if len(out):
                self._pass_on_tags(port, self.outlets[port].position + counts[port], len(out))
            self._sent += len(out)
            counts[port] += len(out)
            if self._sent < end:
                break
            stretches.popleft()
        for port, count in enumerate(counts):
            self.produce(port, count)

    def _pass_on_tags(self, port: int, offset: int, count: int) -> None:
        """Tag the next `count` samples, which go out at `offset`."""
        tags = []
        while self._tags and self._tags[0][0] < self._sent + count:
            tags.append(self._tags.popleft())
        owed, self._owed[port] = self._owed[port], {}
        for at, tag in tags:
            if at == self._sent:
                owed.pop(str(tag.key), None)
            if tag.key in (RX_RATE, RX_FREQ):
                for other in self._owed[:port] + self._owed[port + 1 :]:
                    other[str(tag.key)] = tag
        for at, tag in [*((self._sent, tag) for tag in owed.values()), *tags]:
            self.outlets[port].tag(offset + at - self._sent, tag.key, tag.value, tag.srcid)
