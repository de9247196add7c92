"""Decisions and signals as GNU Radio's polymorphic values."""

from __future__ import annotations

import math
from dataclasses import fields
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt

from ..anchor import Anchor
from ..signal import Decision, Signal

if TYPE_CHECKING:
    from ..excerpts import Excerpt

DECISION_TAG = pmt.intern("jed_decision")

_KEYS = {field.name: pmt.intern(field.name) for field in fields(Decision)}
RX_RATE, RX_FREQ, RX_TIME, RX_EOB = map(pmt.intern, ("rx_rate", "rx_freq", "rx_time", "rx_eob"))
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# A radio without a reference counts from when it was switched on, which is not UTC.
EARLIEST_UTC_S, LATEST_UTC_S = 946_684_800, 1 << 35

_MEASURED = ("center", "bandwidth", "snr_db", "symbol_rate", "frequency")


def to_pmt(decision: Decision) -> Any:
    """A dict of the fields, with nil for None and the probabilities as a float vector."""
    value = _shared_fields(
        decision.label,
        decision.family,
        decision.reason,
        *[getattr(decision, name) for name in _MEASURED],
    )
    probabilities = list(decision.probabilities.values())
    for name, item in (
        ("probabilities", pmt.init_f32vector(len(probabilities), probabilities)),
        ("time", time_to_pmt(decision.time) if decision.time else pmt.PMT_NIL),
        ("confidence", pmt.from_double(decision.confidence)),
        ("count", pmt.from_long(decision.count)),
        ("start", pmt.from_long(decision.start)),
    ):
        # The key is new, so the search that dict_add makes is not needed.
        value = pmt.dcons(pmt.cons(_KEYS[name], item), value)
    return value


def signal_to_pmt(signal: Signal) -> Any:
    """A dict of the fields, as for a decision."""
    value = pmt.to_pmt(vars(signal) | {"time": None})
    return pmt.dict_add(value, _KEYS["time"], time_to_pmt(signal.time)) if signal.time else value


def pdu_of(excerpt: Excerpt, values: np.ndarray, **more: Any) -> Any:
    """A PDU of samples or bits, with the signal's fields and the piece's place as its metadata."""
    own = {"piece": excerpt.number, "last": excerpt.is_last, "first_sample": excerpt.first}
    metadata = signal_to_pmt(excerpt.signal)
    for name, value in (own | more).items():
        metadata = pmt.dict_add(metadata, pmt.intern(name), pmt.to_pmt(value))
    vector = pmt.init_u8vector if values.dtype == np.uint8 else pmt.init_c32vector
    return pmt.cons(metadata, vector(len(values), values.tolist()))


def time_to_pmt(time: datetime) -> Any:
    """As `rx_time` has it: whole seconds since 1970, and their fraction."""
    seconds = max(0, (time - EPOCH) // timedelta(seconds=1))
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(time.microsecond / 1e6))


def anchor_after(tags: dict[str, Any], start: int, before: Anchor) -> Anchor:
    """What a source's tags on sample `start` say. Without a time, a gap's length is lost."""
    frequency, rate = (_number(tags.get(key)) for key in ("rx_freq", "rx_rate"))
    stamp, time = tags.get("rx_time"), None
    if stamp is not None and pmt.is_tuple(stamp) and pmt.length(stamp) == 2:
        seconds, fraction = (_number(pmt.tuple_ref(stamp, at)) or 0 for at in (0, 1))
        if EARLIEST_UTC_S < seconds + fraction < LATEST_UTC_S:
            time = EPOCH + timedelta(seconds=seconds) + timedelta(seconds=fraction)
    return Anchor(
        start,
        time,
        before.frequency if frequency is None else frequency,
        rate or before.sample_rate,
    )


def _number(value: Any) -> float | None:
    number = None if value is None or pmt.is_tuple(value) else pmt.to_python(value)
    return float(number) if isinstance(number, int | float) and math.isfinite(number) else None


# Every call into pmt is slow, and these fields seldom change. A pmt dict is never altered in place.
@lru_cache(maxsize=256)
def _shared_fields(label: str, family: str | None, reason: str, *measured: float | None) -> Any:
    value = pmt.make_dict()
    for name, number in zip(_MEASURED, measured, strict=True):
        item = pmt.PMT_NIL if number is None else pmt.from_double(number)
        value = pmt.dict_add(value, _KEYS[name], item)
    value = pmt.dict_add(value, _KEYS["family"], pmt.intern(family) if family else pmt.PMT_NIL)
    value = pmt.dict_add(value, _KEYS["reason"], pmt.intern(reason))
    return pmt.dict_add(value, _KEYS["label"], pmt.intern(label))
