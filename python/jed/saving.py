"""Saving each signal as a SigMF recording of its own, on a thread that nothing has to wait for."""

from __future__ import annotations

import json
import os
import queue
import re
import threading
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path

from .errors import JedError, SettingError, check_range, describe
from .excerpts import Excerpt
from .files import atomic_write, check_writable
from .metadata import UNKNOWN
from .modulations import traits
from .recordings import SIGMF_PAIR
from .recordings.captures import FREQUENCY, Captures, Fields
from .recordings.merging import annotation_of
from .recordings.sigmf import new_metadata
from .signal import Signal, iso_time

FILE_LIMIT, FOLDER_LIMIT = 64e6, 4e9  # bytes
BACKLOG_BYTES, METADATA_BYTES = 1 << 26, 4096


class Selection:
    """Labels, families and `unknown`, in any letter case. None stands for every signal."""

    def __init__(self, only: Iterable[str] | str | None, labels: Sequence[str]) -> None:
        families = (traits(each).family for each in labels)
        known = dict.fromkeys([*labels, *filter(None, families), UNKNOWN])
        words = only.replace(",", " ").split() if isinstance(only, str) else only
        self._words = None if words is None else {str(each).lower() for each in words}
        for word in () if self._words is None else self._words or {""}:
            if word not in map(str.lower, known):
                raise SettingError(
                    f"there is no label or family '{word}'; choose from {', '.join(known)}"
                )

    def __call__(self, signal: Signal) -> bool:
        own = {signal.label.lower(), str(signal.family).lower()}
        return self._words is None or bool(own & self._words)


