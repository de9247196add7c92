"""Finding the one recording in a SigMF archive.

The sigmf package reads a compressed archive whole into memory, so these are unpacked to disk.
"""

from __future__ import annotations

import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import RecordingError, naming

LARGEST_METADATA = 1 << 30  # bytes


@dataclass(frozen=True)
class Stretch:
    """Where a dataset's bytes are. `temporary` keeps an unpacked copy for as long as it lives."""

    path: Path
    offset: int
    size: int
    temporary: IO[bytes] | None = None


@dataclass(frozen=True)
class Member:
    size: int
    open: Callable[[], IO[bytes] | None]
    offset: int | None = None
    """In the archive's file, if it is stored there as it is."""


class Archive:
    def __init__(self, path: Path, members: dict[str, Member]) -> None:
        self._path, self._members = path, members
        # macOS adds a hidden twin to each file.
        found = [
            name
            for name in members
            if name.lower().endswith(".sigmf-meta")
            and not PurePosixPath(name).name.startswith("._")
        ]
        if len(found) != 1:
            raise RecordingError(
                f"{path} holds {len(found)} SigMF recordings, not 1; unpack it and name one"
            )
        self._meta = PurePosixPath(found[0])

    def metadata(self) -> bytes:
        file = self._members[str(self._meta)].open()
        return file.read(LARGEST_METADATA) if file else b""

    def dataset(self, name: str | None) -> Stretch:
        wanted = self._meta.with_name(name) if name else self._meta.with_suffix(".sigmf-data")
        member = {key.lower(): each for key, each in self._members.items()}.get(str(wanted).lower())
        if member is None or (file := member.open()) is None:
            raise RecordingError(f"{self._path} has no {wanted.name} in it")
        if member.offset is not None:
            return Stretch(self._path, member.offset, member.size)
        if member.size > shutil.disk_usage(tempfile.gettempdir()).free:
            raise RecordingError(f"{tempfile.gettempdir()} has no room to unpack {self._path}")
        copy = tempfile.NamedTemporaryFile()  # noqa: SIM115 (the recording keeps it open)
        with naming(f"unpacking {self._path} in {tempfile.gettempdir()}"):
            shutil.copyfileobj(file, copy)
            copy.flush()
        return Stretch(Path(copy.name), 0, member.size, copy)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    name = path.name.lower()
    try:
        if name.endswith(".zip"):
            with zipfile.ZipFile(path) as packed:
                yield Archive(
                    path,
                    {
                        str(PurePosixPath(each.filename)): Member(
                            each.file_size, partial(packed.open, each)
                        )
                        for each in packed.infolist()
                    },
                )
        else:
            is_plain = not name.endswith((".gz", ".xz"))
            with tarfile.open(path, "r:" if is_plain else "r:*") as tar:
                yield Archive(
                    path,
                    {
                        str(PurePosixPath(each.name)): Member(
                            each.size,
                            partial(tar.extractfile, each),
                            each.offset_data if is_plain and not each.issparse() else None,
                        )
                        for each in tar
                        if each.isfile()
                    },
                )
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise RecordingError(f"{path} is damaged or is not a SigMF archive: {cause}") from None
