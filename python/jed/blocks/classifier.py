"""The classifier block: the engine between GNU Radio's buffers, tags and messages."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pmt

from ..anchor import Anchor
from ..engine import Engine
from ..model import DEFAULT_MODEL, Model, Samples, load_model
from ..rules import Rule
from ..signal import Decision
from .base import WORK_CALLED_PRODUCE, Block, updated
from .cuts import RESET_TAGS, at_given_rate, cuts_in
from .messages import DECISION_TAG, anchor_after, to_pmt
from .queues import ProbabilityTrace, SampleQueue

DECISIONS_PORT, RESET_PORT = pmt.intern("decisions"), pmt.intern("reset")

# Without input for this long, held samples are let go.
LAST_SAMPLE_WAIT_S = 0.01
OBSERVATION_WAIT_S = 1.0
CHANGEABLE = ("rule", "labels", "holdoff", "sample_rate", "center", "bandwidth", "symbol_rate")


class classifier(Block):
    """Passes complex samples and their tags through, and says what the signal is.

    Each decision is the tag `jed_decision` on the last sample of its observation, and a message
    on the port `decisions`. An observation is cut short by the tags `rx_freq`, `rx_rate` and
    `rx_time`, by `burst_tag`, by any message on the port `reset`, and after a sample tagged
    `rx_eob`.

    Args:
        model, rule, sample_rate, center, bandwidth, symbol_rate, labels, hold: as for `classify`.
        burst_tag: the key of a tag that marks each burst's first sample.
        holdoff: samples to pass over between observations.
        once_per_burst: after a decision, wait for the next reset.
        tag_start: hold the stream back so that the tag lands on the observation's first sample.
        probabilities: add an output of the running probabilities, a float vector a sample.
        baseband: add a last output of the tuned samples, each observation tagged on its first.
        on_decision: called with each Decision, on the block's thread.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Model = DEFAULT_MODEL,
        rule: Rule | str | None = None,
        sample_rate: float = 1.0,
        center: float | None = None,
        bandwidth: float | None = None,
        symbol_rate: float | None = None,
        *,
        labels: Iterable[str] | str | None = None,
        hold: bool = True,
        burst_tag: str | None = None,
        holdoff: int = 0,
        once_per_burst: bool = False,
        tag_start: bool = False,
        probabilities: bool = False,
        baseband: bool = False,
        on_decision: Callable[[Decision], object] | None = None,
    ) -> None:
        loaded = load_model(model)
        outputs = [np.complex64, *([(np.float32, len(loaded.labels))] if probabilities else [])]
        super().__init__(
            "jed_classifier", [np.complex64], outputs + [np.complex64] * bool(baseband)
        )
        self._baseband_port = len(outputs) if baseband else None
        self.labels = loaded.labels
        settings = {
            "model": loaded,
            "rule": rule,
            "sample_rate": sample_rate,
            "center": center,
            "bandwidth": bandwidth,
            "symbol_rate": symbol_rate,
            "hold": hold,
            "holdoff": holdoff,
            "once": once_per_burst,
        }
        self._settings = updated(settings, {"labels": labels}, CHANGEABLE)
        self._reset_keys = {*RESET_TAGS, burst_tag}
        self._tag_start, self._on_decision = tag_start, on_decision
        self._traces = probabilities
        self._lock = threading.Lock()
        self._reset_asked: str | None = None
        self._is_awaited = False
        self.begin_stream()

        self.message_port_register_out(DECISIONS_PORT)
        self.message_port_register_in(RESET_PORT)
        self.set_msg_handler(RESET_PORT, self.reset)

    def reset(self, message: Any = None) -> None:
        """Start a new observation at the next sample."""
        self._reset_asked = "message"

    def update(self, **settings: Any) -> None:
        """Change `rule`, `labels`, `holdoff` or the tuning, and start a new observation."""
        with self._lock:
            changed = updated(self._settings, settings, CHANGEABLE)
            Engine(**changed)  # so that a bad setting is refused here and not in the flowgraph
            self._settings, self._reset_asked = changed, self._reset_asked or "update"

    def check_flowgraph(self) -> None:
        # stop() is too late for the readers of tags and messages, so a silence ends the input.
        self._is_awaited = not pmt.is_null(self.message_subscribers(DECISIONS_PORT)) or any(
            block.waits_for_decisions for block in self.cohort.blocks
        )

    def holds_output(self) -> bool:
        return self._written < self._engine.position or bool(self._baseband)

    def step(self, input_items: list[Samples], output_items: list[Any]) -> int:
        # Input waits while an output is backed up, so what is held stays bounded.
        room = len(output_items[0]) - max(self._released - self._written, len(self._baseband))
        if room > 0 and len(input_items[0]):
            self.read_input(input_items[0][:room])
        elif self._released == self._written and not self._baseband:
            self._wait()
        count = self._give(output_items)
        if self._baseband_port is None:
            return count
        tuned = min(len(self._baseband), len(output_items[-1]))
        self._baseband.take_into(output_items[-1][:tuned])
        for port in range(len(output_items)):
            self.produce(port, tuned if port == self._baseband_port else count)
        return WORK_CALLED_PRODUCE

    def begin_stream(self) -> None:
        self._trace = ProbabilityTrace(len(self.labels)) if self._traces else None
        self._held, self._baseband = SampleQueue(), SampleQueue()
        self._anchor = Anchor()
        self._engine = self._new_engine(0)
        self._released = self._written = self._tuned_count = 0

    def report_pending(self) -> None:
        if self._is_observing():
            self._close(is_reset=False)
        self._released = self._engine.position

    def _is_observing(self) -> bool:
        return self._engine.settled < self._engine.position

    def _new_engine(self, first_sample: int) -> Engine:
        on_frames = self._trace.put if self._trace else None
        keep_tuned = self._baseband_port is not None
        return Engine(
            **self._settings, first_sample=first_sample, keep_tuned=keep_tuned, on_frames=on_frames
        )

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        with self._lock:
            asked, self._reset_asked = self._reset_asked, None
        if asked:
            self._close(is_reset=True)
            self._engine = self._new_engine(self._engine.position)
            # A message may stand for a retune that made no tag.
            self._set_anchor(
                replace(self._anchor, frequency=None) if asked == "message" else self._anchor
            )
        engine, start = self._engine, self._engine.position
        self._pass_on(tags, start - first)
        ended = False
        for (at, is_reset), said in cuts_in(tags, first, self._reset_keys):
            self._report(engine.push(samples[engine.position - start : at]))
            self._close(is_reset)
            if said.keys() & RESET_TAGS:
                self._set_anchor(anchor_after(said, start + at, self._anchor))
            ended = at == len(samples)
        self._report(engine.push(samples[engine.position - start :]))
        self._held.put(samples)
        # The newest sample stays back, since a reset on the next one would put a tag on it.
        newest = engine.position - (not ended)
        self._released = max(self._released, engine.settled if self._tag_start else newest)

    def _set_anchor(self, anchor: Anchor) -> None:
        self._anchor = anchor
        self._engine.anchor = at_given_rate(anchor, self._settings["sample_rate"])

    def _pass_on(self, tags: list[Any], to_position: int) -> None:
        for outlet in self.outlets[: 1 + bool(self._traces)]:  # they have no place on the baseband
            shift = outlet.position - self._written + to_position
            for tag in tags:
                outlet.tag(tag.offset + shift, tag.key, tag.value, tag.srcid)

    def _wait(self) -> None:
        if self._tag_start or (self._is_awaited and self._is_observing()):
            # A Throttle at a low rate pauses for seconds between its long chunks.
            usual = 0 if self._tag_start else 2 * self.last_pause
            if self.has_waited(max(OBSERVATION_WAIT_S, usual)):
                self.report_pending()
        elif self.has_waited(LAST_SAMPLE_WAIT_S):
            self._released = self._engine.position

    def _close(self, is_reset: bool) -> None:
        self._report(self._engine.reset() if is_reset else self._engine.finish())
        if self._trace:
            self._trace.forget(self._engine.position)

    def _report(self, decisions: list[Decision]) -> None:
        if not decisions:
            return
        shift = self.outlets[0].position - self._written
        for decision in decisions:
            value = to_pmt(decision)
            at = decision.start if self._tag_start else decision.start + decision.count - 1
            at = max(at, self._written)
            self._tag(0, at + shift, value, at - decision.start)
            self.gateway.message_port_pub(DECISIONS_PORT, value)
            if self._on_decision:
                self._on_decision(decision)
        if self._baseband_port is not None and self._engine.tuned is not None:
            for decision, tuned in zip(decisions, self._engine.tuned, strict=True):
                offset = self.outlets[self._baseband_port].position + len(self._baseband)
                if len(tuned):
                    value = to_pmt(replace(decision, start=self._tuned_count, count=len(tuned)))
                    self._tag(self._baseband_port, offset, value, 0)
                    self._baseband.put(tuned)
                    self._tuned_count += len(tuned)
            self._engine.tuned.clear()

    def _tag(self, port: int, offset: int, value: Any, after_start: int) -> None:
        # Offsets restart at unlock() and `start` does not, so `srcid` says where the start lies.
        self.outlets[port].tag(offset, DECISION_TAG, value, pmt.from_long(after_start))

    def _give(self, output_items: list[Any]) -> int:
        count = min(self._released - self._written, len(output_items[0]))
        self._held.take_into(output_items[0][:count])
        if self._trace and count:
            self._trace.take_into(output_items[1][:count], self._written)
        self._written += count
        return count
