"""Reading SigMF annotations."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import RecordingError, SettingError, check_range
from .captures import COUNT, START, Captures, Fields, count_in
from .recording import Annotation

LOWER_EDGE, UPPER_EDGE = "core:freq_lower_edge", "core:freq_upper_edge"
NARROWEST = 1e-5  # cycles a sample


def read_annotations(path: Path, meta: Fields, captures: Captures, length: int) -> list[Annotation]:
    """Those with a label, cut to what was recorded."""
    found, outside = [], []
    for number, fields in enumerate(annotations_in(path, meta), 1):
        with reading_annotation(path, number):
            if not (label := str(fields.get("core:label") or "").strip()):
                continue
            start, end = span_of(fields, captures, length)
            start, end = max(start, 0), min(end, length)
            band = _recorded_part(band_of(fields, captures))
        if start < end and band:
            found.append(Annotation(start, end - start, label, *band, fields.get("jed:snr_db")))
        else:
            outside.append(number)
    if outside:
        others = f" and {len(outside) - 1} more" * (len(outside) > 1)
        warnings.warn(
            f"{path}: leaving out annotation {outside[0]}{others}, outside what was recorded",
            stacklevel=2,
        )
    return found


def annotations_in(path: Path, meta: Fields) -> list[Fields]:
    found = meta.get("annotations") or []
    if not (isinstance(found, list) and all(isinstance(each, dict) for each in found)):
        raise RecordingError(f"{path} is not valid SigMF: annotations must be a list of objects")
    return found


@contextmanager
def reading_annotation(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise RecordingError(f"{path}, annotation {number}: {error}") from None


def span_of(fields: Fields, captures: Captures, length: int) -> tuple[int, int]:
    """Its first sample and its end. With no count, it runs to the end of its capture."""
    start = count_in(fields, START) - captures.offset
    if count := count_in(fields, COUNT):
        return start, start + count
    return start, captures.end_of_capture(max(start, 0)) or length


def band_of(fields: Fields, captures: Captures) -> tuple[float, float] | None:
    """Its lower and upper edge, in cycles a sample, if it has them."""
    rate = captures.sample_rate
    if rate is None or fields.get(LOWER_EDGE) is None or fields.get(UPPER_EDGE) is None:
        return None
    for key in (LOWER_EDGE, UPPER_EDGE):
        check_range(key, fields[key], -1e16, 1e16)
    low, high = sorted([fields[LOWER_EDGE], fields[UPPER_EDGE]])
    middle = captures.frequency_at(count_in(fields, START) - captures.offset) or 0
    # Edges should be at RF, but are often written from the middle of the stream.
    center = (low + high) / 2
    if abs(center - middle) > rate / 2 and abs(center) < abs(center - middle):
        middle = middle if low < middle < high else 0
    return (low - middle) / rate, (high - middle) / rate


def _recorded_part(band: tuple[float, float] | None) -> tuple[float | None, float | None] | None:
    """The centre and width of a band, or None if it lies outside the stream."""
    if band is None or band[0] == band[1]:
        return None, None
    low, high = band
    # A signal whose centre is inside may wrap round the stream's edge, and is kept whole.
    if abs(low + high) > 1 or high - low > 1:
        low, high = max(low, -0.5), min(high, 0.5)
    return ((low + high) / 2, max(high - low, NARROWEST)) if low < high else None
