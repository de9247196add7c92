"""Sweeping a span that is wider than the radio's rate, with just enough time on each step."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..anchor import Anchor
from ..errors import SettingError
from ..excerpts import Excerpt, excerpt_of
from ..metadata import UNKNOWN
from ..pipeline import NAMED_AREA, Scanner
from ..signal import Signal, distance
from .events import Event

if TYPE_CHECKING:
    from .radio import Piece

# In sample rates. Each step's DC spike and edges lie in the clear part of its neighbours.
STEP, EDGE, DC_GUARD, BEST_OFFSET = 0.35, 0.42, 0.01, 0.2
MOST_STEPS, LONGEST_DWELL = 100_000, 1 << 25  # the second in samples
FIRST_LOOK, GROWTH = 1 << 16, 3
MISSES = 2  # visits in a row, after which a signal has ended

Span = tuple[float, float]


def steps_of(spans: Sequence[Span], rate: float) -> list[float]:
    """Where to tune. A single frequency stands for a little on each side of it."""
    steps: list[float] = []
    for low, high in _merged(spans, rate):
        half = max((high - low) / 2 - BEST_OFFSET * rate, BEST_OFFSET * rate / 2)
        count = math.ceil(2 * half / (STEP * rate)) + 1
        if len(steps) + count > MOST_STEPS:
            raise SettingError(f"at this rate, the sweep has more than {MOST_STEPS} steps")
        steps += ((low + high) / 2 + np.linspace(-half, half, count)).round().tolist()
    return steps


def _merged(spans: Sequence[Span], rate: float) -> list[Span]:
    merged: list[Span] = []
    for low, high in sorted(spans):
        low, high = (low, high) if low < high else (low - 0.3 * rate, low + 0.3 * rate)
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], high)
        else:
            merged.append((low, high))
    return merged


@dataclass
class _OnAir:
    signal: Signal
    misses: int = 0


class Sweep:
    """A signal that is there at the end of one visit and at the start of the next is one signal.

    `dwell` is the least and the most time on a step. `retune` must drop the samples that are
    from before the radio has settled. `keep` may give a signal's samples somewhere to go.
    """

    def __init__(
        self,
        scanner: Scanner,
        spans: Sequence[Span],
        dwell: Span,
        retune: Callable[[float], object],
        keep: Callable[[Signal, Callable[[int], Excerpt]], object] = lambda *_: None,
    ) -> None:
        self._scanner, self._rate, self._retune, self._keep = (
            scanner,
            scanner.sample_rate,
            retune,
            keep,
        )
        self._spans, self.steps = _merged(spans, self._rate), steps_of(spans, self._rate)
        least, self._most = (max(round(each * self._rate), 1) for each in dwell)
        if self._most > LONGEST_DWELL:
            raise SettingError(
                f"at this rate, a dwell may be up to {LONGEST_DWELL / self._rate:.3g} s"
            )
        self._least = self._due = min(max(least, min(FIRST_LOOK, int(self._rate / 4))), self._most)
        self._at, self._pieces, self._on_air = 0, list["Piece"](), list[_OnAir]()
        self.classified = self.sweeps = 0

    def push(self, piece: Piece) -> list[Event]:
        self._pieces.append(piece)
        if sum(len(each.samples) for each in self._pieces) < self._due:
            return []
        samples = np.concatenate([each.samples for each in self._pieces])[: self._most]
        every, seen = (
            self._scan(samples),
            range(self._pieces[0].start, self._pieces[0].start + len(samples)),
        )
        signals = [each for each in every if self._is_clear(each)]
        if len(samples) < self._most and not all(self._is_settled(s, seen) for s in signals):
            self._due = min(GROWTH * len(samples), self._most)
            return []
        step, self._at = self._at, (self._at + 1) % len(self.steps)
        self._retune(self.steps[self._at])
        self._pieces, self._due = [], self._least
        self.classified, self.sweeps = self.classified + len(samples), self.sweeps + (not self._at)
        events = self._events(signals, seen, step)

        def read(first: int, count: int) -> np.ndarray:
            return samples[first - seen.start :][:count]

        for own in (each.signal for each in events if each.kind == "start"):
            self._keep(own, partial(excerpt_of, own, self._rate, every, read, seen))
        return events

    def finish(self) -> list[Event]:
        ended, self._on_air = self._on_air, []
        return [Event("end", each.signal) for each in ended]

    def _scan(self, samples: np.ndarray) -> list[Signal]:
        scanner, first = self._scanner, self._pieces[0]
        origin, arrived = scanner.position, datetime.fromtimestamp(first.arrived, timezone.utc)
        scanner.anchor = Anchor(origin + len(first.samples), arrived, first.frequency, self._rate)
        found = scanner.push(samples) + scanner.finish()
        return [replace(each, start=each.start - origin + first.start) for each in found]

    def _is_clear(self, signal: Signal) -> bool:
        """Whether it is in a span, and is neither cut by the stream's edge nor its DC spike."""
        offset, half = (
            abs(signal.center or 0) / self._rate,
            (signal.bandwidth or 0) / 2 / self._rate,
        )
        is_whole = offset + half < EDGE or (half > EDGE - STEP / 2 and offset < STEP / 2)
        is_wanted = any(low <= (signal.frequency or 0) <= high for low, high in self._spans)
        return is_wanted and is_whole and (offset > DC_GUARD or half > 2 * DC_GUARD)

    def _earlier(self, signal: Signal, seen: range) -> _OnAir | None:
        nearest = min(self._on_air, key=lambda each: distance(each.signal, signal), default=None)
        is_from_start = signal.start - seen.start < len(seen) / 4
        return (
            nearest if nearest and is_from_start and distance(nearest.signal, signal) < 1 else None
        )

    def _is_settled(self, signal: Signal, seen: range) -> bool:
        """Whether more time on this step would say no more of it."""
        if _has_ended(signal, seen):
            return True
        if earlier := self._earlier(signal, seen):
            return signal.label in (earlier.signal.label, UNKNOWN) or not self._is_named(signal)
        return self._is_named(signal)

    def _is_named(self, signal: Signal) -> bool:
        area = signal.count * (signal.bandwidth or 0) / self._rate
        return signal.label != UNKNOWN and area >= NAMED_AREA

    def _events(self, signals: list[Signal], seen: range, step: int) -> list[Event]:
        events, new = [], []
        for each in self._on_air:
            each.misses += self._best_step(each.signal) == step
        for signal in sorted(signals, key=lambda each: each.start):
            if earlier := self._earlier(signal, seen):
                before = earlier.signal
                is_renamed = self._is_named(signal) and signal.label != before.label
                whole = (
                    replace(signal, start=before.start, time=before.time) if is_renamed else before
                )
                earlier.signal = replace(whole, count=signal.start + signal.count - before.start)
                earlier.misses = MISSES * _has_ended(signal, seen)
                events += [Event("change", earlier.signal)] * is_renamed
            else:
                events.append(Event("start", signal))
                new.append(_OnAir(signal, MISSES * _has_ended(signal, seen)))
        every = self._on_air + new
        self._on_air = [each for each in every if each.misses < MISSES]
        return events + [Event("end", each.signal) for each in every if each.misses >= MISSES]

    def _best_step(self, signal: Signal) -> int:
        best = min(BEST_OFFSET, max(EDGE - 0.1 - (signal.bandwidth or 0) / 2 / self._rate, 0))
        offsets = np.abs(np.subtract(self.steps, signal.frequency or 0)) / self._rate
        return int(np.abs(offsets - best).argmin())


def _has_ended(signal: Signal, seen: range) -> bool:
    return seen.stop - signal.start - signal.count > len(seen) / 4
