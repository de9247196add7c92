"""Events, the ids that pair each signal's start with its end, and a log of them."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from ..errors import SettingError, describe, naming
from ..files import check_writable
from ..signal import Signal, continued, distance, plain

LONGEST_LINE = 1 << 16


@dataclass(frozen=True)
class Event:
    kind: Literal["start", "change", "end", "decision"]
    signal: Signal


class Ids:
    """They differ from run to run, since many runs may share a log."""

    def __init__(self) -> None:
        self._run, self._numbers, self._open = os.urandom(4).hex(), count(1), dict[Signal, str]()

    def of(self, event: Event) -> str:
        signal, before = event.signal, None
        if event.kind != "start":
            # After a gap in the samples, a change of name has a later start than its signal.
            nearest = min(self._open, key=lambda each: distance(each, signal), default=None)
            before = continued(self._open, signal) or nearest
        if before is not None:
            return self._open.pop(before) if event.kind == "end" else self._open[before]
        own = f"{self._run}-{next(self._numbers)}"
        self._open |= {} if event.kind == "end" else {plain(signal): own}
        return own


class Log:
    """Each line is added by one call to the system, so a kill leaves only whole lines."""

    def __init__(self, path: Path) -> None:
        self._path, self._has_failed = path, False
        check_writable(path)
        with naming(path):
            self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
            size = os.fstat(self._file).st_size
            opening, last = (
                os.pread(self._file, *each) for each in ((LONGEST_LINE, 0), (1, max(size - 1, 0)))
            )
        if opening.strip() and not opening.lstrip().startswith(b'{"event"'):
            os.close(self._file)
            raise SettingError(f"{path} is not a log of events; choose another name")
        self._lead = b"\n" * (last not in (b"", b"\n"))  # a power cut may have left half a line

    def add(self, line: str) -> None:
        data, written = self._lead + line.encode() + b"\n", 0
        try:
            with naming(self._path):
                while written < len(data):
                    written += os.write(self._file, data[written:])
            self._lead, self._has_failed = b"", False
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._file, os.fstat(self._file).st_size - written)
            if not self._has_failed:
                warnings.warn(f"{describe(error)}, so events are missing from it", stacklevel=1)
            self._has_failed = True

    def close(self) -> None:
        os.close(self._file)
