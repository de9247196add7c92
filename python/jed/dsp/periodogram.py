"""One long transform of a window of samples, from which any band can be read back."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..model import Floats, Samples

TAPERED_SHARE = 16  # one in this many samples at each end, so that strong lines do not leak

Frequency = TypeVar("Frequency", float, NDArray[np.float64])


class Periodogram:
    """Bins run from the lowest frequency up, and their powers add up to the samples' mean power."""

    def __init__(self, samples: Samples) -> None:
        self.size = 2 * fft.next_fast_len(-(-len(samples) // 2))
        self.filled = len(samples) / self.size
        padded = np.zeros(self.size, np.complex64)
        used, ramp = padded[: len(samples)], _ramp(len(samples) // TAPERED_SHARE)
        np.multiply(samples, np.float32(1.04 / np.sqrt(self.size * len(samples))), out=used)
        used[: len(ramp)] *= ramp
        used[len(used) - len(ramp) :] *= ramp[::-1]
        padded[1::2] *= -1
        self.bins: Samples = fft.fft(padded, overwrite_x=True)
        self.power = power_of(self.bins)
        self._below = np.zeros(self.size + 1)
        np.cumsum(self.power, dtype=float, out=self._below[1:])

    def frequency(self, at: float) -> float:
        """In cycles a sample. Bin k runs from k to k + 1."""
        return wrapped((at - 0.5) / self.size - 0.5)

    def position(self, frequency: float) -> float:
        return (frequency + 0.5) * self.size + 0.5

    def power_below(self, edges: NDArray[np.integer]) -> NDArray[np.float64]:
        """Differences of these are the power between two bins, even round the band's ends."""
        turns, within = np.divmod(edges, self.size)
        return self._below[within] + turns * self._below[-1]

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


def wrapped(cycles: Frequency) -> Frequency:
    """A frequency, or a difference of two, from -0.5 to 0.5 cycles a sample."""
    return cycles - (cycles + 0.5) // 1


def moving_mean(values: NDArray[np.floating], length: int) -> NDArray[np.float64]:
    """Centred, and level at both ends."""
    length = max(1, min(length, len(values)))
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=float, out=sums[1:])
    means = np.empty(len(values))
    first, count = length // 2, len(values) - length + 1
    means[first : first + count] = (sums[length:] - sums[:count]) / length
    means[:first], means[first + count :] = means[first], means[first + count - 1]
    return means


def ranked(values: NDArray[np.floating], share: float = 0.5) -> float:
    """The value with this share of the others below it; far quicker than np.quantile."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def runs_of(mask: NDArray[np.bool_], gap: int = 0) -> NDArray[np.intp]:
    """The first index and the end of each run of True, as rows. A run may have gaps this long."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    if gap and len(edges) > 2:
        inner = edges[1:-1].reshape(-1, 2)
        edges = np.concatenate(
            [edges[:1], inner[inner[:, 1] - inner[:, 0] > gap].ravel(), edges[-1:]]
        )
    return edges.reshape(-1, 2)


@lru_cache(maxsize=32)
def _ramp(length: int) -> Floats:
    return np.sin(np.pi / 2 * (np.arange(length, dtype=np.float32) + 0.5) / max(length, 1)) ** 2
