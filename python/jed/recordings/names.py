"""The rate, frequency and time that recording programs put in a file's name."""

from __future__ import annotations

import re
from datetime import datetime, timezone

from ..anchor import Anchor
from ..units import si_number

_NUMBER = r"\d+(?:\.\d+)?"
_GQRX = re.compile(r"gqrx_(\d{8}_\d{6})_(\d+)_(\d+)_fc")
# SDR# writes 20240131_120000Z and KiwiSDR 20240131T120000Z. Without the Z, a time may be local.
_UTC = re.compile(r"(?<!\d)(\d{8})[_t](\d{6})z")
_KIWI = re.compile(r"^\d{8}t\d{6}z_(\d+)_")
_FREQUENCY = re.compile(rf"{_NUMBER}(?:[kmg]?hz|m)")
_RATE = re.compile(rf"{_NUMBER}(?:[kmg]?sps|k)")


def is_from_gqrx(name: str) -> bool:
    return bool(_GQRX.search(name.lower()))


def read_name(stem: str) -> Anchor:
    """As gqrx, SDR#, KiwiSDR and rtl_433 write them. What is given twice is left out.

    >>> read_name("g001_433.92M_250k")
    Anchor(start=0, time=None, frequency=433920000.0, sample_rate=250000.0)
    """
    stem = stem.lower()
    if match := _GQRX.search(stem):
        return Anchor(0, _time(match[1].replace("_", "")), float(match[2]), float(match[3]) or None)
    words = re.split(r"[^a-z0-9.]+", stem)
    frequency, rate = (
        _only([w for w in words if kind.fullmatch(w)]) for kind in (_FREQUENCY, _RATE)
    )
    if match := _KIWI.match(stem):
        frequency = frequency or float(match[1])
    match = _UTC.search(stem)
    return Anchor(0, _time(match[1] + match[2]) if match else None, frequency, rate)


def _only(words: list[str]) -> float | None:
    return si_number(words[0]) or None if len(words) == 1 else None


def _time(digits: str) -> datetime | None:
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc)
    except ValueError:
        return None
