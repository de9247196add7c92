"""SigMF recordings: a .sigmf-meta file beside a .sigmf-data file, or an archive of the two.

The sigmf package gives the datatypes and the header of new metadata. Samples are read here, since
it misplaces header bytes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from sigmf import SigMFFile
from sigmf.sigmffile import dtype_info

from ..errors import RecordingError, check_count
from .annotations import read_annotations
from .archive import Stretch, open_archive
from .captures import RATE, START, Captures, Fields, count_in, reading_metadata
from .names import find_beside
from .raw import RawRecording
from .recording import StoredMetadata

_DATATYPE = re.compile(
    r"[cr](?:(?:f32|f64|[iu]16|[iu]32)_[lb]e|f16_[lb]e|[iu]64_[lb]e|[iu]8(?:_[lb]e)?)"
)

EXTENSION = {"name": "jed", "version": "1.0.0", "optional": True}


def open_sigmf(path: Path, channel: int | None, datatype: str | None = None) -> RawRecording:
    """`datatype` takes the place of the one in the metadata."""
    if path.suffix.lower() not in (".sigmf-meta", ".sigmf-data"):
        with open_archive(path) as archive:
            return _open(path, archive.metadata(), archive.dataset, channel, datatype)

    def beside(name: str | None) -> Stretch:
        data = _sibling(path, name) if name else _companion(path, ".sigmf-data")
        return Stretch(data, 0, data.stat().st_size)

    meta = _companion(path, ".sigmf-meta")
    return _open(meta, meta.read_bytes(), beside, channel, datatype)


def _open(
    path: Path,
    text: bytes,
    find_data: Callable[[str | None], Stretch],
    channel: int | None,
    datatype: str | None,
) -> RawRecording:
    with reading_metadata(path):
        meta = json.loads(text)
        if datatype:
            meta["global"]["core:datatype"] = datatype
        captures = Captures(path, meta)
        data = find_data(meta["global"].get("core:dataset"))
        recording = _samples(path, meta["global"], captures, data, channel)
    recording.sigmf = StoredMetadata(path, meta, data)
    recording.sample_rate, recording.anchors = captures.sample_rate, captures.anchors
    recording.annotations = partial(read_annotations, path, meta, captures, recording.length)
    return recording


def _samples(
    path: Path, info: Fields, captures: Captures, data: Stretch, channel: int | None
) -> RawRecording:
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
    last = data.offset + data.size - count_in(info, "core:trailing_bytes")
    spans = pairwise([0, *captures.starts[1:], 1 << 60])
    for capture, (first, end) in zip(captures.fields, spans, strict=True):
        at += count_in(capture, "core:header_bytes")
        runs.append((min(at, last), max(0, min((end - first) * sample_bytes, last - at))))
        at += runs[-1][1]
    wanted = slice(parts * (channel or 0), parts * (channel or 0) + parts)
    return RawRecording(data.path, layout["component_dtype"], runs, parts * int(channels), wanted)


def _companion(path: Path, suffix: str) -> Path:
    return path if path.suffix.lower() == suffix else _sibling(path, path.stem + suffix)


def _sibling(path: Path, name: str) -> Path:
    if not (found := find_beside(path, name)):
        raise RecordingError(f"{path} needs {name} beside it")
    return found


def new_metadata(sample_rate: float | None, datatype: str = "cf32_le") -> Fields:
    info: Fields = {"core:datatype": datatype, "core:extensions": [EXTENSION]}
    if sample_rate:
        info[RATE] = sample_rate
    return {
        "global": SigMFFile(global_info=info).get_global_info(),
        "captures": [{START: 0}],
        "annotations": [],
    }
