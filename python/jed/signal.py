"""The one record of a result. Tables, JSON, messages and SigMF annotations all derive from it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

Reason = Literal["rule", "limit", "held", "reset", "end"]


# The fields that have no default come first, so each has a base of its own.
@dataclass(frozen=True)
class _Labelled:
    start: int
    count: int
    label: str
    confidence: float


@dataclass(frozen=True)
class _Weighed(_Labelled):
    probabilities: dict[str, float] = field(repr=False)


@dataclass(frozen=True)
class _Ended(_Weighed):
    reason: Reason


@dataclass(frozen=True)
class Signal(_Labelled):
    """One transmission. `start` and `count` are in input samples.

    `label` is `unknown` when something is there but the model cannot tell what. The fields from
    `center` to `frequency` are in Hz, dB or UTC, and None when unknown.
    """

    center: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None
    symbol_rate: float | None = None
    time: datetime | None = None
    frequency: float | None = None
    family: str | None = None
    """Such as `QAM`. It is given whenever it is sure, even if `label` is `unknown`."""


@dataclass(frozen=True)
class Burst(Signal, _Weighed):
    """A signal with the `probabilities` of every label, as fused from its decisions."""


@dataclass(frozen=True)
class Decision(Burst, _Ended):
    """The outcome of one observation.

    `reason` says what ended it: its `rule`, the rule's `limit`, a `reset`, or the `end` of the
    input or of a burst. If it is `held`, the signal was watched, and not classified again.
    """


def plain(signal: Signal) -> Signal:
    """Without what a Burst or a Decision adds."""
    return Signal(**{each.name: getattr(signal, each.name) for each in fields(Signal)})


def distance(one: Signal, other: Signal) -> float:
    """Between their centres. Under 1, their bands overlap."""
    here, there = (
        each.center if each.frequency is None else each.frequency for each in (one, other)
    )
    reach = ((one.bandwidth or math.inf) + (other.bandwidth or math.inf)) / 2
    return abs((here or 0) - (there or 0)) / reach


def continued(earlier: Iterable[Signal], signal: Signal) -> Signal | None:
    """The one of some signals so far that this is a later view of, if any."""
    # Its start may move back, to a carrier that came on before it.
    in_time = (each for each in earlier if signal.start <= each.start < signal.start + signal.count)
    best = min(in_time, key=lambda each: distance(each, signal), default=None)
    return best if best is not None and distance(best, signal) < 1 else None


def to_json(values: dict[str, Any]) -> str:
    """One line, with times as ISO 8601."""
    return json.dumps(values, default=iso_time)


def iso_time(time: datetime, precision: str = "microseconds") -> str:
    return time.isoformat(timespec=precision).replace("+00:00", "Z")
