"""SigMF recordings: a .sigmf-meta file beside a .sigmf-data file."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ..errors import RecordingError, check_count, check_sample_rate
from .raw import RawRecording
from .recording import Recording

SIGMF_SUFFIXES = (".sigmf-meta", ".sigmf-data")
_DATATYPE = re.compile(r"([cr])(?:([fiu])(16|32|64)_([lb])e|([iu])8(?:_[lb]e)?)")


def open_sigmf(path: Path) -> Recording:
    meta = _companion(path, ".sigmf-meta")
    try:
        return _open(path, json.loads(meta.read_bytes()))
    except RecordingError:
        raise
    except KeyError as error:
        raise RecordingError(f"{meta} lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise RecordingError(f"{meta} is not valid SigMF: {error}") from None


def _open(path: Path, meta: dict[str, Any]) -> Recording:
    info, captures = meta["global"], meta.get("captures") or [{}]
    datatype = _DATATYPE.fullmatch(info["core:datatype"].strip().lower())
    if not datatype:
        raise ValueError(f"there is no datatype {info['core:datatype']!r}")
    if info.get("core:num_channels", 1) != 1:
        raise RecordingError(f"{path} has {info['core:num_channels']} channels; only 1 is read")
    if any(capture.get("core:header_bytes") for capture in captures[1:]):
        raise RecordingError(f"{path} has headers between its captures, which are not read")
    header, trailer = captures[0].get("core:header_bytes", 0), info.get("core:trailing_bytes", 0)
    check_count("core:header_bytes", header, 0)
    check_count("core:trailing_bytes", trailer, 0)

    domain, kind, bits, order, byte_kind = datatype.groups()
    part_type = f"{byte_kind}1" if byte_kind else f"{'<>'[order == 'b']}{kind}{int(bits) // 8}"
    if "core:dataset" in info:
        data = path.with_name(info["core:dataset"])
    else:
        data = _companion(path, ".sigmf-data")
    recording = RawRecording(data, part_type, domain == "r", int(header), int(trailer))
    if "core:sample_rate" in info:
        check_sample_rate("core:sample_rate", info["core:sample_rate"])
        recording.sample_rate = float(info["core:sample_rate"])
    starts = {capture["core:sample_start"] - info.get("core:offset", 0) for capture in captures[1:]}
    recording.breaks = tuple(sorted(int(start) for start in starts))
    return recording


def _companion(path: Path, suffix: str) -> Path:
    if path.suffix.lower() == suffix:
        return path
    companion = path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    if not companion.is_file():
        raise RecordingError(f"{path} needs {companion.name} beside it")
    return companion


def describe_as_sigmf(sample_rate: float | None, annotations: list[dict[str, Any]]) -> bytes:
    """The metadata of a cf32 recording."""
    info: dict[str, Any] = {"core:datatype": "cf32_le", "core:version": "1.2.0"}
    info["core:extensions"] = [{"name": "jed", "version": "1.0.0", "optional": True}]
    if sample_rate:
        info["core:sample_rate"] = sample_rate
    meta = {"global": info, "captures": [{"core:sample_start": 0}], "annotations": annotations}
    return json.dumps(meta, indent=1).encode()
