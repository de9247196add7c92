"""Timing for OQPSK, whose clock and carrier both come from the pair of lines in its square."""

from __future__ import annotations

import numpy as np

from .baseband import Baseband
from .clock import Clock
from .linear import NOMINAL, Timing, follow_carrier, matched, sampled
from .lines import Doubles

ZONE = 0.016  # either side of where each line should be; the spectrum slopes too much for more


def synchronise_offset(signal: Baseband) -> Timing:
    """Q is moved half a symbol earlier, which leaves QPSK with no carrier."""
    filtered, noise_share = matched(signal, NOMINAL)
    squares = filtered[: signal.count] ** 2
    (upper, one), (lower, other) = (
        follow_carrier(squares, np.array([[side - ZONE, side + ZONE]]), 4)
        for side in (NOMINAL, -NOMINAL)
    )
    steady = filtered[: signal.count] * np.exp(-0.5j * np.pi * (upper + lower)).astype(np.complex64)
    clock, counts = np.maximum.accumulate(upper - lower) / 2, np.arange(signal.count)
    symbols = np.arange(np.ceil(clock[0]), clock[-1] - 0.5, 0.5)
    times: Doubles = np.interp(symbols, clock, counts)
    i, q = (sampled(steady, each) for each in (times, np.interp(symbols + 0.5, clock, counts)))
    halves = (i.real + 1j * q.imag) / np.float32(np.abs(i.real[::2]).mean() * 2**0.5 + 1e-20)
    center = signal.center + (upper[-1] + lower[-1] - upper[0] - lower[0]) / 4 / signal.count
    rate, score = (clock[-1] - clock[0]) / signal.count, min(one, other)
    return Timing(
        Clock(rate, score, score > 10),
        noise_share,
        center,
        steady,
        times,
        halves.astype(np.complex64),
    )
