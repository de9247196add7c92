"""One long transform of a window of samples, from which any band can be read back."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..model import Floats, Samples
from .compiled import also_in_kernels, kernel, norm

TAPERED_SHARE = 16  # one in this many samples at each end, so that strong lines do not leak

Frequency = TypeVar("Frequency", float, NDArray[np.float64])


class Periodogram:
    """Bins run from the lowest frequency up, and their powers add up to the samples' mean power."""

    def __init__(self, samples: Samples) -> None:
        self.size = 2 * fft.next_fast_len(-(-len(samples) // 2))
        self.filled = len(samples) / self.size
        self.bins: Samples = fft.fft(_tapered(samples, self.size), overwrite_x=True)
        self.power, self._below = _powers_and_sums(self.bins)
        self.notes: dict[object, bool] = {}
        """Slow tests that estimators have made on it, so that none is made twice."""

    def frequency(self, at: float) -> float:
        """In cycles a sample. Bin k runs from k to k + 1."""
        return wrapped((at - 0.5) / self.size - 0.5)

    def position(self, frequency: float) -> float:
        return (frequency + 0.5) * self.size + 0.5

    def power_below(self, edges: NDArray[np.integer]) -> NDArray[np.float64]:
        """Differences of these are the power between two bins, even round the band's ends."""
        return _sums_at(self._below, edges)

    def power_in(self, low: int, high: int) -> float:
        (turns, first), (more, end) = divmod(low, self.size), divmod(high, self.size)
        return float(self._below[end] - self._below[first] + (more - turns) * self._below[-1])

    def peak(self, low: int, high: int) -> int:
        return low + int(power_of(self.cut(low, high)).argmax())

    def cut(self, low: int, high: int) -> Samples:
        """These bins, wrapping round at the ends."""
        if low >= 0 and high <= self.size:
            return self.bins[low:high]
        return self.bins.take(np.arange(low, high), mode="wrap")

    def baseband(self, bins: Samples, size: int) -> Samples:
        """The samples that some bins stand for, `size` of them to the whole transform."""
        return fft.ifft(bins, size, norm="forward")[: max(1, round(size * self.filled))]


def power_of(values: Samples) -> Floats:
    return values.real**2 + values.imag**2


@also_in_kernels
def wrapped(cycles: Frequency) -> Frequency:
    """A frequency, or a difference of two, from -0.5 to 0.5 cycles a sample."""
    return cycles - (cycles + 0.5) // 1


@kernel
def moving_mean(values: NDArray[np.floating], length: int) -> NDArray[np.float64]:
    """Centred, and level at both ends."""
    length = max(1, min(length, len(values)))
    sums, means = np.zeros(len(values) + 1), np.empty(len(values))
    for n in range(len(values)):
        sums[n + 1] = sums[n] + values[n]
    for n in range(len(values)):
        first = min(max(n - length // 2, 0), len(values) - length)
        means[n] = (sums[first + length] - sums[first]) / length
    return means


@also_in_kernels
def ranked(values: NDArray[np.floating], share: float = 0.5) -> float:
    """The value with this share of the others below it; far quicker than np.quantile."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


@kernel
def runs_of(mask: NDArray[np.bool_], gap: int) -> NDArray[np.intp]:
    """The first index and the end of each run of True, as rows. A run may have gaps this long."""
    runs, count = np.empty((len(mask) // 2 + 1, 2), np.intp), 0
    for n in range(len(mask)):
        if mask[n]:
            if count == 0 or n - runs[count - 1, 1] > gap:
                runs[count, 0], count = n, count + 1
            runs[count - 1, 1] = n + 1
    return runs[:count]


@kernel
def _tapered(samples: Samples, size: int) -> Samples:
    """Every other one is negated, which puts 0 Hz in the middle of their transform."""
    padded, count, ramp = np.zeros(size, np.complex64), len(samples), len(samples) // TAPERED_SHARE
    gain = np.float32(1.04 / np.sqrt(size * count))
    for n in range(count):
        padded[n] = samples[n] * (-gain if n & 1 else gain)
    for n in range(ramp):
        height = np.float32(np.sin(np.pi / 2 * (n + 0.5) / ramp) ** 2)
        padded[n] *= height
        padded[count - 1 - n] *= height
    return padded


@kernel
def _powers_and_sums(bins: Samples) -> tuple[Floats, NDArray[np.float64]]:
    power, sums = np.empty(len(bins), np.float32), np.zeros(len(bins) + 1)
    for k in range(len(bins)):
        power[k] = norm(bins[k])
        sums[k + 1] = sums[k] + power[k]
    return power, sums


@kernel
def _sums_at(sums: NDArray[np.float64], edges: NDArray[np.integer]) -> NDArray[np.float64]:
    values, size = np.empty(len(edges)), len(sums) - 1
    for n, edge in enumerate(edges):
        values[n] = sums[edge] if 0 <= edge < size else sums[edge % size] + edge // size * sums[-1]
    return values