class Saver:
    """Nothing in `folder` is replaced or removed, and what it already holds counts to its limit.

    A signal's name starts with its time, or else with `prefix`. Unless `may_wait`, signals are
    left out while the disk is behind.
    """

    def __init__(
        self,
        folder: Path,
        file_limit: float = FILE_LIMIT,
        folder_limit: float = FOLDER_LIMIT,
        prefix: str = "signal",
        may_wait: bool = False,
    ) -> None:
        check_range("a saved file's limit", file_limit, 1e4, 1e15)
        check_range("the saving folder's limit", folder_limit, 1e4, 1e18)
        check_writable(folder / "signal")
        self._folder, self._prefix, self._may_wait = folder, prefix, may_wait
        self._file_limit, self._folder_limit = file_limit, folder_limit
        self._used = sum(each.stat(follow_symlinks=False).st_size for each in os.scandir(folder))
        self._queue: queue.Queue[Excerpt | None] = queue.Queue()
        self._put = self._written = 0
        self._files: dict[tuple[int, float], _File] = {}
        self._warned: set[str] = set()
        self._thread: threading.Thread | None = None
        self.has_stopped = False

    def save(self, excerpt: Excerpt) -> None:
        if self._put - self._written > BACKLOG_BYTES and self._may_wait:
            self._queue.join()
        if self._put - self._written > BACKLOG_BYTES:
            self._warn("the disk cannot keep up, so some signals are cut short or not saved")
            excerpt = replace(excerpt, samples=excerpt.samples[:0], is_last=True)
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()
        self._put += excerpt.samples.nbytes
        self._queue.put(excerpt)

    def flush(self) -> None:
        """Wait until all is on the disk. Saving may go on afterwards."""
        if self._thread:
            self._queue.put(None)
            self._thread.join()
            self._thread = None

    def _run(self) -> None:
        while True:
            excerpt = self._queue.get()
            try:
                if excerpt is None:
                    return self._close_all()
                self._written += excerpt.samples.nbytes
                self._write(excerpt)
            except (OSError, JedError) as error:
                self._stop(describe(error))
            finally:
                self._queue.task_done()

    def _write(self, excerpt: Excerpt) -> None:
        key = excerpt.origin, excerpt.shift
        if excerpt.number == 0 and len(excerpt.samples) and not self.has_stopped:
            if (
                self._used + min(excerpt.samples.nbytes, self._file_limit) + METADATA_BYTES
                > self._folder_limit
            ):
                return self._stop_at_limit()
            self._files[key] = _File(self._free_name(excerpt.signal), excerpt)
            self._used += METADATA_BYTES
        if (file := self._files.get(key)) is None:
            return None
        room = min(self._file_limit - file.size, self._folder_limit - self._used)
        self._used += file.append(excerpt, int(room))
        is_cut = room < excerpt.samples.nbytes
        if is_cut or excerpt.is_last:
            self._files.pop(key).close()
        if is_cut and self._used + 8 > self._folder_limit:
            self._stop_at_limit()
        elif is_cut:
            self._warn(
                f"a signal is saved only up to the limit of {self._file_limit / 1e6:g} MB a file"
            )
        return None

    def _free_name(self, signal: Signal) -> Path:
        when = f"{self._prefix}_{signal.start:010d}"
        if signal.time:
            when = signal.time.strftime("%Y%m%dT%H%M%S.%f")[:-3] + "Z"
        where = "" if signal.frequency is None else f"_{signal.frequency:.0f}Hz"
        # To rtl_433, a bare OOK, AM or FM in a name says that the file is already demodulated.
        stem = re.sub(r"[^\w.+-]", "-", f"{when}{where}_{signal.label}signal")[-150:].lstrip(".")
        taken = {each.stem for each in self._files.values()}
        stems = (self._folder / (stem + f"-{number}" * (number > 1)) for number in count(1))
        return next(
            each
            for each in stems
            if each not in taken and not any(os.path.lexists(f"{each}{end}") for end in SIGMF_PAIR)
        )

    def _close_all(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def _stop_at_limit(self) -> None:
        self._stop(f"{self._folder} has reached its limit of {self._folder_limit / 1e6:g} MB")

    def _stop(self, cause: str) -> None:
        if not self.has_stopped:
            self._warn(f"{cause}, so no more signals are saved")
        self.has_stopped = True
        try:
            self._close_all()
        except (OSError, JedError):
            self._stop(cause)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(message, stacklevel=1)


class _File:
    """It gets its name, and its metadata, only once it is whole."""

    def __init__(self, stem: Path, first: Excerpt) -> None:
        self.stem, self.size, self._stack = stem, 0, ExitStack()
        self._first = replace(first, samples=first.samples[:0].copy())
        self._meta, self._data = (
            self._stack.enter_context(atomic_write(Path(f"{stem}{end}"), replace=False))
            for end in SIGMF_PAIR
        )
        self._is_spoilt = False

    def append(self, excerpt: Excerpt, most_bytes: int) -> int:
        samples = excerpt.samples[: max(most_bytes, 0) // 8]
        self._first, self._is_spoilt = replace(self._first, signal=excerpt.signal), True
        self._data.write(samples.data)
        self.size, self._is_spoilt = self.size + samples.nbytes, False
        return samples.nbytes

    def close(self) -> None:
        with self._stack:
            if self._is_spoilt:
                raise JedError(f"{self.stem} could not be written")
            self._meta.write(
                json.dumps(_metadata(self.stem, self._first, self.size // 8), indent=1).encode()
            )
            self._meta.flush()  # a full disk then leaves no samples without their metadata


def _metadata(path: Path, excerpt: Excerpt, length: int) -> Fields:
    signal, has_rate = excerpt.signal, excerpt.stream_rate != 1
    meta = new_metadata(excerpt.rate if has_rate else None)
    capture = meta["captures"][0]
    if signal.frequency is not None and has_rate:
        capture[FREQUENCY] = signal.frequency - excerpt.center * excerpt.rate
    if signal.time and has_rate:
        lead = timedelta(seconds=(signal.start - excerpt.first) / excerpt.stream_rate)
        capture["core:datetime"] = iso_time(signal.time - lead)
    meta["global"]["core:description"] = (
        f"Cut from sample {excerpt.first} on, moved down by {excerpt.shift:.9g} cycles a sample "
        f"and decimated by {excerpt.decimation}"
    )
    start = min(max(signal.start - excerpt.first, 0) // excerpt.decimation, length - 1)
    end = min((signal.start + signal.count - excerpt.first) // excerpt.decimation, length)
    own = replace(
        signal, start=start, count=max(end - start, 1), center=excerpt.center * excerpt.rate
    )
    meta["annotations"] = [annotation_of(own, excerpt.rate, Captures(path, meta))]
    return meta
