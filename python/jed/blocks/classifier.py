"""The classifier block: the engine between GNU Radio's buffers, tags and messages."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..anchor import Anchor
from ..decision import Decision
from ..engine import Engine
from ..model import DEFAULT_MODEL, Model, Samples, load_model
from ..rules import Rule
from .base import WORK_CALLED_PRODUCE, Block
from .cuts import RESET_TAGS, at_given_rate, cuts_in
from .messages import DECISION_TAG, anchor_after, to_pmt
from .queues import ProbabilityTrace, SampleQueue

DECISIONS_PORT, RESET_PORT = pmt.intern("decisions"), pmt.intern("reset")

# Without input for this long, held samples are let go.
LAST_SAMPLE_WAIT_S = 0.01
OBSERVATION_WAIT_S = 1.0


class classifier(Block):
    """Passes complex samples and their tags through, and says what the signal is.

    Each decision is the tag `jed_decision` on the last sample of its observation, and a message
    on the port `decisions`. An observation is cut short by the tags `rx_freq`, `rx_rate` and
    `rx_time`, by `burst_tag`, by any message on the port `reset`, and after a sample tagged
    `rx_eob`.

    Args:
        model, rule, sample_rate, center, bandwidth, symbol_rate, labels: as for `classify`.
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
        if baseband:
            self.set_tag_propagation_policy(gr.TPP_DONT)  # input tags have no place on the baseband
        self.labels = loaded.labels
        self._settings: dict[str, Any] = {
            "model": loaded,
            "rule": rule,
            "sample_rate": sample_rate,
            "center": center,
            "bandwidth": bandwidth,
            "symbol_rate": symbol_rate,
            "labels": labels,
            "holdoff": holdoff,
            "once": once_per_burst,
        }
        self._reset_keys = {*RESET_TAGS, burst_tag}
        self._tag_start, self._on_decision = tag_start, on_decision
        self._traces = probabilities
        self._lock = threading.Lock()
        self._reset_asked: str | None = None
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
            changed = {**self._settings, **settings, "model": self._settings["model"]}
            Engine(**changed)  # so that a bad setting is refused here and not in the flowgraph
            self._settings, self._reset_asked = changed, self._reset_asked or "update"

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._written < self._engine.position or self._baseband else 1]

    def step(self, input_items: list[Samples], output_items: list[Any]) -> int:
        # Input waits while an output is backed up, so what is held stays bounded.
        room = len(output_items[0]) - max(self._released - self._written, len(self._baseband))
        if room > 0 and len(input_items[0]):
            self._take(input_items[0][:room])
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
        self._released = self._written = 0

    def _new_engine(self, first_sample: int) -> Engine:
        on_frames = self._trace.put if self._trace else None
        keep_tuned = self._baseband_port is not None
        return Engine(
            **self._settings, first_sample=first_sample, keep_tuned=keep_tuned, on_frames=on_frames
        )

    def _take(self, samples: Samples) -> None:
        with self._lock:
            asked, self._reset_asked = self._reset_asked, None
        if asked:
            self._close(is_reset=True)
            self._engine = self._new_engine(self._engine.position)
            # A message may stand for a retune that made no tag.
            self._set_anchor(
                replace(self._anchor, frequency=None) if asked == "message" else self._anchor
            )
        tags = self.get_tags_in_window(0, 0, len(samples))
        if self._baseband_port is not None:
            self._pass_on(tags)
        engine, first = self._engine, self._engine.position
        ended = False
        for (at, is_reset), said in cuts_in(tags, self.nitems_read(0), self._reset_keys):
            self._report(engine.push(samples[engine.position - first : at]))
            self._close(is_reset)
            if said.keys() & RESET_TAGS:
                self._set_anchor(anchor_after(said, first + at, self._anchor))
            ended = at == len(samples)
        self._report(engine.push(samples[engine.position - first :]))
        self._held.put(samples)
        self.take_input(len(samples))
        # The newest sample stays back, since a reset on the next one would put a tag on it.
        newest = engine.position - (not ended)
        self._released = max(self._released, engine.settled if self._tag_start else newest)

    def _set_anchor(self, anchor: Anchor) -> None:
        self._anchor = anchor
        self._engine.anchor = at_given_rate(anchor, self._settings["sample_rate"])

    def _pass_on(self, tags: list[Any]) -> None:
        shift = self.nitems_written(0) - self._written + self._engine.position - self.nitems_read(0)
        for port in range(self._baseband_port or 0):
            for tag in tags:
                self.add_item_tag(port, tag.offset + shift, tag.key, tag.value, tag.srcid)

    def _wait(self) -> None:
        if not self.has_waited(OBSERVATION_WAIT_S if self._tag_start else LAST_SAMPLE_WAIT_S):
            return
        if self._tag_start:
            self._close(is_reset=False)
        self._released = self._engine.position

    def _close(self, is_reset: bool) -> None:
        self._report(self._engine.reset() if is_reset else self._engine.finish())
        if self._trace:
            self._trace.forget(self._engine.position)

    def _report(self, decisions: list[Decision]) -> None:
        if not decisions:
            return
        # Each lookup on a Python block is a slow detour through its gateway.
        written, add_tag, publish = self.nitems_written(0), self.add_item_tag, self.message_port_pub
        for decision in decisions:
            value = to_pmt(decision)
            at = decision.start if self._tag_start else decision.start + decision.count - 1
            add_tag(0, written + max(0, at - self._written), DECISION_TAG, value)
            publish(DECISIONS_PORT, value)
            if self._on_decision:
                self._on_decision(decision)
        if self._baseband_port is not None and self._engine.tuned is not None:
            for decision, tuned in zip(decisions, self._engine.tuned, strict=True):
                start = self.nitems_written(self._baseband_port) + len(self._baseband)
                if len(tuned):
                    value = to_pmt(replace(decision, start=start, count=len(tuned)))
                    add_tag(self._baseband_port, start, DECISION_TAG, value)
                    self._baseband.put(tuned)
            self._engine.tuned.clear()

    def _give(self, output_items: list[Any]) -> int:
        count = min(self._released - self._written, len(output_items[0]))
        self._held.take_into(output_items[0][:count])
        if self._trace and count:
            self._trace.take_into(output_items[1][:count], self._written)
        self._written += count
        return count
