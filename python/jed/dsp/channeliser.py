"""Shifting a channel to zero, filtering it and dropping the samples that it does not need."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ..model import Samples

KAISER_BETA = 6.0  # about 63 dB down
TAPS_A_SYMBOL = 8
# In cycles an output sample: a zoom's filter is flat to the first, and 6 dB down at the second.
ZOOM_FLAT, ZOOM_CUTOFF = 0.3, 0.42


@lru_cache(maxsize=64)
def _window(count: int) -> np.ndarray:
    return np.kaiser(count, KAISER_BETA)


class Channeliser:
    """A streaming down-converter. Output n is complete once input n * decimation + decimation - 1
    has arrived.

    `center` and `cutoff` are in cycles a sample; a cutoff of 0.5 or more only shifts.
    """

    def __init__(self, center: float, cutoff: float = 0.5, decimation: int = 1) -> None:
        self.decimation = decimation
        rows = 1 if cutoff >= 0.5 else int(np.ceil(TAPS_A_SYMBOL / cutoff / decimation))
        count = rows * decimation
        taps = np.sinc(2 * cutoff * (np.arange(count) - (count - 1) / 2)) * _window(count)
        self._low_pass = taps / taps.sum()
        self._held = np.zeros((rows - 1) * decimation, np.complex64)
        # A whole-number phase wraps exactly, so it is as right after a week as at the start.
        self._phase = 0
        self.retune(center)

    @classmethod
    def zooming(cls, shift: float, decimation: int) -> Channeliser:
        return cls(shift, ZOOM_CUTOFF / decimation, decimation)

    @property
    def delay(self) -> int:
        """In input samples."""
        return len(self._low_pass) // 2

    @property
    def run_in(self) -> int:
        """The inputs, in whole outputs, that come out before the first one has passed through."""
        return -(-self.delay // self.decimation) * self.decimation

    def retune(self, center: float) -> None:
        # With the shift in the taps, the oscillator only has to run at the output rate.
        lags = np.arange(len(self._low_pass)) - self.delay
        taps = self._low_pass * np.exp(-2j * np.pi * center * lags)
        self._taps = taps.astype(np.complex64).reshape(-1, self.decimation)
        self._step = round(-center * self.decimation % 1 * 2**64) % 2**64

    def hold(self, level: complex) -> None:
        """Take the past to have been at this level, so that DC does not start with a step."""
        self._held[:] = level

    def push(self, samples: Samples) -> Samples:
        rows = len(self._taps)
        held = np.concatenate([self._held, samples])
        blocks = len(held) // self.decimation
        count = blocks - rows + 1
        self._held = held[count * self.decimation :]
        if count == 0:
            return held[:0]
        if self.decimation == 1:
            filtered = np.convolve(held, self._taps[::-1, 0], "valid")
        else:
            partial = self._taps @ held[: blocks * self.decimation].reshape(blocks, -1).T
            filtered = partial[0, :count].copy()
            for row in range(1, rows):
                filtered += partial[row, row : row + count]
        turns = np.arange(count, dtype=np.uint64) * np.uint64(self._step) + np.uint64(self._phase)
        self._phase = (self._phase + count * self._step) % 2**64
        angle = turns.view(np.int64).astype(np.float32) * np.float32(2 * np.pi / 2**64)
        oscillator = np.empty(count, np.complex64)
        oscillator.real, oscillator.imag = np.cos(angle), np.sin(angle)
        return filtered * oscillator


def zoom_on(center: float, width: float, most: int = 1 << 30) -> tuple[float, int]:
    """The shift and the decimation that keep a band, and half its width again on each side."""
    # A DC spike near the band stays at 0 Hz, where the estimator knows it. Any other band is put
    # off the middle, so that its carrier is not taken for DC.
    offset = center if abs(center) < 1.2 * width else 0.6 * width
    decimation = min(int(ZOOM_FLAT / (abs(offset) + width)), most)
    return (center - offset, decimation) if decimation > 1 else (0.0, 1)
