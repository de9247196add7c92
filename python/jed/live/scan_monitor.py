"""From a radio's samples to events, for every signal in its band."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ..wideband.resolutions import BLOCK_SAMPLES
from ..wideband.scanner import Scanner
from ..wideband.signal import Signal
from .monitor import Event, Listener

if TYPE_CHECKING:
    from .radio import Piece

RETURN_SAMPLES = 3 * BLOCK_SAMPLES  # within which a signal is named again after a gap


class ScanMonitor(Listener):
    """A signal that is there on both sides of a gap is one signal."""

    def __init__(self, make_scanner: Callable[..., Scanner]) -> None:
        self._scanner = make_scanner(on_start=self._started)
        super().__init__(self._scanner, self._scanner.sample_rate)
        self._events: list[Event] = []
        self._cut_off: list[Signal] = []
        self._continued: list[Signal] = []
        self._resumed_at = 0

    def finish(self) -> list[Event]:
        self._end(self._scanner.finish())
        self._give_up()
        return self._taken()

    def _break(self, piece: Piece, skipped: int) -> list[Event]:
        position, is_retuned = (
            self._scanner.position,
            piece.frequency != self._scanner.anchor.frequency,
        )
        signals = [self._whole(each) for each in self._scanner.reset(skipped)]
        # Between two gaps that are close together, there was no time to hear anything again.
        if is_retuned or position - self._resumed_at > BLOCK_SAMPLES:
            self._give_up()
        for each in signals:
            if each.start + each.count == position and not is_retuned:
                self._cut_off.append(each)
            else:
                self._events.append(Event("end", each))
        self._resumed_at = piece.start
        return self._taken()

    def _hear(self, piece: Piece) -> list[Event]:
        self._end(self._scanner.push(piece.samples))
        self.classified += len(piece.samples)
        if self._scanner.position - self._resumed_at > RETURN_SAMPLES:
            self._give_up()
        return self._taken()

    def _started(self, signal: Signal, is_renamed: bool) -> None:
        before = None if is_renamed else self._take(self._cut_off, signal)
        if before:
            self._continued.append(before)
        else:
            self._events.append(Event("change" if is_renamed else "start", signal))

    def _end(self, signals: list[Signal]) -> None:
        self._events += [Event("end", self._whole(each)) for each in signals]

    def _whole(self, signal: Signal) -> Signal:
        before = self._take(self._continued, signal)
        if before is None:
            return signal
        surer = max(before, signal, key=lambda each: each.confidence * each.count)
        return replace(
            surer,
            start=before.start,
            time=before.time,
            count=signal.start + signal.count - before.start,
        )

    def _take(self, earlier: list[Signal], signal: Signal) -> Signal | None:
        """Remove and return the one of `earlier` that `signal` takes up after the last gap."""
        for each in earlier if signal.start == self._resumed_at else []:
            apart = abs((each.center or 0) - (signal.center or 0))
            if apart < 0.5 * min(each.bandwidth or 0, signal.bandwidth or 0):
                earlier.remove(each)
                return each
        return None

    def _give_up(self) -> None:
        self._events += [Event("end", each) for each in self._cut_off]
        self._cut_off = []

    def _taken(self) -> list[Event]:
        events, self._events = self._events, []
        return events
