"""A sink that sets each decision beside the truth of its burst."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pmt

from ..model import Samples
from .base import Block
from .messages import DECISION_TAG

TRUTH_TAG = pmt.intern("jed_truth")
PORTS = [pmt.intern(name) for name in ("truth", "decision", "score")]

Fields = dict[str, Any]


class scorer(Block):
    """Reads `jed_truth` and `jed_decision` tags, and sends a line of text about each pair on the
    ports `truth`, `decision` and `score`, as a pair of the port's name and the text.

    Args:
        on_pair: called with the truth's and the decision's fields.
    """

    def __init__(self, on_pair: Callable[[Fields, Fields], object] | None = None) -> None:
        super().__init__("jed_scorer", [np.complex64], [])
        self.decisions = self.right = self.samples = 0
        self._on_pair = on_pair
        self._truth: Fields | None = None
        for port in PORTS:
            self.message_port_register_out(port)

    def summary(self) -> str:
        mean = self.samples / max(self.decisions, 1)
        return f"{self.right} of {self.decisions} right, after a mean of {mean:.0f} samples"

    def begin_stream(self) -> None:
        self._truth = None

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        # A truth comes before a decision on the same sample.
        for tag in sorted(tags, key=lambda tag: (tag.offset, pmt.eq(tag.key, DECISION_TAG))):
            if pmt.eq(tag.key, TRUTH_TAG):
                self._truth = pmt.to_python(tag.value)
            elif self._truth and pmt.eq(tag.key, DECISION_TAG):
                self._score(self._truth, pmt.to_python(tag.value))

    def _score(self, truth: Fields, decision: Fields) -> None:
        self.decisions += 1
        self.right += truth["label"] == decision["label"]
        self.samples += decision["count"]
        lines = (
            "{label} at {snr_db:.1f} dB, {samples_per_symbol:.3g} samples a symbol".format(**truth),
            "{label} at {confidence:.0%}, after {count} samples".format(**decision),
            self.summary(),
        )
        for port, line in zip(PORTS, lines, strict=True):
            self.message_port_pub(port, pmt.cons(port, pmt.intern(line)))
        if self._on_pair:
            self._on_pair(truth, decision)
