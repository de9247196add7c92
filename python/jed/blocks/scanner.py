"""The scanner block: every signal in a stream, as messages."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pmt

from ..anchor import Anchor
from ..cutter import Cutting
from ..excerpts import Excerpt
from ..inspection.inspector import Inspector
from ..model import DEFAULT_MODEL, Model, Samples, load_model
from ..pipeline import Scanner
from ..reports.table import Table
from ..rules import Rule
from ..saving import FILE_LIMIT, FOLDER_LIMIT, Saver, Selection
from ..signal import Signal
from .base import Block, updated
from .cuts import RESET_TAGS, at_given_rate, cuts_in
from .messages import anchor_after, pdu_of, signal_to_pmt

SIGNALS_PORT, STARTS_PORT, RESET_PORT = map(pmt.intern, ("signals", "starts", "reset"))
SAMPLES_PORT, BITS_PORT = map(pmt.intern, ("samples", "bits"))
END_WAIT_S = 1.0
LISTED = 14
CHANGEABLE = ("sample_rate", "sensitivity", "model", "rule", "labels", "detector")


class scanner(Block):
    """A sink that finds and names every signal in a complex stream.

    Each signal goes out on the port `starts` as soon as it is named, and whole on `signals` once
    it has ended. Every signal is ended by the tags `rx_freq`, `rx_rate`, `rx_time` and `rx_eob`,
    by any message on the port `reset`, by a second without input, and when the flowgraph stops
    or is locked.

    Args:
        sample_rate, sensitivity, model, rule, labels, detector: as for `scan`.
        samples: send each signal's channelised samples as PDUs, on the port `samples`.
        bits: send each packet's bits as a PDU, on the port `bits`.
        save, only, file_limit, folder_limit: as the options of `gr_jed scan`.
        on_signal: called with each whole Signal, on the block's thread.
    """

    def __init__(
        self,
        sample_rate: float = 1.0,
        *,
        sensitivity: float = 0.0,
        model: str | PathLike[str] | Model = DEFAULT_MODEL,
        rule: Rule | str | None = None,
        labels: Iterable[str] | str | None = None,
        detector: str | PathLike[str] | None = None,
        samples: bool = False,
        bits: bool = False,
        save: str | PathLike[str] | None = None,
        only: Iterable[str] | str | None = None,
        file_limit: float = FILE_LIMIT,
        folder_limit: float = FOLDER_LIMIT,
        on_signal: Callable[[Signal], object] | None = None,
    ) -> None:
        super().__init__("jed_scanner", [np.complex64], [])
        settings = {
            "sample_rate": sample_rate,
            "sensitivity": sensitivity,
            "model": model,
            "rule": rule,
            "detector": detector,
            "may_lag": True,
        }
        self._settings = updated(settings, {"labels": labels}, CHANGEABLE)
        self._on_signal, self._sends_samples, self._sends_bits = on_signal, samples, bits
        self._is_saved = Selection(only, load_model(model).labels)
        self._saver = Saver(Path(save), file_limit, folder_limit) if save else None
        self._asked: deque[str] = deque()
        self._left_unread = 0
        self.begin_stream()
        for port in (SIGNALS_PORT, STARTS_PORT, SAMPLES_PORT, BITS_PORT):
            self.message_port_register_out(port)
        self.message_port_register_in(RESET_PORT)
        self.set_msg_handler(RESET_PORT, self.reset)

    def reset(self, message: Any = None) -> None:
        """End every signal at the next sample, as for a retune that made no tag."""
        self._asked.append("message")

    def update(self, **settings: Any) -> None:
        """Change any setting. Signals that are going on end, and are found again."""
        changed = updated(self._settings, settings, CHANGEABLE)
        Scanner(**changed)  # so that a bad setting is refused here and not in the flowgraph
        self._settings = changed
        self._asked.append("update")

    def listing(self) -> str:
        """A table of the signals that are on the air, and then of the last that ended."""
        rate, lines = self._settings["sample_rate"], list[str]()
        table = Table(None if rate == 1 else rate, write=lines.append)
        for each in self._scanner.ongoing:
            table.add(each, "on the air")
        for each in list(self._ended)[: max(0, LISTED - table.rows)]:
            table.add(each)
        return "\n".join(lines) or "No signal yet"

    def begin_stream(self) -> None:
        self._anchor, self._ended = Anchor(), deque[Signal](maxlen=LISTED)
        self._reported_to = 0
        self._make_scanner(0)

    def step(self, input_items: list[Samples], output_items: list[Any]) -> int:
        # The newest sample is left unread, so that there is a call once the input has ended. By
        # the time of stop(), the blocks that listen to the ports have been told to finish.
        samples = input_items[0]
        if len(samples) > self._left_unread:
            self.read_input(samples, self._left_unread, 1)
            self._left_unread = 1
        elif self.has_waited(END_WAIT_S):
            self.report_pending()
        if self._reported_to == self._scanner.position:
            self._consume_newest()
        return 0

    def stop(self) -> bool:
        self._consume_newest()
        super().stop()
        # The block may outlive its flowgraph, and a new scanner has no threads and little memory.
        self._guarded(self._start_afresh, "stop")
        if self._saver:
            self._saver.flush()
        return True

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        while self._asked:
            self._start_afresh(self._asked.popleft())
        scanner, start = self._scanner, self._scanner.position
        for (at, _), said in cuts_in(tags, first):
            self._report(scanner.push(samples[scanner.position - start : at]))
            self.report_pending()
            if said.keys() & RESET_TAGS:
                self._set_anchor(anchor_after(said, start + at, self._anchor))
        self._report(scanner.push(samples[scanner.position - start :]))

    def report_pending(self) -> None:
        self._report(self._scanner.finish())
        self._reported_to = self._scanner.position

    def _consume_newest(self) -> None:
        self.consume(0, self._left_unread)
        self._left_unread = 0

    def _start_afresh(self, cause: str) -> None:
        self.report_pending()
        self._make_scanner(self._scanner.position)
        self._set_anchor(
            replace(self._anchor, frequency=None) if cause == "message" else self._anchor
        )

    def _make_scanner(self, first_sample: int) -> None:
        settings = self._settings
        scanner = Scanner(**settings, first_sample=first_sample, on_start=self._announce)
        self._inspector = Inspector(settings["model"], settings["rule"])
        is_cut = self._sends_samples or self._sends_bits or self._saver
        self._scanner = Cutting(scanner, settings["sample_rate"], self._send) if is_cut else scanner

    def _send(self, excerpt: Excerpt) -> None:
        if self._saver and (excerpt.number or self._is_saved(excerpt.signal)):
            self._saver.save(excerpt)
        if self._sends_samples:
            shift = excerpt.shift * excerpt.stream_rate
            pdu = pdu_of(excerpt, excerpt.samples, sample_rate=excerpt.rate, shift=shift)
            self.message_port_pub(SAMPLES_PORT, pdu)
        if self._sends_bits:
            found = self._inspector(excerpt)
            for packet in found.packets:
                own = {"first_sample": packet.start, "coding": found.parameters["coding"]}
                self.message_port_pub(BITS_PORT, pdu_of(excerpt, packet.bits, **own))

    def _set_anchor(self, anchor: Anchor) -> None:
        self._anchor = anchor
        self._scanner.anchor = at_given_rate(anchor, self._settings["sample_rate"])

    def _announce(self, signal: Signal, is_renamed: bool) -> None:
        self.message_port_pub(STARTS_PORT, signal_to_pmt(signal))

    def _report(self, signals: list[Signal]) -> None:
        for each in signals:
            self._ended.appendleft(each)
            self.message_port_pub(SIGNALS_PORT, signal_to_pmt(each))
            if self._on_signal:
                self._on_signal(each)
