"""SDRangel's .sdriq files: a 32-byte header, then I and Q as 16-bit or 24-bit integers."""

from __future__ import annotations

import struct
from pathlib import Path

from ..anchor import Anchor
from ..errors import RecordingError
from .raw import RawRecording
from .recording import Recording, unix_time

HEADER = struct.Struct("<IQQI8x")  # rate, frequency, start time, bits
PART_TYPES = {16: "<i2", 24: "<i4"}
LATEST_SECONDS = 1e11  # older versions count seconds, and newer ones milliseconds


def open_sdriq(path: Path) -> Recording:
    with path.open("rb") as file:
        rate, frequency, stamp, bits = HEADER.unpack(file.read(HEADER.size).ljust(HEADER.size))
    if bits not in PART_TYPES or not rate:
        raise RecordingError(f"{path} does not start with SDRangel's header")
    runs = [(HEADER.size, path.stat().st_size - HEADER.size)]
    recording = RawRecording(path, PART_TYPES[bits], runs, gain=256 if bits == 24 else 1)
    time = unix_time(stamp if stamp < LATEST_SECONDS else stamp / 1000)
    recording.anchors = (Anchor(0, time, float(frequency) or None, float(rate)),)
    return recording
