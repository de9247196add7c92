"""The one record of a result. Tables, JSON, messages and SigMF annotations all derive from it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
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


def to_json(fields: dict[str, Any]) -> str:
    """One line, with times as ISO 8601."""
    return json.dumps(fields, default=iso_time)


def iso_time(time: datetime, precision: str = "microseconds") -> str:
    return time.isoformat(timespec=precision).replace("+00:00", "Z")
