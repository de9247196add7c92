"""Decisions as GNU Radio's polymorphic values."""

from __future__ import annotations

from dataclasses import fields
from functools import lru_cache
from typing import Any

import pmt

from ..decision import Decision

DECISION_TAG = pmt.intern("jed_decision")

_KEYS = {field.name: pmt.intern(field.name) for field in fields(Decision)}
_MEASURED = ("center", "bandwidth", "snr_db", "symbol_rate", "frequency")


def to_pmt(decision: Decision) -> Any:
    """A dict of the fields, with nil for None and the probabilities as a float vector."""
    value = _shared_fields(
        decision.label, decision.reason, *[getattr(decision, name) for name in _MEASURED]
    )
    probabilities = list(decision.probabilities.values())
    for name, item in (
        ("probabilities", pmt.init_f32vector(len(probabilities), probabilities)),
        ("confidence", pmt.from_double(decision.confidence)),
        ("count", pmt.from_long(decision.count)),
        ("start", pmt.from_long(decision.start)),
    ):
        # The key is new, so the search that dict_add makes is not needed.
        value = pmt.dcons(pmt.cons(_KEYS[name], item), value)
    return value


# Every call into pmt is slow, and these fields seldom change. A pmt dict is never altered in place.
@lru_cache(maxsize=256)
def _shared_fields(label: str, reason: str, *measured: float | None) -> Any:
    value = pmt.dict_add(pmt.make_dict(), _KEYS["time"], pmt.PMT_NIL)
    for name, number in zip(_MEASURED, measured, strict=True):
        item = pmt.PMT_NIL if number is None else pmt.from_double(number)
        value = pmt.dict_add(value, _KEYS[name], item)
    value = pmt.dict_add(value, _KEYS["reason"], pmt.intern(reason))
    return pmt.dict_add(value, _KEYS["label"], pmt.intern(label))
