"""Reading a band-limited stream between its samples."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..model import Samples
from .compiled import kernel

TAPS = 12
PHASE_BITS = 8
# Positions are whole numbers of 2**-FRACTION_BITS samples, so no rounding ever accumulates.
FRACTION_BITS = 32
REMEMBERED_RUNS = 512  # more than one piece of input can hold

Note = TypeVar("Note")

_lags = np.arange(TAPS) - (TAPS // 2 - 1) - np.arange(1 << PHASE_BITS)[:, None] / (1 << PHASE_BITS)
_window = np.i0(5 * np.sqrt(1 - (2 * _lags / TAPS) ** 2)) / np.i0(5)
_KERNELS = (np.sinc(_lags) * _window).astype(np.float32)


@kernel
def interpolate(samples: Samples, positions: NDArray[np.int64]) -> Samples:
    """The value at each position, from the TAPS samples that start at its whole part."""
    values = np.empty(len(positions), np.complex64)
    for n, position in enumerate(positions):
        first = min(max(position >> FRACTION_BITS, 0), len(samples) - TAPS)
        window = samples[first : first + TAPS]
        taps = _KERNELS[(position >> (FRACTION_BITS - PHASE_BITS)) & ((1 << PHASE_BITS) - 1)]
        i, q = np.float32(0), np.float32(0)
        for tap in range(TAPS):
            i, q = i + taps[tap] * window[tap].real, q + taps[tap] * window[tap].imag
        values[n] = complex(i, q)
    return values


@dataclass(frozen=True)
class Run(Generic[Note]):
    """Outputs from `first` on, made at one rate."""

    first: int
    position: int
    step: int
    note: Note


class Resampler(Generic[Note]):
    """A streaming resampler whose rate may change. Each change carries a note for the caller."""

    def __init__(self) -> None:
        self.outputs = 0
        self._recent = np.zeros(TAPS - 1, np.complex64)
        self._inputs = self._position = 0
        self._runs: deque[Run[Note]] = deque(maxlen=REMEMBERED_RUNS)

    def set_step(self, inputs_an_output: float, note: Note) -> None:
        # Coarse enough that rounding in a measurement seldom changes it: 1 part in 65,536.
        step = round(inputs_an_output * (1 << 16)) << (FRACTION_BITS - 16)
        self._runs.append(Run(self.outputs, self._position, step, note))

    def push(self, samples: Samples) -> Samples:
        """Make every output whose last input has now come."""
        recent = np.concatenate([self._recent, samples])
        first, step = self._position - (self._inputs << FRACTION_BITS), self._runs[-1].step
        count = max(0, -((first - (len(samples) << FRACTION_BITS)) // step))
        self._recent = recent[len(samples) :]
        self._inputs += len(samples)
        self.outputs += count
        self._position += count * step
        return interpolate(recent, first + step * np.arange(count)) if count else recent[:0]

    def inputs_for(self, outputs: int) -> int:
        """How many inputs it takes to make this many outputs, the last of them a recent one."""
        run = self.run_of(outputs - 1)
        return ((run.position + (outputs - 1 - run.first) * run.step) >> FRACTION_BITS) + 1

    def run_of(self, output: int) -> Run[Note]:
        return next((run for run in reversed(self._runs) if run.first <= output), self._runs[0])
