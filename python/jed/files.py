"""Writing files so that a crash or a full disk never leaves half of one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from .errors import JedError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def optional_output(path: Path | None) -> AbstractContextManager[BinaryIO | None]:
    """Opened before the work, so that an output that cannot be written wastes none of it."""
    return atomic_write(path) if path else nullcontext()


def refuse_existing(*paths: Path) -> None:
    for path in paths:
        if path.exists():
            raise JedError(f"{path} already exists; choose another name or remove it")
