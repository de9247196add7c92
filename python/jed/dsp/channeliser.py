"""Shifting a channel to zero, filtering it and dropping the samples that it does not need."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy import special

from ..model import Floats, Samples
from .compiled import kernel

KAISER_BETA = 6.0  # about 63 dB down
TAPS_A_SYMBOL = 8
# In cycles an output sample: a zoom's filter is flat to the first, and 6 dB down at the second.
ZOOM_FLAT, ZOOM_CUTOFF = 0.3, 0.42
TAP_GROUP = 16  # a whole number of these fills the processor's vector registers


@lru_cache(maxsize=64)
def _window(count: int) -> np.ndarray:
    return special.i0(KAISER_BETA * np.sqrt(1 - np.linspace(-1, 1, count) ** 2))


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
        self._taps = _shifted(self._low_pass, float(center))
        self._step = round(-center * self.decimation % 1 * 2**64) % 2**64

    def hold(self, level: complex) -> None:
        """Take the past to have been at this level, so that DC does not start with a step."""
        self._held[:] = level

    def push(self, samples: Samples) -> Samples:
        held = np.concatenate([self._held, samples])
        count = (len(held) - len(self._low_pass)) // self.decimation + 1
        self._held = held[count * self.decimation :]
        phase, self._phase = self._phase, (self._phase + count * self._step) % 2**64
        parts, cycles = held.view(np.float32), (phase / 2**64, self._step / 2**64)
        return _down_converted(parts, self._taps, self.decimation, count, *cycles)


@kernel
def _shifted(low_pass: np.ndarray, center: float) -> Floats:
    """The weights of I and Q in turn, for an output's I and for its Q. Zeros pad their ends."""
    taps = np.zeros((2, -(-len(low_pass) // TAP_GROUP) * 2 * TAP_GROUP), np.float32)
    step = np.exp(-2j * np.pi * center)
    oscillator = np.exp(2j * np.pi * center * (len(low_pass) // 2))
    for n in range(len(low_pass)):
        tap = low_pass[n] * oscillator
        taps[0, 2 * n], taps[0, 2 * n + 1] = tap.real, -tap.imag
        taps[1, 2 * n], taps[1, 2 * n + 1] = tap.imag, tap.real
        oscillator *= step
    return taps


@kernel
def _down_converted(
    parts: Floats, taps: Floats, decimation: int, count: int, phase: float, frequency: float
) -> Samples:
    outputs = np.empty(count, np.complex64)
    oscillator, step = np.exp(2j * np.pi * phase), np.exp(2j * np.pi * frequency)
    for n in range(count):
        # An unsigned index needs no test for being negative, so the loop is vectorised.
        first, i, q = np.uint64(2 * n * decimation), np.float32(0), np.float32(0)
        for tap in range(np.uint64(min(taps.shape[1], len(parts) - 2 * n * decimation))):
            i, q = i + taps[0, tap] * parts[first + tap], q + taps[1, tap] * parts[first + tap]
        outputs[n] = complex(i, q) * oscillator
        oscillator *= step
    return outputs


def zoom_on(center: float, width: float, most: int = 1 << 30) -> tuple[float, int]:
    """The shift and the decimation that keep a band, and half its width again on each side."""
    # A DC spike near the band stays at 0 Hz, where the estimator knows it. Any other band is put
    # off the middle, so that its carrier is not taken for DC.
    offset = center if abs(center) < 1.2 * width else 0.6 * width
    decimation = min(int(ZOOM_FLAT / (abs(offset) + width)), most)
    return (center - offset, decimation) if decimation > 1 else (0.0, 1)
