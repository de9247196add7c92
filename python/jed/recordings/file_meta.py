"""What GNU Radio's File Meta Sink writes: segments of samples, each with a header.

A header is a serialised PMT dictionary and then a second one of other tags. Headers lie between the
segments, or one after another in NAME.hdr. They are read here so that files open without GNU Radio.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..anchor import Anchor
from ..errors import RecordingError, check_range, check_sample_rate
from .raw import RawRecording
from .recording import unix_time

DETACHED = ".hdr"
HEADER_BYTES = 149  # without the other tags
PART_TYPES = dict(enumerate(["i1", "<i2", "<i4", "<i4", "<i8", "<f4", "<f8"]))  # gr_file_types
_OPENING = re.compile(
    rb"[\x07\x09]\x07\x02\0.(?:strt|bytes|cplx|type|size|rx_time|rx_rate|version)", re.DOTALL
)
_NUMBERS = {b"\x03": ">i", b"\x04": ">d", b"\x0b": ">Q", b"\x0d": ">q"}  # by PMT's type byte


@dataclass(frozen=True)
class _Segment:
    offset: int
    size: int
    part_type: str
    parts: int
    sample_rate: float
    frequency: float | None
    time: tuple[int, float]
    """Whole seconds and a fraction."""


def find_headers(path: Path) -> Path | None:
    """The file with the headers of this recording, if a File Meta Sink wrote it."""
    for each in (path, path.parent / (path.name + DETACHED)):
        if each.is_file():
            with each.open("rb") as file:
                if _OPENING.match(file.read(HEADER_BYTES)):
                    return each
    return None


def open_file_meta(headers: Path, part_type: str | None) -> RawRecording:
    """`part_type` is that of I and Q, in place of what the headers say."""
    is_detached = headers.suffix.lower() == DETACHED
    data = headers.with_suffix("") if is_detached else headers
    if not data.is_file():
        raise RecordingError(f"{headers} needs {data.name} beside it")
    try:
        with headers.open("rb") as file:
            segments = [each for each in _segments(file, is_detached, data) if each.size > 0]
    except (struct.error, ValueError, KeyError) as error:
        raise RecordingError(f"{headers} has a damaged File Meta Sink header: {error}") from None
    if not segments:
        raise RecordingError(f"{data} holds no samples")
    kind, parts = (part_type, 2) if part_type else (segments[0].part_type, segments[0].parts)
    runs = None if is_detached else [(each.offset, each.size) for each in segments]
    recording = RawRecording(data, kind, runs, parts)
    recording.anchors = tuple(_anchors(segments, parts * np.dtype(kind).itemsize))
    return recording


def _segments(file: BinaryIO, is_detached: bool, data: Path) -> Iterator[_Segment]:
    at, offset, data_end, end = 0, 0, data.stat().st_size, file.seek(0, 2)
    while at + HEADER_BYTES <= end:
        file.seek(at)
        header = file.read(HEADER_BYTES)
        length, size = (int(_number(header, key)) for key in ("strt", "bytes"))
        check_range("its length", length, HEADER_BYTES, 1 << 30)
        check_range("its segment's size", size, 0, 1 << 62)
        tags = file.read(length - HEADER_BYTES)
        # A size is filled in when its segment ends, so a killed flowgraph leaves the last at 0.
        is_unfinished = size == 0 and not _OPENING.match(file.read(HEADER_BYTES))
        offset = offset if is_detached else at + length
        size = data_end - offset if is_unfinished else min(size, data_end - offset)
        yield _segment(header, tags, offset, size)
        at, offset = at + length + (0 if is_detached else max(size, 0)), offset + size


def _segment(header: bytes, tags: bytes, offset: int, size: int) -> _Segment:
    part_type = PART_TYPES[int(_number(header, "type"))]
    # Companion marks only floats as complex, so integer I and Q come as a vector of two.
    is_pairs = _number(header, "size") == 2 * np.dtype(part_type).itemsize
    parts = 2 if is_pairs or _value(header, "cplx")[:1] == b"\0" else 1
    check_sample_rate("rx_rate", rate := _number(header, "rx_rate"))
    frequency = _number(tags, "rx_freq") if _key("rx_freq") in tags else None
    check_range("rx_freq", frequency or 0, -1e15, 1e15)
    time = struct.unpack_from(">6xQxd", _value(header, "rx_time"))
    return _Segment(offset, size, part_type, parts, rate, frequency, time)


def _anchors(segments: list[_Segment], sample_bytes: int) -> Iterator[Anchor]:
    """One for each retune or gap. Most segments only continue the one before."""
    anchor, position, before = Anchor(), 0, None
    for each in segments:
        start = position // sample_bytes
        # The sink's default rate of 1 says nothing.
        rate = None if each.sample_rate == 1 else each.sample_rate
        stated = Anchor(start, unix_time(sum(each.time)), each.frequency, rate)
        if before is None or _follows_gap(before, each, sample_bytes):
            yield (anchor := stated)
        elif (each.frequency, rate) != (anchor.frequency, anchor.sample_rate):
            yield (anchor := replace(stated, time=anchor.time_at(start)))
        position, before = position + each.size, each


def _follows_gap(before: _Segment, segment: _Segment, sample_bytes: int) -> bool:
    """The sink advances its time after a full segment, and leaves it when a tag ends one."""
    seconds = segment.time[0] - before.time[0] + (segment.time[1] - before.time[1])
    return seconds != 0 and abs(seconds * before.sample_rate - before.size / sample_bytes) > 0.5


def _key(name: str) -> bytes:
    """A dictionary's entry is a pair (7), whose first half is a symbol (2) with a length."""
    return struct.pack(">BBH", 7, 2, len(name)) + name.encode()


def _value(dictionary: bytes, name: str) -> bytes:
    if not (value := dictionary.partition(_key(name))[2]):
        raise ValueError(f"it lacks {name}")
    return value


def _number(dictionary: bytes, name: str) -> float:
    value = _value(dictionary, name)
    if value[:1] not in _NUMBERS:
        raise ValueError(f"{name} is not a number")
    check_range(name, number := struct.unpack_from(_NUMBERS[value[:1]], value, 1)[0], -1e20, 1e20)
    return number
