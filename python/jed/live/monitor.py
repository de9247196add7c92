"""From a radio's samples to events: a signal starts, changes or ends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from ..anchor import Anchor
from ..classification.fusion import BurstPooler
from ..consumer import Consumer, Wrapper
from ..engine import Engine
from ..metadata import UNKNOWN
from ..signal import Decision, Signal
from .events import Event

if TYPE_CHECKING:
    from .radio import Piece

ANCHOR_S = 60  # a sample clock drifts, so it is set by the computer's this often
PATIENCE = 3  # decisions, before a signal is announced without a label
RETURN_S, RETURN_SAMPLES = 3, 3 << 20  # within which the scanner finds a signal again after a gap

OnStart = Callable[[Signal, bool], object]


class Monitor:
    """Keeps an engine or a scanner in step with a radio's gaps, dial and clock.

    `make` is given what a scanner takes as `on_start`. A signal that is there on both sides of a
    gap is one signal.
    """

    def __init__(self, make: Callable[[OnStart], Consumer[Any]], sample_rate: float) -> None:
        self._consumer, self._rate = make(self._started), sample_rate
        self.classified = 0
        """The number of samples that were."""
        inner = self._consumer.inner if isinstance(self._consumer, Wrapper) else self._consumer
        engine = inner if isinstance(inner, Engine) else None
        self._pooler = engine and BurstPooler(engine.naming, sample_rate)
        self._announced: Signal | None = None
        self._unlabelled = self._resumed_at = 0
        self._events: list[Event] = []
        self._cut_off: list[Signal] = []
        self._continued: list[Signal] = []

    def push(self, piece: Piece) -> list[Event]:
        consumer, rate = self._consumer, self._rate
        skipped = piece.start - consumer.position
        is_retuned = piece.frequency != consumer.anchor.frequency
        if is_broken := piece.follows_break or skipped > 0 or is_retuned:
            position = consumer.position
            self._take(consumer.reset(skipped), None if is_retuned else position)
            self._give_up(self._cut_off * is_retuned)
            self._resumed_at = piece.start
        if is_broken or piece.start - consumer.anchor.start > ANCHOR_S * rate:
            arrived = datetime.fromtimestamp(piece.arrived, timezone.utc)
            consumer.anchor = Anchor(
                piece.start + len(piece.samples), arrived, piece.frequency, rate
            )
        self._take(consumer.push(piece.samples))
        self.classified += 0 if self._pooler else len(piece.samples)
        if consumer.position - self._resumed_at > min(RETURN_S * rate, RETURN_SAMPLES):
            self._give_up(self._cut_off)
        return self._taken()

    def finish(self) -> list[Event]:
        self._take(self._consumer.finish())
        if self._pooler:
            self._end_bursts(list(self._pooler.finish()), None)
        self._give_up(self._cut_off)
        return self._taken()

    def _take(self, results: list[Any], gap_at: int | None = None) -> None:
        """An engine's decisions, or a scanner's signals, of which some may end at a gap."""
        for each in results:
            if self._pooler:
                self._pool(each, self._pooler)
            elif each.start + each.count == gap_at:
                self._cut_off.append(self._whole(each))
            else:
                self._events.append(Event("end", self._whole(each)))
        # What has not come back by the next gap has ended, unless there was no time to see it.
        if gap_at is not None and gap_at - self._resumed_at > min(self._rate, RETURN_SAMPLES / 3):
            self._give_up([each for each in self._cut_off if each.start + each.count < gap_at])

    def _pool(self, decision: Decision, pooler: BurstPooler) -> None:
        self.classified += decision.count
        self._events.append(Event("decision", decision))
        ended, burst = list(pooler.push(decision)), pooler.so_far()
        self._end_bursts(ended, burst)
        if burst is None:
            return
        self._unlabelled += burst.label == UNKNOWN
        before = self._announced and self._announced.label
        is_news = burst.label != UNKNOWN or (not before and self._unlabelled >= PATIENCE)
        if is_news and burst.label != before:
            self._events.append(Event("change" if before else "start", burst))
        if before or is_news:
            self._announced = burst if is_news else replace(burst, label=before or UNKNOWN)

    def _end_bursts(self, ended: list[Any], going_on: Signal | None) -> None:
        """One that was announced gets its end, even if it then turned out to be only a spur."""
        announced = self._announced
        if announced and all(each.start != announced.start for each in [*ended, going_on] if each):
            ended = [announced, *ended]
        for each in ended:
            is_announced = announced and each.start == announced.start
            self._events += [Event("start", each)] * (not is_announced) + [Event("end", each)]
            self._announced, self._unlabelled = None, 0

    def _started(self, signal: Signal, is_renamed: bool) -> None:
        if not is_renamed and (before := self._remove_earlier(self._cut_off, signal)):
            self._continued.append(before)
        else:
            self._events.append(Event("change" if is_renamed else "start", signal))

    def _whole(self, signal: Signal) -> Signal:
        if (before := self._remove_earlier(self._continued, signal)) is None:
            return signal
        surer = max(before, signal, key=lambda each: each.confidence * each.count)
        count = signal.start + signal.count - before.start
        return replace(surer, start=before.start, time=before.time, count=count)

    def _remove_earlier(self, earlier: list[Signal], signal: Signal) -> Signal | None:
        """The one of `earlier` that `signal` takes up after the last gap."""
        for each in earlier if signal.start == self._resumed_at else []:
            apart = abs((each.center or 0) - (signal.center or 0))
            if apart < 0.5 * min(each.bandwidth or 0, signal.bandwidth or 0):
                earlier.remove(each)
                return each
        return None

    def _give_up(self, signals: list[Signal]) -> None:
        self._events += [Event("end", each) for each in signals]
        self._cut_off = [each for each in self._cut_off if each not in signals]

    def _taken(self) -> list[Event]:
        events, self._events = self._events, []
        return events
