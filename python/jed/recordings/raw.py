"""Samples that lie in a file as plain numbers, in one run or in several."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import RecordingError, naming
from .number_type import other_type
from .recording import PROBES, Recording

PROBE_BYTES = 8192
RAW_FORMATS = {
    "cf32": "<f4",
    "cs16": "<i2",
    "cs8": "i1",
    "cu8": "u1",
    "cf64": "<f8",
    "cs32": "<i4",
    "cu16": "<u2",
    "cu32": "<u4",
}
EXTENSIONS = {
    **{f".{name}": name for name in RAW_FORMATS},
    **dict.fromkeys([".cfile", ".fc32", ".32fc"], "cf32"),
    **dict.fromkeys([".sc16", ".ci16", ".16sc", ".c16"], "cs16"),
    **dict.fromkeys([".sc8", ".ci8", ".c8"], "cs8"),
    ".fc64": "cf64",
    # Universal Radio Hacker names a file by the size of a whole complex sample.
    ".complex": "cf32",
    ".complex32s": "cs16",
    ".complex32u": "cu16",
    ".complex16s": "cs8",
    ".complex16u": "cu8",
}


class RawRecording(Recording):
    """`runs` are the first byte and the size of each stretch of samples; None is the whole file.

    A sample has `parts` numbers, of which those in the slice `wanted` are read. `gain` is for
    integers that do not fill their type.
    """

    def __init__(
        self,
        path: Path,
        part_type: str | np.dtype,
        runs: Sequence[tuple[int, int]] | None = None,
        parts: int = 2,
        wanted: slice = slice(0, 2),
        gain: float = 1,
    ) -> None:
        self._gain = gain
        self._type, self._parts, self._wanted = np.dtype(part_type), parts, wanted
        self._sample_bytes = parts * self._type.itemsize
        self._offsets, sizes = (
            np.array([(0, path.stat().st_size)] if runs is None else runs).reshape(-1, 2).T
        )
        counts, extra = np.divmod(np.maximum(sizes, 0), self._sample_bytes)
        self._firsts = np.r_[0, counts.cumsum()]
        super().__init__(path, int(self._firsts[-1]), len(range(parts)[wanted]) == 1)
        self.full_scale = None if self._type.kind == "f" else 1.0
        self.has_partial_sample = bool(extra.any())

    @property
    def datatype(self) -> str | None:
        """SigMF's name for the file's type, if it holds I and Q and nothing else."""
        if self.is_real or self.length * self._sample_bytes != self.path.stat().st_size:
            return None
        return sigmf_datatype(self._type)

    def wrong_type(self) -> tuple[str, str] | None:
        """The format that it was opened as and the one that it looks like, if they differ."""
        if self._parts > len(range(self._parts)[self._wanted]):
            return None  # channels need not be alike
        count = min(self.length, -(-PROBE_BYTES // self._sample_bytes))
        starts = np.linspace(0, self.length - count, min(PROBES, self.length // count), dtype=int)
        starts -= starts % 8  # so that a probe starts at a whole sample of any type
        found = other_type([self._read_bytes(start, count) for start in starts], self._type)
        return None if found is None else (_format_name(self._type), _format_name(found))

    def _read_parts(self, start: int, count: int) -> NDArray[np.float32]:
        stored = self._read_bytes(start, count).view(self._type).reshape(-1, self._parts)
        return self._decode(stored[:, self._wanted])

    def _decode(self, stored: NDArray) -> NDArray[np.float32]:
        return decode(stored, self._gain)

    def _read_bytes(self, start: int, count: int) -> NDArray[np.uint8]:
        stored = np.empty(count * self._sample_bytes, np.uint8)
        run, at = int(np.searchsorted(self._firsts, start, "right")) - 1, start
        with naming(self.path), self.path.open("rb", buffering=0) as file:
            while at < start + count and run < len(self._offsets):
                end = min(start + count, int(self._firsts[run + 1]))
                file.seek(self._offsets[run] + (at - self._firsts[run]) * self._sample_bytes)
                place = stored[
                    (at - start) * self._sample_bytes : (end - start) * self._sample_bytes
                ]
                if file.readinto(place.data) < len(place):
                    break
                run, at = run + 1, end
        if at < start + count:
            raise RecordingError(f"{self.path} ends before sample {start + count}")
        return stored


def sigmf_datatype(part_type: str | np.dtype) -> str:
    kind = np.dtype(part_type)
    return f"c{kind.kind}{8 * kind.itemsize}" + "_le" * (kind.itemsize > 1)


def _format_name(part_type: np.dtype) -> str:
    return f"c{part_type.kind.replace('i', 's')}{8 * part_type.itemsize}"


def warn_of_partial_sample(source: object) -> None:
    warnings.warn(f"{source} ends in a partial sample, which is left out", stacklevel=2)


def decode(stored: NDArray, gain: float = 1) -> NDArray[np.float32]:
    """Scale stored numbers so that an integer's full scale is 1."""
    with np.errstate(over="ignore", invalid="ignore"):
        parts = np.ascontiguousarray(stored, np.float32)
    if stored.dtype.kind in "iu":
        limits = np.iinfo(stored.dtype)
        if stored.dtype.kind == "u":
            parts -= limits.max / 2
        parts *= 2 * gain / (limits.max - limits.min + 1)
    return parts


def encode(samples: NDArray[np.complex64], format: str) -> bytes:
    """Store samples in a raw format, clipping integers at full scale."""
    parts, kind = samples.view(np.float32), np.dtype(RAW_FORMATS[format])
    if kind.kind in "iu":
        limits = np.iinfo(kind)
        middle = limits.max / 2 if kind.kind == "u" else 0
        parts = np.rint(parts * ((limits.max - limits.min + 1) / 2) + middle)
        parts = parts.astype(float).clip(limits.min, limits.max)
    return parts.astype(kind).tobytes()
