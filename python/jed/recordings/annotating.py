"""Writing signals as SigMF annotations, beside all that a recording's metadata already holds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import SettingError, naming
from ..files import atomic_write, check_writable, locked, refuse_existing
from ..signal import iso_time
from . import SIGMF_PAIR
from .archive import Stretch
from .captures import Fields, reading_metadata
from .merging import merge
from .raw import RawRecording
from .recording import Recording, Source
from .sigmf import new_metadata

if TYPE_CHECKING:
    from ..signal import Signal

COPIED_BYTES = 1 << 22


class Annotator:
    """Checks at once that `output` can take a recording's signals, and writes them after the scan.

    Unless `output` is the recording's own metadata, the samples are put beside it: as a link if
    SigMF can describe them where they are, and otherwise as a copy.
    """

    def __init__(self, recording: Source, output: Path) -> None:
        if not isinstance(recording, Recording):
            raise SettingError("annotations need a file, and a pipe's samples are not kept")
        if output.suffix.lower() not in SIGMF_PAIR:
            output = output.parent / (output.name + SIGMF_PAIR[0])
        elif output.suffix.lower() != SIGMF_PAIR[0]:
            output = output.with_suffix(SIGMF_PAIR[0])
        self._recording, self._output, stored = recording, output, recording.sigmf
        self._is_own = stored is not None and output.exists() and output.samefile(stored.path)
        self._meta, self._source = (stored.meta, stored.data) if stored else _described(recording)
        self._meta_path = stored.path if stored else output
        name = self._meta["global"].get("core:dataset") or output.stem + SIGMF_PAIR[1]
        self._data = output.with_name(name)
        if self._is_own and output.is_symlink():
            self._output = output.resolve()
        if not self._is_own:
            refuse_existing(output, *[self._data] * (not self._has_samples()))
        check_writable(self._output)
        self._merged(deepcopy(self._meta), [])

    def write(self, signals: list[Signal]) -> None:
        if self._is_own:
            # The user or another scan may have saved it since it was first read.
            with locked(self._output) as text:
                with reading_metadata(self._output):
                    meta = json.loads(text)
                with atomic_write(self._output) as file:
                    file.writelines(self._merged(meta, signals))
            return
        with atomic_write(self._output, replace=False) as file:
            file.writelines(self._merged(deepcopy(self._meta), signals))
            file.flush()  # a full disk then leaves no samples without their metadata
            if not self._has_samples():
                _put_samples(self._recording, self._source, self._data)

    def _has_samples(self) -> bool:
        return bool(self._source and self._data.exists() and self._data.samefile(self._source.path))

    def _merged(self, meta: Fields, signals: list[Signal]) -> Iterator[bytes]:
        merge(self._meta_path, meta, self._recording, signals, self._is_own)
        return (piece.encode() for piece in json.JSONEncoder(indent=1).iterencode(meta))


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
        with naming(data):
            data.symlink_to(source.path.resolve())
        return
    with atomic_write(data, replace=False) as file:
        if source is None:
            for _, chunk in recording.chunks():
                file.write(chunk.tobytes())
            return
        with source.path.open("rb") as stored:
            stored.seek(source.offset)
            for at in range(0, source.size, COPIED_BYTES):
                file.write(stored.read(min(COPIED_BYTES, source.size - at)))
