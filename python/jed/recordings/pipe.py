"""Raw samples from standard input or a named pipe, read once as they arrive."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import RecordingError, SettingError, check_count
from ..model import Samples
from .raw import decode, warn_of_partial_sample
from .recording import CHUNK_SAMPLES, Source

STANDARD_INPUT = "-"


class Pipe(Source):
    is_live = True

    def __init__(self, path: Path, part_type: str) -> None:
        self.path, self._type = path, np.dtype(part_type)
        self.full_scale = None if self._type.kind == "f" else 1.0
        self._is_standard = str(path) == STANDARD_INPUT
        if self._is_standard and sys.stdin.isatty():
            raise RecordingError("standard input is a terminal; pipe samples into it")

    @property
    def name(self) -> str:
        return "standard input" if self._is_standard else str(self.path)

    def count_from(self, start: int, count: int | None = None) -> int | None:
        check_count("start", start, 0)
        if count is not None:
            check_count("count", count, 1)
        return count

    def chunks(self, start: int = 0, count: int | None = None) -> Iterator[tuple[int, Samples]]:
        size, at, held = 2 * self._type.itemsize, 0, b""
        end = start + (self.count_from(start, count) or 1 << 62)
        with open(
            0 if self._is_standard else self.path, "rb", 0, closefd=not self._is_standard
        ) as file:
            while at < end and (
                fresh := file.read(min(CHUNK_SAMPLES, end - at) * size - len(held))
            ):
                held += fresh
                stored = np.frombuffer(held, self._type, len(held) // size * 2)
                first, at, held = at, at + len(stored) // 2, held[stored.nbytes :]
                if at > max(start, first):
                    yield (
                        max(start, first),
                        decode(stored).view(np.complex64)[max(0, start - first) :],
                    )
        if not at:
            raise RecordingError(f"{self.name} holds no samples")
        if at <= start:
            raise SettingError(f"start is {start}, but {self.name} has only {at} samples")
        if held:
            warn_of_partial_sample(self.name)
