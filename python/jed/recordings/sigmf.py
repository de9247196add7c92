"""SigMF recordings: a .sigmf-meta file beside a .sigmf-data file, or an archive of the two.

The sigmf package gives the datatypes and the header of new metadata. Samples are read here, since
it misplaces header bytes.
"""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Callable
from datetime import datetime, timezone
from itertools import pairwise
from pathlib import Path
from typing import Any

from dateutil.parser import isoparse
from sigmf import SigMFFile
from sigmf.sigmffile import dtype_info

from ..anchor import Anchor
from ..errors import RecordingError, SettingError, check_count, check_range, check_sample_rate
from .archive import Stretch, open_archive
from .raw import RawRecording
from .recording import Annotation, Recording, StoredMetadata

_DATATYPE = re.compile(
    r"[cr](?:(?:f32|f64|[iu]16|[iu]32)_[lb]e|f16_[lb]e|[iu]64_[lb]e|[iu]8(?:_[lb]e)?)"
)

EXTENSION = {"name": "jed", "version": "1.0.0", "optional": True}

Fields = dict[str, Any]


def open_sigmf(path: Path, channel: int | None) -> Recording:
    if path.suffix.lower() not in (".sigmf-meta", ".sigmf-data"):
        with open_archive(path) as archive:
            return _open(path, archive.metadata(), archive.dataset, channel)

    def beside(name: str | None) -> Stretch:
        data = _sibling(path, name) if name else _companion(path, ".sigmf-data")
        return Stretch(data, 0, data.stat().st_size)

    meta = _companion(path, ".sigmf-meta")
    return _open(meta, meta.read_bytes(), beside, channel)


def _open(
    path: Path, text: bytes, find_data: Callable[[str | None], Stretch], channel: int | None
) -> Recording:
    try:
        meta = json.loads(text)
        info = meta["global"]
        offset = _count(info, "core:offset")
        captures = sorted(
            meta.get("captures") or [{}], key=lambda each: _count(each, "core:sample_start")
        )
        # Some writers count from the dataset's start in spite of the offset.
        offset = offset if _count(captures[0], "core:sample_start") >= offset else 0
        starts = [_count(each, "core:sample_start") - offset for each in captures]
        data = find_data(info.get("core:dataset"))
        recording = _samples(path, info, captures, starts, data, channel)
        recording.sigmf = StoredMetadata(path, meta, data, offset)
        if info.get("core:sample_rate") is not None:
            check_sample_rate("core:sample_rate", info["core:sample_rate"])
            recording.sample_rate = float(info["core:sample_rate"])
        anchors = {
            start: _anchor(path, start, each) for start, each in zip(starts, captures, strict=True)
        }
        recording.anchors = tuple(({0: Anchor()} | anchors).values())
        recording.annotations = lambda: _annotations(path, meta, recording, offset)
        return recording
    except RecordingError:
        raise
    except KeyError as error:
        raise RecordingError(f"{path} lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise RecordingError(f"{path} is not valid SigMF: {error}") from None


def _samples(
    path: Path,
    info: Fields,
    captures: list[Fields],
    starts: list[int],
    data: Stretch,
    channel: int | None,
) -> Recording:
    datatype = info["core:datatype"].strip().lower()
    if not _DATATYPE.fullmatch(datatype):
        raise ValueError(f"there is no datatype {info['core:datatype']!r}")
    channels = info.get("core:num_channels", 1)
    check_count("core:num_channels", channels, 1, 1 << 16)
    if (channel is None and channels > 1) or not 0 <= (channel or 0) < channels:
        raise RecordingError(
            f"{path} has {channels} channels; give --channel from 0 to {channels - 1}"
        )
    layout = dtype_info(datatype)
    parts, sample_bytes = 1 + layout["is_complex"], layout["sample_size"] * int(channels)

    runs, at = [], data.offset
    last = data.offset + data.size - _count(info, "core:trailing_bytes")
    for capture, (first, end) in zip(captures, pairwise([0, *starts[1:], 1 << 60]), strict=True):
        at += _count(capture, "core:header_bytes")
        runs.append((min(at, last), max(0, min((end - first) * sample_bytes, last - at))))
        at += runs[-1][1]
    wanted = slice(parts * (channel or 0), parts * (channel or 0) + parts)
    return RawRecording(data.path, layout["component_dtype"], runs, parts * int(channels), wanted)


def _count(fields: Fields, key: str) -> int:
    check_count(key, fields.get(key) or 0, 0)
    return int(fields.get(key) or 0)


def _anchor(path: Path, start: int, capture: Fields) -> Anchor:
    """The samples are sound without either field, so a bad one is only left out."""
    found: Fields = {}
    for name, key, read in (
        ("time", "core:datetime", _utc),
        ("frequency", "core:frequency", _hertz),
    ):
        try:
            if capture.get(key) not in (None, ""):
                found[name] = read(capture[key])
        except (ValueError, TypeError, OverflowError):
            warnings.warn(
                f"{path} has a {key} of {capture[key]!r}, which is left out", stacklevel=2
            )
    return Anchor(start, **found)


def _utc(text: str) -> datetime:
    time = isoparse(str(text).strip().upper())
    return time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)


