"""What every recording offers."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import RecordingError, SettingError, check_count

CHUNK_SAMPLES = 1 << 18
HILBERT_REACH = 1024  # samples either way; flat from 0.1% of the sample rate up


class Recording:
    """A file of `length` samples. `sample_rate` is None if the file does not say."""

    sample_rate: float | None = None
    breaks: tuple[int, ...] = ()
    """Indices of samples that do not continue the one before, as after a retune."""

    def __init__(self, path: Path, length: int, is_real: bool) -> None:
        if length < 1:
            raise RecordingError(f"{path} holds no samples")
        self.path, self.length, self.is_real = path, length, is_real

    def read(self, start: int, count: int) -> NDArray[np.complex64]:
        """Return these samples, with full scale at 1. Real ones become their analytic signal."""
        if not self.is_real:
            return self._read_parts(start, count).view(np.complex64).reshape(-1)
        first, end = start - HILBERT_REACH, start + count + HILBERT_REACH
        inside = self._read_parts(max(first, 0), min(end, self.length) - max(first, 0))[:, 0]
        inside = np.nan_to_num(inside, posinf=0, neginf=0)
        return _analytic(np.pad(inside, (max(-first, 0), max(end - self.length, 0))))

    def count_from(self, start: int, count: int | None = None) -> int:
        """How many samples there are from `start` on, up to `count`."""
        check_count("start", start, 0)
        if start >= self.length:
            raise SettingError(f"start is {start}, but {self.path} has only {self.length} samples")
        if count is not None:
            check_count("count", count, 1)
        return min(self.length - start, count or self.length)

    def chunks(
        self, start: int = 0, count: int | None = None
    ) -> Iterator[tuple[int, NDArray[np.complex64]]]:
        """Yield each chunk with the index of its first sample. No chunk spans a break."""
        end = start + self.count_from(start, count)
        for stop in [*(index for index in self.breaks if start < index < end), end]:
            for at in range(start, stop, CHUNK_SAMPLES):
                yield at, self.read(at, min(CHUNK_SAMPLES, stop - at))
            start = stop

    def _read_parts(self, start: int, count: int) -> NDArray[np.float32]:
        """Return [count, 2] for I and Q, or [count, 1 or more] with a real signal first."""
        raise NotImplementedError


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
