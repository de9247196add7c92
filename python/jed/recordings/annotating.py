"""Writing signals as SigMF annotations, beside all that a recording's metadata already holds."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

from ..decision import iso_time
from ..errors import SettingError
from ..files import atomic_write, refuse_existing
from . import SIGMF_PAIR
from .archive import Stretch
from .raw import RawRecording
from .recording import Recording, Source
from .sigmf import EXTENSION, Fields, new_metadata

if TYPE_CHECKING:
    from ..wideband.signal import Signal

GENERATOR = "gr_jed scan"
COPIED_BYTES = 1 << 22


@contextmanager
def annotating(recording: Source, output: Path) -> Iterator[Callable[[Signal], None]]:
    """Give a function that takes each signal, and write `output` when the block is left.

    Unless `output` is the recording's own metadata, the samples are put beside it: as a link if
    SigMF can describe them where they are, and otherwise as a copy.
    """
    if not isinstance(recording, Recording):
        raise SettingError("annotations need a file, and a pipe's samples are not kept")
    if output.suffix.lower() not in SIGMF_PAIR:
        output = output.with_name(output.name + SIGMF_PAIR[0])
    output = output if output.suffix.lower() == SIGMF_PAIR[0] else output.with_suffix(SIGMF_PAIR[0])
    stored = recording.sigmf
    is_own = stored is not None and output.exists() and output.samefile(stored.path)
    meta, source = (deepcopy(stored.meta), stored.data) if stored else _described(recording)
    data = output.with_name(meta["global"].get("core:dataset") or output.stem + SIGMF_PAIR[1])
    is_in_place = is_own or (source is not None and data.exists() and data.samefile(source.path))
    refuse_existing(*[output] * (not is_own), *[data] * (not is_in_place))
    if recording.sample_rate:
        meta["global"].setdefault("core:sample_rate", recording.sample_rate)

    added: list[Fields] = []
    offset = stored.offset if stored else 0
    with atomic_write(output.resolve()) as file:
        yield lambda signal: added.append(_annotation(signal, offset, recording.sample_rate))
        if not is_in_place:
            _put_samples(recording, source, data)
        for piece in json.JSONEncoder(indent=1).iterencode(_with(meta, added)):
            file.write(piece.encode())


def _described(recording: Recording) -> tuple[Fields, Stretch | None]:
    """Metadata for a recording that has none, and its bytes if SigMF can take them as they are."""
    datatype = recording.datatype if isinstance(recording, RawRecording) else None
    meta = new_metadata(recording.sample_rate, datatype or "cf32_le")
    meta["captures"] = [
        {"core:sample_start": each.start}
        | ({} if each.frequency is None else {"core:frequency": each.frequency})
        | ({} if each.time is None else {"core:datetime": iso_time(each.time)})
        for each in recording.anchors
    ]
    return meta, Stretch(recording.path, 0, recording.path.stat().st_size) if datatype else None


def _put_samples(recording: Recording, source: Stretch | None, data: Path) -> None:
    if source and not source.temporary and source.size == source.path.stat().st_size:
        data.symlink_to(source.path.resolve())
        return
    with atomic_write(data) as file:
        if source is None:
            for _, chunk in recording.chunks():
                file.write(chunk.tobytes())
            return
        with source.path.open("rb") as stored:
            stored.seek(source.offset)
            for at in range(0, source.size, COPIED_BYTES):
                file.write(stored.read(min(COPIED_BYTES, source.size - at)))


def _annotation(signal: Signal, offset: int, sample_rate: float | None) -> Fields:
    fields = {
        "core:sample_start": signal.start + offset,
        "core:sample_count": signal.count,
        "core:label": signal.label,
        "core:generator": GENERATOR,
        "jed:confidence": signal.confidence,
        "jed:snr_db": signal.snr_db,
    }
    middle = signal.center if signal.frequency is None else signal.frequency
    # Edges are in Hz, so without a rate there are none.
    if sample_rate and middle is not None and signal.bandwidth:
        fields["core:freq_lower_edge"] = middle - signal.bandwidth / 2
        fields["core:freq_upper_edge"] = middle + signal.bandwidth / 2
        fields["jed:symbol_rate"] = signal.symbol_rate
    return {name: value for name, value in fields.items() if value is not None}


def _with(meta: Fields, added: list[Fields]) -> Fields:
    """Nothing is removed, since the user may have corrected an earlier scan, or added twice."""
    annotations = meta.get("annotations") or []
    known = {_place(each) for each in annotations if each.get("core:generator") == GENERATOR}
    annotations += [each for each in added if _place(each) not in known]
    meta["annotations"] = sorted(annotations, key=lambda each: each.get("core:sample_start") or 0)
    extensions = meta["global"].get("core:extensions") or []
    if not any(each.get("name") == EXTENSION["name"] for each in extensions):
        meta["global"]["core:extensions"] = [*extensions, EXTENSION]
    return meta


def _place(annotation: Fields) -> str:
    return repr(
        [
            annotation.get(f"core:{key}")
            for key in ("sample_start", "sample_count", "freq_lower_edge")
        ]
    )