def _hertz(value: float) -> float:
    check_range("core:frequency", float(value), -1e15, 1e15)
    return float(value)


def _annotations(path: Path, meta: Fields, recording: Recording, offset: int) -> list[Annotation]:
    found = []
    for number, fields in enumerate(meta.get("annotations") or [], 1):
        try:
            if label := str(fields.get("core:label") or "").strip():
                start = _count(fields, "core:sample_start") - offset
                check_range("core:sample_start", start, 0, recording.length - 1)
                anchor = recording.anchor_at(start)
                # With no count, it runs to the end of its capture.
                ends = [each.start for each in recording.anchors if each.start > start]
                count = (
                    _count(fields, "core:sample_count") or min([*ends, recording.length]) - start
                )
                band = _band(fields, anchor.frequency or 0, recording.sample_rate)
                found.append(
                    Annotation(
                        start,
                        min(count, recording.length - start),
                        label,
                        *band,
                        fields.get("jed:snr_db"),
                    )
                )
        except (SettingError, TypeError, AttributeError) as error:
            raise RecordingError(f"{path}, annotation {number}: {error}") from None
    return found


def _band(fields: Fields, middle: float, rate: float | None) -> tuple[float | None, float | None]:
    low, high = fields.get("core:freq_lower_edge"), fields.get("core:freq_upper_edge")
    if low is None or high is None or rate is None or high == low:
        return None, None
    center = (low + high) / 2
    # Edges should be at RF, but are often written from the middle of the stream.
    if abs(center - middle) <= rate / 2 or abs(center) > rate / 2:
        center -= middle
    check_range("its centre, from the middle of the stream,", center, -rate / 2, rate / 2)
    return center / rate, min(max(abs(high - low) / rate, 1e-5), 1)


def _companion(path: Path, suffix: str) -> Path:
    return path if path.suffix.lower() == suffix else _sibling(path, path.stem + suffix)


def _sibling(path: Path, name: str) -> Path:
    """The file of this name beside `path`, in any letter case."""
    if (exact := path.with_name(name)).is_file():
        return exact
    for other in path.parent.iterdir():
        if other.name.lower() == name.lower() and other.is_file():
            return other
    raise RecordingError(f"{path} needs {name} beside it")


def new_metadata(sample_rate: float | None, datatype: str = "cf32_le") -> Fields:
    info: Fields = {"core:datatype": datatype, "core:extensions": [EXTENSION]}
    if sample_rate:
        info["core:sample_rate"] = sample_rate
    return {
        "global": SigMFFile(global_info=info).get_global_info(),
        "captures": [{"core:sample_start": 0}],
        "annotations": [],
    }
