"""Finding the bursts in a recording that has no annotations."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator

from ..metadata import NOISE
from ..modulations import CARRIER
from ..pipeline import Scanner
from ..recordings import Recording
from ..recordings.recording import Annotation
from ..signal import Signal, distance

WEAKER_DB = 10


def find_bursts(recording: Recording, label: str) -> list[Annotation]:
    """The strongest signal, and others like it on its channel. The rest are taken for strangers."""
    if label.lower() == NOISE:
        return [Annotation(0, recording.length, label)]
    signals, rate = list(_scan(recording)), recording.sample_rate or 1.0
    if not signals:
        warnings.warn(f"leaving out {recording.path}, in which no signal was found", stacklevel=2)
        return []
    # A bare carrier is more likely to be the receiver's own.
    strongest = max(signals, key=lambda each: (each.label != CARRIER, _power_db(each)))
    return [
        Annotation(
            each.start, each.count, label, each.center / rate, each.bandwidth / rate, each.snr_db
        )
        for each in signals
        if each.center is not None
        and each.bandwidth
        and each.label == strongest.label
        and distance(each, strongest) < 1
        and _power_db(each) > _power_db(strongest) - WEAKER_DB
    ]


def _scan(recording: Recording) -> Iterator[Signal]:
    scanner = Scanner(recording.sample_rate or 1.0)
    for _, chunk in recording.chunks():
        yield from scanner.push(chunk)
    yield from scanner.finish()


def _power_db(signal: Signal) -> float:
    return (signal.snr_db or 0) + 10 * math.log10(signal.bandwidth or 1)
