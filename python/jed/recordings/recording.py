"""What every recording offers."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..anchor import Anchor
from ..errors import RecordingError, SettingError, check_count

if TYPE_CHECKING:
    from .archive import Stretch

CHUNK_SAMPLES = 1 << 18
LARGEST_PART = 1e30
PROBES, PROBE_SAMPLES = 16, 4096
EARLIEST_S, LATEST_S = 1e8, 1e11  # a radio's clock that was never set counts from 0
HILBERT_REACH = 1024  # samples either way; flat from 0.1% of the sample rate up


@dataclass(frozen=True)
class Annotation:
    """A labelled stretch. `center` and `bandwidth` are in cycles a sample."""

    start: int
    count: int
    label: str
    center: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None


@dataclass(frozen=True)
class StoredMetadata:
    """A SigMF recording's metadata as it was read."""

    path: Path
    meta: dict[str, Any]
    data: Stretch


class Source:
    """Samples that can be read once, in order. `sample_rate` is None if nothing gives it."""

    path: Path
    sample_rate: float | None = None
    sigmf: StoredMetadata | None = None
    is_real = False
    is_live = False
    full_scale: float | None = None
    """The level at which its format clips. Floats have none."""
    anchors: tuple[Anchor, ...] = (Anchor(),)
    """One for each stretch that does not continue the one before, as after a retune."""

    @property
    def name(self) -> str:
        """What messages call it."""
        return str(self.sigmf.path if self.sigmf else self.path)

    @property
    def breaks(self) -> tuple[int, ...]:
        return tuple(each.start for each in self.anchors[1:])

    def anchor_at(self, index: int) -> Anchor:
        return self.anchors[bisect_right(self.anchors, index, key=lambda each: each.start) - 1]

    def count_from(self, start: int, count: int | None = None) -> int | None:
        """How many samples there are from `start` on, up to `count`, if that is known."""
        raise NotImplementedError

    def chunks(
        self, start: int = 0, count: int | None = None
    ) -> Iterator[tuple[int, NDArray[np.complex64]]]:
        """Yield each chunk with the index of its first sample. No chunk spans a break."""
        raise NotImplementedError


class Recording(Source):
    """A file of `length` samples, which can be read in any order."""

    annotations: Callable[[], list[Annotation]] = list
    is_sound_file = False

    def __init__(self, path: Path, length: int, is_real: bool) -> None:
        if length < 1:
            raise RecordingError(f"{path} holds no samples")
        self.path, self.length, self.is_real = path, length, is_real

    def notice_audio(self) -> None:
        """Read it as real if Q only repeats I, or is empty beside sound that has no low end."""
        if self.is_real:
            return
        count = min(self.length, PROBE_SAMPLES)
        starts = np.unique(np.linspace(0, self.length - count, PROBES, dtype=int))
        i, q = np.stack([self._read_parts(start, count) for start in starts]).transpose(2, 0, 1)
        i, q = _finite(i), _finite(q)
        if q.any():
            self.is_real = self.is_sound_file and np.array_equal(i, q)
        elif i.any():
            # Baseband BPSK, AM or OOK may have no Q either, but they fill the band at 0 Hz.
            density = (np.abs(np.fft.rfft(i * np.hanning(count))) ** 2).sum(0)
            self.is_real = bool(density[2 : 3 + count // 200].mean() < 0.03 * density.mean())

    def read(self, start: int, count: int) -> NDArray[np.complex64]:
        """Return these samples, with full scale at 1. Real ones become their analytic signal."""
        if not self.is_real:
            return self._read_parts(start, count).view(np.complex64).reshape(-1)
        first, end = start - HILBERT_REACH, start + count + HILBERT_REACH
        inside = self._read_parts(max(first, 0), min(end, self.length) - max(first, 0))[:, 0]
        inside = _finite(inside)
        return _analytic(np.pad(inside, (max(-first, 0), max(end - self.length, 0))))

    def count_from(self, start: int, count: int | None = None) -> int:
        check_count("start", start, 0)
        if start >= self.length:
            raise SettingError(f"start is {start}, but {self.path} has only {self.length} samples")
        if count is not None:
            check_count("count", count, 1)
        return min(self.length - start, count or self.length)

    def chunks(
        self, start: int = 0, count: int | None = None
    ) -> Iterator[tuple[int, NDArray[np.complex64]]]:
        end = start + self.count_from(start, count)
        for stop in [*(index for index in self.breaks if start < index < end), end]:
            for at in range(start, stop, CHUNK_SAMPLES):
                yield at, self.read(at, min(CHUNK_SAMPLES, stop - at))
            start = stop

    def _read_parts(self, start: int, count: int) -> NDArray[np.float32]:
        """Return [count, 2] for I and Q, or [count, 1 or more] with a real signal first."""
        raise NotImplementedError


def unix_time(seconds: float) -> datetime | None:
    is_set = EARLIEST_S < seconds < LATEST_S
    return datetime.fromtimestamp(seconds, timezone.utc) if is_set else None


def _finite(parts: NDArray[np.float32]) -> NDArray[np.float32]:
    """With zero for NaN and for anything that would overflow a filter."""
    return np.where(np.abs(parts) < LARGEST_PART, parts, np.float32(0))


def _analytic(real: NDArray[np.float32]) -> NDArray[np.complex64]:
    """Filter out the negative frequencies, and drop HILBERT_REACH samples at each end."""
    lags = np.arange(-HILBERT_REACH, HILBERT_REACH + 1)
    taps = np.divide(2 / np.pi, lags, np.zeros(len(lags)), where=lags % 2 == 1)
    size = 16 * HILBERT_REACH
    response = np.fft.rfft(taps * np.kaiser(len(lags), 6), size)
    kept, count = size - 2 * HILBERT_REACH, len(real) - 2 * HILBERT_REACH
    analytic = real[HILBERT_REACH:-HILBERT_REACH].astype(np.complex64)
    for at in range(0, count, kept):
        filtered = np.fft.irfft(np.fft.rfft(real[at : at + size], size) * response)
        analytic.imag[at : at + kept] = filtered[2 * HILBERT_REACH :][: count - at]
    return analytic
