"""What the scanner reports."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Signal:
    """One signal, whole. `start` and `count` are in input samples.

    `label` is `unknown` when something is there but the model cannot tell what. The fields from
    `center` on are in Hz, dB or UTC, and None when unknown.
    """

    start: int
    count: int
    label: str
    confidence: float
    center: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None
    symbol_rate: float | None = None
    time: datetime | None = None
    frequency: float | None = None
