"""Finding the chunks of a WAV file, whose stated sizes may be wrong.

Recorders fill in the size of the samples when they stop, so one that is killed leaves it at 0 or
out of date. It has 32 bits, and past 4 GiB many let it wrap.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

WRAP = 1 << 32
PADDING_BYTES = 512  # so little after the last chunk is padding or a music player's tag
TRAILER_BYTES = 1 << 20  # how far from the end to look for chunks that follow the samples
_SIGNATURE = re.compile(rb"(?:RIFF|RF64|BW64)....WAVE", re.DOTALL)
_NAME = re.compile(rb"[ -~]{4}")
_USUAL_NAME = re.compile(
    rb"data|kiwi|auxi|LIST|id3 |ID3[ \2-\4]|bext|iXML|axml|cue |smpl|JUNK|PEAK"
)


class Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int
    is_repaired: bool = False


def is_wave(file: BinaryIO) -> bool:
    file.seek(0)
    return bool(_SIGNATURE.match(file.read(12)))


def chunks(file: BinaryIO) -> Iterator[Chunk]:
    """Each chunk, with the size that it really has."""
    at, end, long_size = 12, file.seek(0, 2), WRAP - 1
    while chunk := _chunk_at(file, at):
        if chunk.name == b"ds64":  # RF64 and BW64 keep the samples' size here
            long_size = int.from_bytes(file.read(16)[8:], "little")
        if chunk.name == b"data":
            stated = long_size if chunk.size == WRAP - 1 else chunk.size
            size = _data_size(file, chunk.offset, stated, end)
            chunk = chunk._replace(size=size, is_repaired=size > stated)
        yield chunk._replace(size=min(chunk.size, end - chunk.offset))
        at = _after(chunk.offset, chunk.size)


def _data_size(file: BinaryIO, offset: int, stated: int, end: int) -> int:
    """The stated size, plus any wraps, if no samples follow that. Otherwise all that is there."""
    for size in range(stated, end - offset + 1, WRAP):
        # Some writers leave out the byte that pads an odd size.
        for at in {offset + size, _after(offset, size)}:
            file.seek(at)
            if _USUAL_NAME.match(file.read(4)) or _reaches(
                file, at, end - PADDING_BYTES * (size > 0), end
            ):
                return size
    first = file.seek(max(offset, end - TRAILER_BYTES))
    starts = [first + match.start() for match in _USUAL_NAME.finditer(file.read())]
    return next((at for at in starts if _reaches(file, at, end, end)), end) - offset


def _reaches(file: BinaryIO, at: int, least: int, end: int) -> bool:
    """Whether whole chunks lead from `at` to somewhere between `least` and the file's end."""
    while at < least and (chunk := _chunk_at(file, at)):
        at = _after(chunk.offset, chunk.size)
    return least <= at <= end + 1


def _chunk_at(file: BinaryIO, at: int) -> Chunk | None:
    file.seek(at)
    header = file.read(8)
    if len(header) < 8 or not _NAME.match(header):
        return None
    return Chunk(header[:4], at + 8, struct.unpack("<4xI", header)[0])


def _after(offset: int, size: int) -> int:
    return offset + size + size % 2
