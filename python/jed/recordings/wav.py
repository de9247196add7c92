"""WAV files: stereo is I and Q, and mono is audio.

Plain samples are read here, since libsndfile trusts a wrong size and refuses a KiwiSDR's many data
chunks. It decodes everything else.
"""

from __future__ import annotations

import struct
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import RecordingError
from . import riff
from .auxi import read_auxi
from .names import read_name
from .raw import RawRecording, decode
from .recording import Recording

LAYOUT = struct.Struct("<HHI4xHH8xH")  # coding, channels, rate, frame bytes, bits, inner coding
INTEGERS, FLOATS, EXTENSIBLE = 1, 3, 0xFFFE
PART_TYPES = {
    (INTEGERS, 1): "u1",
    (INTEGERS, 2): "<i2",
    (INTEGERS, 3): "V3",
    (INTEGERS, 4): "<i4",
    (FLOATS, 4): "<f4",
    (FLOATS, 8): "<f8",
}
LARGEST_HEADER = 1 << 16


class PlainWav(RawRecording):
    def _decode(self, stored: NDArray) -> NDArray[np.float32]:
        if stored.dtype == "u1":  # zero is 128, and not an RTL-SDR's 127.5
            stored = (stored ^ 0x80).view("i1")
        elif stored.dtype == "V3":
            wide = np.zeros((*stored.shape, 4), np.uint8)
            wide[..., 1:] = stored.view(np.uint8).reshape(*stored.shape, 3)
            stored = wide.view("<i4")[..., 0]
        return decode(stored)


class CodedWav(Recording):
    def __init__(self, path: Path) -> None:
        try:
            self._file = soundfile.SoundFile(path)
        except soundfile.LibsndfileError as error:
            raise RecordingError(f"cannot read {path} as WAV: {error.error_string}") from None
        _check_channels(path, self._file.channels)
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
    data, headers = [], {b"fmt ": b"", b"auxi": b""}
    with path.open("rb") as file:
        for chunk in riff.chunks(file) if riff.is_wave(file) else ():
            if chunk.name == b"data":
                data.append(chunk)
            elif chunk.name in headers:
                file.seek(chunk.offset)
                headers[chunk.name] = file.read(min(chunk.size, LARGEST_HEADER))
    recording = _samples(path, headers[b"fmt "], data)
    recording.is_sound_file = True
    recording.anchors = (read_auxi(headers[b"auxi"], read_name(path.name)),)
    return recording


def _samples(path: Path, layout: bytes, data: list[riff.Chunk]) -> Recording:
    fields = LAYOUT.unpack_from(layout.ljust(LAYOUT.size, b"\0"))
    coding, channels, rate, frame_bytes, bits, inner_coding = fields
    part_bytes = -(-bits // 8)
    part_type = PART_TYPES.get((inner_coding if coding == EXTENSIBLE else coding, part_bytes))
    is_padded = part_bytes == 3 and frame_bytes == 4 * channels
    if not (part_type and data and rate) or is_padded:
        if any(each.is_repaired for each in data):
            raise RecordingError(
                f"{path} is longer than its header says, which is mended only for PCM and floats"
            )
        return CodedWav(path)
    _check_channels(path, channels)
    recording = PlainWav(path, part_type, [(each.offset, each.size) for each in data], channels)
    recording.sample_rate = float(rate)
    return recording


def _check_channels(path: Path, channels: int) -> None:
    if channels not in (1, 2):
        raise RecordingError(f"{path} has {channels} channels, not 1 (audio) or 2 (IQ)")
