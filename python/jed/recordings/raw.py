"""Files that hold nothing but samples."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import RecordingError
from .recording import Recording

RAW_FORMATS = {"cf32": "<f4", "cs16": "<i2", "cs8": "i1", "cu8": "u1"}
EXTENSIONS = {
    **{f".{name}": name for name in RAW_FORMATS},
    ".cfile": "cf32",
    ".fc32": "cf32",
    ".sc16": "cs16",
    # Universal Radio Hacker names a file by the size of a whole complex sample.
    ".complex": "cf32",
    ".complex32s": "cs16",
    ".complex16s": "cs8",
    ".complex16u": "cu8",
}


class RawRecording(Recording):
    def __init__(
        self, path: Path, part_type: str, is_real: bool = False, header: int = 0, trailer: int = 0
    ) -> None:
        self._type = np.dtype(part_type)
        self._parts = 1 if is_real else 2
        self._header = header
        size = max(0, path.stat().st_size - header - trailer)
        length, extra = divmod(size, self._parts * self._type.itemsize)
        super().__init__(path, length, is_real)
        if extra:
            warnings.warn(f"{path} ends in a partial sample, which is left out", stacklevel=2)

    def _read_parts(self, start: int, count: int) -> NDArray[np.float32]:
        offset = self._header + start * self._parts * self._type.itemsize
        stored = np.fromfile(self.path, self._type, count * self._parts, offset=offset)
        if len(stored) < count * self._parts:
            raise RecordingError(f"{self.path} ends before sample {start + count}")
        parts = stored.astype(np.float32, copy=False)
        if self._type.kind in "iu":
            limits = np.iinfo(self._type)
            if self._type.kind == "u":
                parts -= limits.max / 2
            parts *= 2 / (limits.max - limits.min + 1)
        return parts.reshape(-1, self._parts)


def encode(samples: NDArray[np.complex64], format: str) -> bytes:
    """Store samples in a raw format, clipping integers at full scale."""
    parts, kind = samples.view(np.float32), np.dtype(RAW_FORMATS[format])
    if kind.kind in "iu":
        limits = np.iinfo(kind)
        middle = limits.max / 2 if kind.kind == "u" else 0
        parts = np.rint(parts * (limits.max - limits.min + 1) / 2 + middle)
        parts = parts.clip(limits.min, limits.max)
    return parts.astype(kind).tobytes()
