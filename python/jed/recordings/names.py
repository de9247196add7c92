"""The rate, frequency and time that recording programs put in a file's name."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from pathlib import Path

from ..anchor import Anchor
from ..units import si_number

# Both write floats, to a file whose extension does not say so.
_GQRX = re.compile(r"gqrx_(?P<time>\d{8}_\d{6})_(?P<frequency>\d+)_(?P<rate>\d+)_fc")
_SIGDIGGER = re.compile(
    r"sigdigger_(?:(?P<time>\d{8}_\d{6})z_)?(?P<rate>\d+)_(?P<frequency>\d+)_float32_iq"
)
# SDR# writes 20240131_120000Z, KiwiSDR 20240131T120000Z and SDRangel 2024-01-31T12_00_00_000.
# Any other time may be local.
_UTC = re.compile(r"(?<!\d)(?:\d{8}[_t]\d{6}z|\d{4}-\d\d-\d\dt\d\d_\d\d_\d\d_\d{3}(?!\d))")
_KIWI = re.compile(r"^\d{8}t\d{6}z_(\d+)_")

_NUMBER = r"\d+(?:\.\d+)?"
_FREQUENCY = re.compile(rf"{_NUMBER}(?:[kmg]?hz|m)")
_RATE = re.compile(rf"{_NUMBER}(?:[kmg]?sps|k)")
# Universal Radio Hacker writes 433_92MHz-2_4MSps, and then perhaps a bandwidth.
_URH = re.compile(r"(?:^|-)[\d_]+[kmg]?hz-[\d_]+[kmg]?sps|hz[-_ ]\d+_\d+[kmg]sps")
_URH_BANDWIDTH = re.compile(rf"(hz-{_NUMBER}[kmg]?sps)-{_NUMBER}[kmg]?hz")
_SPLIT_NUMBER = re.compile(r"(?<![a-z\d.,])([1-9]\d{0,2})([_,])(\d+)(?=[kmg](?:hz|sps)?(?![a-z]))")


def format_in_name(name: str) -> str | None:
    return "cf32" if _with_bare_numbers(name.lower()) else None


def read_name(name: str) -> Anchor:
    """What is given twice is left out.

    >>> read_name("g001_433.92M_250k.cu8")
    Anchor(start=0, time=None, frequency=433920000.0, sample_rate=250000.0)
    """
    name = name.lower()
    if match := _with_bare_numbers(name):
        rate = float(match["rate"]) or None
        return Anchor(0, _time(match["time"] or ""), float(match["frequency"]), rate)
    text = _URH_BANDWIDTH.sub(r"\1", _SPLIT_NUMBER.sub(_with_decimal_point, name))
    words = re.split(r"[^a-z\d.]|(?<=[a-z])\.|\.(?!\d)", text)
    frequency, rate = (
        _only([w for w in words if kind.fullmatch(w)]) for kind in (_FREQUENCY, _RATE)
    )
    if match := _KIWI.match(name):
        frequency = frequency or float(match[1])
    match = _UTC.search(name)
    return Anchor(0, _time(match[0]) if match else None, frequency, rate)


def find_beside(path: Path, name: str) -> Path | None:
    """The file of this name beside `path`, in any letter case."""
    if (exact := path.with_name(name)).is_file():
        return exact
    same = (other for other in path.parent.iterdir() if other.name.lower() == name.lower())
    return next(filter(Path.is_file, same), None)


def _with_bare_numbers(name: str) -> re.Match[str] | None:
    return _GQRX.search(name) or _SIGDIGGER.search(name)


def _with_decimal_point(match: re.Match[str]) -> str:
    """Join 433_92MHz and 2_048MSps, but not the serial number and frequency of take_2_433MHz."""
    whole, mark, fraction = match.groups()
    has_unit = match.string.startswith(("hz", "sps"), match.end() + 1)
    is_no_serial = fraction[0] == "0" or (has_unit and len(whole) == 3 and len(fraction) < 3)
    is_decimal = mark == "," or is_no_serial or _URH.search(match.string)
    return f"{whole}.{fraction}" if is_decimal else match[0]


def _only(words: list[str]) -> float | None:
    return si_number(words[0]) or None if len(words) == 1 else None


def _time(text: str) -> datetime | None:
    digits = re.sub(r"\D", "", text).ljust(17, "0")
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S%f").replace(tzinfo=timezone.utc)
    except ValueError:
        return None
