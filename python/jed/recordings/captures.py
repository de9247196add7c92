"""What SigMF metadata says of where, when and at what frequency its samples were taken."""

from __future__ import annotations

import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from dateutil.parser import isoparse

from ..anchor import Anchor
from ..errors import RecordingError, check_count, check_range, check_sample_rate

START, COUNT, FREQUENCY = "core:sample_start", "core:sample_count", "core:frequency"
RATE, GLOBAL_INDEX = "core:sample_rate", "core:global_index"
CLOCK_JITTER_S = 1.0  # a capture's time is often the computer's, and not the radio's

Fields = dict[str, Any]


class Captures:
    """`fields` are the capture segments in order, and `starts` count from the dataset's start."""

    def __init__(self, path: Path, meta: Fields) -> None:
        info = meta["global"]
        self.sample_rate: float | None = None
        if info.get(RATE) is not None:
            check_sample_rate(RATE, info[RATE])
            self.sample_rate = float(info[RATE])
        self.offset = _offset(meta)
        """The index that the metadata gives the first sample."""
        self.fields: list[Fields] = sorted(
            meta.get("captures") or [{START: self.offset}], key=lambda each: count_in(each, START)
        )
        self.starts = [max(count_in(each, START) - self.offset, 0) for each in self.fields]
        self.anchors = tuple(({0: Anchor()} | dict(self._anchors(path))).values())

    def frequency_at(self, index: int) -> float | None:
        found = bisect_right(self.anchors, index, key=lambda each: each.start)
        return self.anchors[max(found - 1, 0)].frequency

    def end_of_capture(self, index: int) -> int | None:
        found = bisect_right(self.starts, index)
        return self.starts[found] if found < len(self.starts) else None

    def _anchors(self, path: Path) -> Iterator[tuple[int, Anchor]]:
        """One for each capture that is not shown to continue the one before."""
        frequency, before = None, None
        for start, fields in zip(self.starts, self.fields, strict=True):
            anchor = Anchor(start, **_stated(path, fields), sample_rate=self.sample_rate)
            is_retuned = anchor.frequency not in (None, frequency)
            if before is None or is_retuned or not _continues(*before, anchor, fields):
                frequency = anchor.frequency
                yield start, anchor
            before = anchor, fields


@contextmanager
def reading_metadata(path: Path) -> Iterator[None]:
    """Turn what malformed metadata raises into one line."""
    try:
        yield
    except RecordingError:
        raise
    except KeyError as error:
        raise RecordingError(f"{path} lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise RecordingError(f"{path} is not valid SigMF: {error}") from None


def count_in(fields: Fields, key: str) -> int:
    check_count(key, fields.get(key) or 0, 0)
    return int(fields.get(key) or 0)


def _offset(meta: Fields) -> int:
    """Some writers count from the dataset's start in spite of `core:offset`."""
    if not (offset := count_in(meta["global"], "core:offset")):
        return 0
    starts = (each.get(START) for each in meta.get("captures") or meta.get("annotations") or [])
    return 0 if any(isinstance(each, int | float) and each < offset for each in starts) else offset


def _continues(before: Anchor, before_fields: Fields, anchor: Anchor, fields: Fields) -> bool:
    """Whether the sample counter, or else the clock, shows that nothing was lost in between."""
    expected, step_s = before.time_at(anchor.start), None
    if expected and anchor.time:
        step_s = abs((anchor.time - expected).total_seconds())
    if GLOBAL_INDEX not in before_fields and GLOBAL_INDEX not in fields:
        # Times are kept to a microsecond.
        return step_s is not None and step_s <= max(2e-6, 0.5 / (anchor.sample_rate or 1))
    indices = [each.get(GLOBAL_INDEX, count_in(each, START)) for each in (before_fields, fields)]
    if not all(isinstance(each, int | float) for each in indices):
        return False
    return indices[1] - indices[0] == anchor.start - before.start and (step_s or 0) < CLOCK_JITTER_S


def _stated(path: Path, capture: Fields) -> Fields:
    """The samples are sound without a time or a frequency, so a bad one is only left out."""
    found: Fields = {}
    for name, key, read in (("time", "core:datetime", _utc), ("frequency", FREQUENCY, _hertz)):
        try:
            if capture.get(key) not in (None, ""):
                found[name] = read(capture[key])
        except (ValueError, TypeError, OverflowError):
            warnings.warn(
                f"{path} has a {key} of {capture[key]!r}, which is left out", stacklevel=1
            )
    return found


def _utc(text: str) -> datetime:
    time = isoparse(str(text).strip().upper())
    return time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)


def _hertz(value: float) -> float:
    check_range(FREQUENCY, float(value), -1e15, 1e15)
    return float(value)
