"""Writing files so that a crash, a full disk or another writer never costs the user one."""

from __future__ import annotations

import errno
import fcntl
import io
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

from .errors import JedError, naming


class _PartialFile(io.FileIO):
    """A hidden file beside `target`, whose errors name the target."""

    def __init__(self, path: Path, target: Path) -> None:
        self._target = target
        super().__init__(path, "w+")

    def write(self, data: Any) -> int:
        with naming(self._target):
            return super().write(data)


@contextmanager
def atomic_write(path: Path, *, replace: bool = True) -> Iterator[BinaryIO]:
    """Open a file that becomes `path` only once it is complete.

    A file that it replaces passes on its owner and permissions. Without `replace`, a file at `path`
    is an error, even one that appears in the meantime.
    """
    if not replace:
        refuse_existing(path)
    check_writable(path)
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.partial")
    with naming(path):
        # NumPy would write past a BufferedWriter, and its own errors name no file.
        file = io.BufferedRandom(_PartialFile(partial, path))
    try:
        with file:
            with naming(path):
                _copy_permissions(path, partial)
            yield file
            with naming(path):
                file.flush()
                os.fsync(file.fileno())
        with naming(path):
            if not replace:
                _claim(path)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def optional_output(path: Path | None) -> AbstractContextManager[BinaryIO | None]:
    """Opened before the work, so that an output that cannot be written wastes none of it."""
    return atomic_write(path) if path else nullcontext()


def check_writable(path: Path) -> None:
    """Make the folder of `path`, and raise whatever error writing it would."""
    with naming(path):
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        # Renaming over a file ignores its permissions, and so does root.
        if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise JedError(f"{path} is read-only; choose another name or make it writable")


def refuse_existing(*paths: Path) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise _already_exists(path)


@contextmanager
def locked(path: Path) -> Iterator[bytes]:
    """Give a file's content, and keep other callers waiting until the block is left."""
    while True:
        with path.open("r+b") as file:
            with naming(path):
                fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held the lock before may have put another file in this one's place.
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield file.read()
                return


def _already_exists(path: Path) -> JedError:
    return JedError(f"{path} already exists; choose another name or remove it")


def _claim(path: Path) -> None:
    """Take a name that is free. A hard link would do it in one step, but FAT has none."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise _already_exists(path) from None


def _copy_permissions(old: Path, new: Path) -> None:
    if not old.exists():
        return
    status = old.stat()
    # Only root may give a file away, and FAT has neither owners nor modes.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(PermissionError):
            os.chown(new, owner, group)
    with suppress(PermissionError):
        new.chmod(stat.S_IMODE(status.st_mode))
