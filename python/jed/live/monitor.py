"""From a radio's samples to events: a signal starts, changes or ends."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..anchor import Anchor
from ..bursts import Burst, BurstPooler
from ..consumer import Consumer
from ..decision import Decision
from ..engine import Engine
from ..metadata import UNKNOWN
from ..wideband.signal import Signal

if TYPE_CHECKING:
    from .radio import Piece

CLIPPED_LEVEL, CLIPPING_STEP = 0.98, 7
ANCHOR_S = 60  # a sample clock drifts, so it is set by the computer's this often
PATIENCE = 3  # decisions, before a signal is announced without a name


@dataclass(frozen=True)
class Event:
    kind: Literal["start", "change", "end", "decision"]
    signal: Burst | Decision | Signal


class Listener:
    """Keeps a consumer in step with a radio's gaps, dial and clock, and looks for clipping."""

    def __init__(self, consumer: Consumer[Any], sample_rate: float) -> None:
        self._consumer, self._rate = consumer, sample_rate
        self.classified = self.examined = self.clipped = 0
        """Samples that were classified, and parts that were examined for clipping and had it."""

    def push(self, piece: Piece) -> list[Event]:
        consumer, rate = self._consumer, self._rate
        skipped = piece.start - consumer.position
        is_broken = (
            piece.follows_break or skipped > 0 or piece.frequency != consumer.anchor.frequency
        )
        events = self._break(piece, skipped) if is_broken else []
        if is_broken or piece.start - consumer.anchor.start > ANCHOR_S * rate:
            arrived = datetime.fromtimestamp(piece.arrived, timezone.utc)
            consumer.anchor = Anchor(
                piece.start + len(piece.samples), arrived, piece.frequency, rate
            )
        parts = piece.samples.view(np.float32)[::CLIPPING_STEP]
        self.examined += len(parts)
        self.clipped += int(np.count_nonzero(np.abs(parts) >= CLIPPED_LEVEL))
        return events + self._hear(piece)

    def finish(self) -> list[Event]:
        raise NotImplementedError

    def _break(self, piece: Piece, skipped: int) -> list[Event]:
        raise NotImplementedError

    def _hear(self, piece: Piece) -> list[Event]:
        raise NotImplementedError


class Monitor(Listener):
    """Follows the strongest signal, or the one that the engine is pointed at."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, engine.tuning.sample_rate)
        self._engine = engine
        self._pooler = BurstPooler(engine.naming, bridges_gaps=True)
        self._announced: str | None = None
        self._unnamed = 0

    def _break(self, piece: Piece, skipped: int) -> list[Event]:
        return self._events(self._engine.reset(skipped))

    def _hear(self, piece: Piece) -> list[Event]:
        return self._events(self._engine.push(piece.samples))

    def finish(self) -> list[Event]:
        return self._events(self._engine.finish()) + self._endings(self._pooler.finish())

    def _events(self, decisions: list[Decision]) -> list[Event]:
        events = []
        for decision in decisions:
            self.classified += decision.count
            events += [Event("decision", decision), *self._endings(self._pooler.push(decision))]
            if (burst := self._pooler.so_far()) is None:
                continue
            self._unnamed += burst.label == UNKNOWN
            if burst.label != self._announced and (
                burst.label != UNKNOWN or (not self._announced and self._unnamed >= PATIENCE)
            ):
                events.append(Event("change" if self._announced else "start", burst))
                self._announced = burst.label
        return events

    def _endings(self, bursts: list[Burst]) -> list[Event]:
        events = []
        for burst in bursts:
            events += [Event("start", burst)] * (self._announced is None) + [Event("end", burst)]
            self._announced, self._unnamed = None, 0
        return events
