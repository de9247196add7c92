"""The display block: it gathers what its window shows, and leaves the drawing to Qt's thread."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt

from ..errors import check_range, check_sample_rate
from ..model import Samples
from .base import Block
from .messages import DECISION_TAG

PORTS = "starts", "signals", "decisions"
ROWS, BINS, FRAMES = 400, 512, 4  # the last in each row
MOST_MESSAGES = 2000  # that wait to be drawn
UNTIMED_RATE = 1e6


class display(Block):
    """A sink that shows a waterfall, with a labelled box for each signal, and the latest decision.

    Give it the stream that the scanner gets, and the scanner's `starts` and `signals`. Or give it
    a classifier's output, whose tags it reads, or that block's input and its `decisions`.

    Args:
        span: the seconds that the waterfall covers; with no sample rate, millions of samples.
        frequency: the RF at the stream's middle.
        waterfall: False leaves only the decision.
        labels: the model's, if its classifier is not in this flowgraph.
    """

    def __init__(
        self,
        sample_rate: float = 1.0,
        *,
        span: float = 4.0,
        frequency: float = 0.0,
        waterfall: bool = True,
        labels: Sequence[str] = (),
    ) -> None:
        super().__init__("jed_display", [np.complex64], [])
        self.has_waterfall, self._labels = waterfall, labels
        self._window: Any = None
        self.rows: deque[tuple[int, Samples]] = deque(maxlen=ROWS)
        """Each one's first sample, and some of its samples."""
        self.messages: deque[tuple[str, Any]] = deque(maxlen=MOST_MESSAGES)
        self.set_view(sample_rate, span, frequency)
        self.begin_stream()
        handlers = self.take_start, self.take_signal, self.take_decision
        for port, handler in zip(map(pmt.intern, PORTS), handlers, strict=True):
            self.message_port_register_in(port)
            self.set_msg_handler(port, handler)

    def set_view(self, sample_rate: float, span: float, frequency: float) -> None:
        check_sample_rate("sample_rate", sample_rate)
        check_range("span", span, 1e-3, 1e5)
        check_range("frequency", frequency, -1e15, 1e15)
        self.sample_rate, self.frequency = sample_rate, frequency
        self.row_samples = max(
            round(span * (UNTIMED_RATE if sample_rate == 1 else sample_rate) / ROWS), 1
        )

    def widget(self) -> Any:
        """Its QWidget. Call this on Qt's thread, once there is a QApplication."""
        if self._window is None:
            from .display_window import DisplayWindow

            self._window = DisplayWindow(self)
        return self._window

    def labels_for(self, count: int) -> Sequence[str]:
        known = [self._labels, *(getattr(each, "labels", ()) for each in self.cohort.blocks)]
        return next((each for each in known if len(each) == count), ())

    def take_start(self, message: Any) -> None:
        self.messages.append(("start", message))

    def take_signal(self, message: Any) -> None:
        self.messages.append(("end", message))

    def take_decision(self, message: Any) -> None:
        self.messages.append(("decision", message))

    def begin_stream(self) -> None:
        self.position, self._recent = 0, np.zeros(BINS * FRAMES, np.complex64)

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        self.messages.extend(("decision", t.value) for t in tags if pmt.eq(t.key, DECISION_TAG))
        step, kept = self.row_samples, len(self._recent)
        ends = range(step - self.position % step, len(samples) + 1, step)
        for end in ends[-ROWS:] if self.has_waterfall else ():
            own = np.concatenate([self._recent[end:], samples[max(end - kept, 0) : end]])
            self.rows.append((self.position + end, own))
        self._recent = np.concatenate([self._recent[len(samples) :], samples[-kept:]])
        self.position += len(samples)
