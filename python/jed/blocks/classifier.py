"""The classifier block: the engine between GNU Radio's buffers, tags and messages."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..decision import Decision
from ..engine import Engine
from ..model import DEFAULT_MODEL, Model, Samples, load_model
from ..rules import Rule
from .messages import DECISION_TAG, to_pmt
from .queues import ProbabilityTrace, SampleQueue

DECISIONS_PORT, RESET_PORT = pmt.intern("decisions"), pmt.intern("reset")
RESET_TAGS = ("rx_freq", "rx_rate", "rx_time")
END_TAG = "rx_eob"
BUFFER_ITEMS = 1 << 17
WORK_DONE = -1

# A Python block is not told that its input has ended, so held samples are let go after a silence.
LAST_SAMPLE_WAIT_S = 0.01
OBSERVATION_WAIT_S = 1.0

# A flowgraph holds no Python reference to its blocks, and crashes if one has been collected.
_in_use: set[classifier] = set()


class classifier(gr.basic_block):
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
        on_decision: Callable[[Decision], object] | None = None,
    ) -> None:
        loaded = load_model(model)
        outputs = [np.complex64, *([(np.float32, len(loaded.labels))] if probabilities else [])]
        super().__init__("jed_classifier", [np.complex64], outputs)
        self.labels = loaded.labels
        self.error: Exception | None = None
        """What stopped the block, if anything did; `run` raises it."""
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
        self._reset_asked = False
        self._begin_stream()

        self.message_port_register_out(DECISIONS_PORT)
        self.message_port_register_in(RESET_PORT)
        self.set_msg_handler(RESET_PORT, self.reset)
        for port in range(len(outputs)):  # the form without a port logs to standard output
            self.set_min_output_buffer(port, BUFFER_ITEMS)
        self._ask_for_a_long_input_buffer()

    def reset(self, message: Any = None) -> None:
        """Start a new observation at the next sample."""
        self._reset_asked = True

    def update(self, **settings: Any) -> None:
        """Change `rule`, `labels`, `holdoff` or the tuning, and start a new observation."""
        with self._lock:
            changed = {**self._settings, **settings, "model": self._settings["model"]}
            Engine(**changed)  # so that a bad setting is refused here and not in the flowgraph
            self._settings, self._reset_asked = changed, True

    def to_basic_block(self) -> Any:
        _in_use.add(self)
        return super().to_basic_block()

    def start(self) -> bool:
        _in_use.add(self)
        self.set_relative_rate(1, 1)
        if self._engine.position and self.nitems_read(0) == self.nitems_written(0) == 0:
            self._begin_stream()  # a flowgraph that is run again counts from zero
        return True

    def stop(self) -> bool:
        self._ask_for_a_long_input_buffer()
        _in_use.discard(self)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._written < self._engine.position else 1]

    def general_work(self, input_items: list[Samples], output_items: list[Any]) -> int:
        try:
            # Input waits while the output is backed up, so what is held stays bounded.
            room = len(output_items[0]) - (self._released - self._written)
            if room > 0 and len(input_items[0]):
                self._take(input_items[0][:room])
            elif self._released == self._written:
                self._wait()
            return self._give(output_items)
        except Exception as error:  # raising here would hang the flowgraph
            self.error = error
            print(f"jed.classifier stopped: {error}", file=sys.stderr)
            return WORK_DONE

    def _ask_for_a_long_input_buffer(self) -> None:
        # Short calls are slow, and GNU Radio sizes the buffer before a block by its decimation.
        # So this block claims to decimate, until the buffers exist and it is started.
        self.set_relative_rate(1, BUFFER_ITEMS // 2)

    def _begin_stream(self) -> None:
        self._trace = ProbabilityTrace(len(self.labels)) if self._traces else None
        self._held = SampleQueue()
        self._engine = self._new_engine(0)
        self._released = self._written = 0
        self._input_at = 0.0

    def _new_engine(self, first_sample: int) -> Engine:
        on_frames = self._trace.put if self._trace else None
        return Engine(**self._settings, first_sample=first_sample, on_frames=on_frames)

    def _take(self, samples: Samples) -> None:
        with self._lock:
            asked, self._reset_asked = self._reset_asked, False
        if asked:
            self._close(is_reset=True)
            self._engine = self._new_engine(self._engine.position)
        engine, first = self._engine, self._engine.position
        ended = False
        for at, is_reset in self._cuts(len(samples)):
            self._report(engine.push(samples[engine.position - first : at]))
            self._close(is_reset)
            ended = at == len(samples)
        self._report(engine.push(samples[engine.position - first :]))
        self._held.put(samples)
        self.consume(0, len(samples))
        self._input_at = time.monotonic()
        # The newest sample stays back, since a reset on the next one would put a tag on it.
        newest = engine.position - (not ended)
        self._released = max(self._released, engine.settled if self._tag_start else newest)

    def _cuts(self, count: int) -> list[tuple[int, bool]]:
        """Where tags end an observation in the next samples, and whether by a reset."""
        first, cuts = self.nitems_read(0), set()
        for tag in self.get_tags_in_window(0, 0, count):
            key = str(tag.key)
            if key in self._reset_keys:
                cuts.add((tag.offset - first, True))
            if key == END_TAG:
                cuts.add((tag.offset - first + 1, False))
        return sorted(cuts)

    def _wait(self) -> None:
        silence = time.monotonic() - self._input_at
        if silence < (OBSERVATION_WAIT_S if self._tag_start else LAST_SAMPLE_WAIT_S):
            time.sleep(min(silence / 2, 0.002))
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

    def _give(self, output_items: list[Any]) -> int:
        count = min(self._released - self._written, len(output_items[0]))
        self._held.take_into(output_items[0][:count])
        if self._trace and count:
            self._trace.take_into(output_items[1][:count], self._written)
        self._written += count
        return count
