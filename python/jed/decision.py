"""What the classifier reports."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Reason = Literal["rule", "limit", "reset", "end"]


@dataclass(frozen=True)
class Decision:
    """The outcome of one observation.

    `start` and `count` are in input samples. `label` is `unknown` when the model cannot tell.
    `reason` says what ended the observation: its `rule`, the rule's `limit`, a `reset`, or the
    `end` of the input or of a burst. The fields from `center` on are in Hz, dB or UTC, and None
    when unknown.
    """

    start: int
    count: int
    label: str
    confidence: float
    probabilities: dict[str, float] = field(repr=False)
    reason: Reason
    center: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None
    symbol_rate: float | None = None
    time: datetime | None = None
    frequency: float | None = None


def to_json(fields: dict[str, Any]) -> str:
    """One line, with times as ISO 8601."""
    return json.dumps(fields, default=iso_time)


def iso_time(time: datetime, precision: str = "microseconds") -> str:
    return time.isoformat(timespec=precision).replace("+00:00", "Z")
