"""WAV files: stereo is I and Q, and mono is audio."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import RecordingError
from .raw import RawRecording
from .recording import Recording

MOST_HEADER_CHUNKS = 8  # before a KiwiSDR's own


class WavRecording(Recording):
    def __init__(self, path: Path) -> None:
        self._file = soundfile.SoundFile(path)
        if self._file.channels > 2:
            raise RecordingError(
                f"{path} has {self._file.channels} channels, not 1 (audio) or 2 (IQ)"
            )
        super().__init__(path, self._file.frames, is_real=self._file.channels == 1)
        self.sample_rate = float(self._file.samplerate)

    def _read_parts(self, start: int, count: int) -> NDArray[np.float32]:
        try:
            self._file.seek(start)
            parts = self._file.read(count, "float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise RecordingError(f"cannot read {self.path}: {error.error_string}") from None
        if len(parts) < count:
            raise RecordingError(f"{self.path} ends before sample {start + count}")
        return parts


def open_wav(path: Path) -> Recording:
    with path.open("rb") as file:
        opening = [name for name, _, _ in islice(_chunks(file), MOST_HEADER_CHUNKS)]
        if b"kiwi" in opening:
            return _open_kiwi(path, file)
    try:
        return WavRecording(path)
    except soundfile.LibsndfileError as error:
        raise RecordingError(f"cannot read {path} as WAV: {error.error_string}") from None


def _open_kiwi(path: Path, file: BinaryIO) -> Recording:
    """A KiwiSDR writes a data chunk after each GPS time, which libsndfile refuses."""
    runs, layout, end = [], None, path.stat().st_size
    for name, offset, size in _chunks(file):
        if name == b"fmt " and min(size, end - offset) >= 16:
            layout = struct.unpack("<HHI6xH", file.read(16))
        elif name == b"data":
            runs.append((offset, min(size, end - offset)))
    if (
        layout is None
        or (layout[0], layout[3]) != (1, 16)
        or layout[1] not in (1, 2)
        or not layout[2]
    ):
        raise RecordingError(f"{path} has a KiwiSDR's chunks, but not its 16-bit samples")
    recording = RawRecording(path, "<i2", runs, layout[1])
    recording.sample_rate = float(layout[2])
    return recording


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each RIFF chunk's name, first byte and size, with the file at that byte."""
    offset = 12
    while file.seek(offset) and len(header := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        yield name, offset + 8, size
        offset += 8 + size + size % 2
