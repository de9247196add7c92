"""Adding a scan's signals to SigMF metadata, so that it agrees with them and has each only once."""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import RecordingError, check_range
from .annotations import (
    LOWER_EDGE,
    UPPER_EDGE,
    annotations_in,
    band_of,
    reading_annotation,
    span_of,
)
from .captures import COUNT, FREQUENCY, RATE, START, Captures, Fields, count_in, reading_metadata
from .recording import Recording
from .sigmf import EXTENSION

if TYPE_CHECKING:
    from ..signal import Signal

GENERATOR = "gr_jed scan"
WIDEST_RATIO = 4  # between two estimates of one signal's bandwidth


class _Box(NamedTuple):
    """In samples, and in cycles a sample."""

    start: int
    end: int
    band: tuple[float, float] | None
    label: object


def merge(
    path: Path, meta: Fields, recording: Recording, signals: list[Signal], is_own: bool
) -> None:
    """Change `meta` in place. If it is the recording's own, it only gains fields."""
    with reading_metadata(path):
        captures = _note_tuning(path, meta, recording, is_own)
        _declare_extension(path, meta["global"])
        annotations, earlier = annotations_in(path, meta), []
        for number, fields in enumerate(annotations, 1):
            with reading_annotation(path, number):
                count_in(fields, START)
                if fields.get("core:generator") == GENERATOR:
                    earlier.append(_box(fields, captures, recording.length))
    ordered = sorted(signals, key=lambda each: each.start)
    found = [annotation_of(each, recording.sample_rate or 1, captures) for each in ordered]
    repeats = _repeats([_box(each, captures, recording.length) for each in found], earlier)
    added = [each for each, is_repeat in zip(found, repeats, strict=True) if not is_repeat]
    meta["annotations"] = sorted(annotations + added, key=lambda each: count_in(each, START))


def _note_tuning(path: Path, meta: Fields, recording: Recording, is_own: bool) -> Captures:
    """Write down the rate and frequency that the scan used, which options may have given."""
    before = Captures(path, meta)
    wanted = [(meta["global"], RATE, before.sample_rate, recording.sample_rate)]
    for start, fields in zip(before.starts, before.fields, strict=True):
        used = recording.anchor_at(start).frequency
        wanted.append((fields, FREQUENCY, before.frequency_at(start), used))
    for fields, key, stated, used in wanted:
        if used is None or used == stated:
            continue
        if is_own and stated is not None:
            warnings.warn(
                f"{path} keeps its own {key}, and the annotations go by that", stacklevel=1
            )
        else:
            fields[key] = used
            meta["captures"] = meta.get("captures") or before.fields
    after = Captures(path, meta)
    if not is_own:
        _move_edges(path, meta, before, after)
    return after


def _move_edges(path: Path, meta: Fields, before: Captures, after: Captures) -> None:
    """Keep each annotation on its signal, when the rate or the frequency has been corrected."""
    for number, fields in enumerate(annotations_in(path, meta), 1):
        with reading_annotation(path, number):
            start = count_in(fields, START) - after.offset
            old, new = ((each.sample_rate, each.frequency_at(start)) for each in (before, after))
            if old != new and (band := band_of(fields, before)):
                fields.update(_edges(band, start, after))


def _declare_extension(path: Path, info: Fields) -> None:
    declared = info.get("core:extensions") or []
    if isinstance(declared, dict) and "name" not in declared:  # as before SigMF 1.0
        declared.setdefault(EXTENSION["name"], "optional")
        return
    declared = [declared] if isinstance(declared, dict) else declared
    if not isinstance(declared, list):
        raise RecordingError(f"{path} is not valid SigMF: core:extensions must be a list")
    if not any(isinstance(each, dict) and each.get("name") == "jed" for each in declared):
        info["core:extensions"] = [*declared, EXTENSION]


def annotation_of(signal: Signal, scan_rate: float, captures: Captures) -> Fields:
    fields = {
        START: signal.start + captures.offset,
        COUNT: signal.count,
        "core:label": signal.label,
        "core:generator": GENERATOR,
        "jed:confidence": signal.confidence,
        "jed:snr_db": signal.snr_db,
    }
    if signal.center is not None and signal.bandwidth:
        center, width = signal.center / scan_rate, signal.bandwidth / scan_rate
        fields |= _edges((center - width / 2, center + width / 2), signal.start, captures)
    if signal.symbol_rate and captures.sample_rate:
        fields["jed:symbol_rate"] = signal.symbol_rate * (captures.sample_rate / scan_rate)
    return {name: value for name, value in fields.items() if value is not None}


def _edges(band: tuple[float, float], start: int, captures: Captures) -> Fields:
    """SigMF's edges are in Hz, so without a rate they go in a field of our own."""
    if captures.sample_rate is None:
        return {"jed:edges": list(band)}
    middle = captures.frequency_at(start) or 0
    low, high = (middle + each * captures.sample_rate for each in band)
    return {LOWER_EDGE: low, UPPER_EDGE: high}


def _box(fields: Fields, captures: Captures, length: int) -> _Box:
    band = band_of(fields, captures)
    if band is None and "jed:edges" in fields:
        low, high = fields["jed:edges"]
        check_range("the width of jed:edges", high - low, 0, 2)
        band = low, high
    return _Box(*span_of(fields, captures, length), band, fields.get("core:label"))


def _repeats(boxes: list[_Box], earlier: list[_Box]) -> Iterator[bool]:
    """For each box, in the order of their starts, whether an earlier one marks the same signal."""
    earlier = sorted(earlier, key=lambda each: each.start)
    starts, passed = [each.start for each in earlier], 0
    ongoing: list[_Box] = []
    for box in boxes:
        begun = bisect_left(starts, box.start)
        ongoing = [each for each in ongoing + earlier[passed:begun] if each.end > box.start]
        passed = begun
        overlapping = ongoing + earlier[begun : bisect_left(starts, box.end)]
        yield any(_is_same_signal(box, each) for each in overlapping)


def _is_same_signal(one: _Box, other: _Box) -> bool:
    """Another scan's estimates differ a little, and it may have seen only a part."""
    if not _overlap_by_half(one[:2], other[:2]):
        return False
    if one.band is None or other.band is None:
        return True
    narrow, wide = sorted(high - low for low, high in (one.band, other.band))
    is_alike = wide <= WIDEST_RATIO * narrow or one.label == other.label
    return is_alike and _overlap_by_half(one.band, other.band)


def _overlap_by_half(one: tuple[float, float], other: tuple[float, float]) -> bool:
    """Half of the shorter."""
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return 2 * shared >= min(one[1] - one[0], other[1] - other[0])
