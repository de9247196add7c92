"""The router block: each burst goes to the output for its label."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..errors import check_count
from ..model import Samples
from ..routing import Routes
from .base import WORK_CALLED_PRODUCE, Block
from .messages import DECISION_TAG, RX_EOB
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
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def begin_stream(self) -> None:
        self._routes, self._held = Routes(*self._settings), SampleQueue()
        self._tags: deque[Any] = deque()
        self._marks: deque[int] = deque()
        self._read = self._sent = 0
        self._tags_lead = False

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._held else 1]

    def step(self, input_items: list[Samples], output_items: list[Samples]) -> int:
        ready = min(self._routes.settled, self._read) - self._sent
        room = len(output_items[0]) - ready
        if room > 0 and len(input_items[0]):
            self._take(input_items[0][:room])
        elif not ready and self.has_waited(WAIT_S):
            self._routes.settle(self._read)
        self._give(output_items)
        return WORK_CALLED_PRODUCE

    def _take(self, samples: Samples) -> None:
        routes = self._routes
        # A tag that marks a burst comes before a decision on the same sample, and its end after.
        tags = self.get_tags_in_window(0, 0, len(samples))
        for tag in sorted(
            tags, key=lambda t: (t.offset, pmt.eq(t.key, DECISION_TAG) + 2 * pmt.eq(t.key, RX_EOB))
        ):
            self._tags.append(tag)
            if pmt.eq(tag.key, DECISION_TAG):
                self._decide(tag)
            elif pmt.eq(tag.key, RX_EOB):
                routes.settle(tag.offset + 1)
                self._marks.append(tag.offset + 1)
            else:
                self._marks.append(tag.offset)
        self._held.put(samples)
        self._read += len(samples)
        self.take_input(len(samples))
        # With decisions on first samples, no decision yet to come can be about these.
        is_clear = self._tags_lead and not routes.is_in_doubt
        routes.settle(self._read - (0 if is_clear else self._max_delay))
        while self._marks and self._marks[0] < self._read - 2 * self._max_delay:
            self._marks.popleft()

    def _decide(self, tag: Any) -> None:
        start, count, label, confidence, reason = (
            pmt.to_python(pmt.dict_ref(tag.value, key, pmt.PMT_NIL)) for key in _FIELDS
        )
        if count > 1:
            self._tags_lead = tag.offset == start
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
            shift = self.nitems_written(port) + counts[port] - self._sent
            self._sent += len(out)
            counts[port] += len(out)
            while self._tags and self._tags[0].offset < self._sent:
                tag = self._tags.popleft()
                self.add_item_tag(port, tag.offset + shift, tag.key, tag.value, tag.srcid)
            if self._sent < end:
                break
            stretches.popleft()
        for port, count in enumerate(counts):
            self.produce(port, count)
