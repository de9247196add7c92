"""A blind, fractionally spaced equaliser, by Newton steps on the constant-modulus cost."""

from __future__ import annotations

import numpy as np

from ..dsp.compiled import kernel, norm
from ..model import Samples

FEW_TAPS, MANY_TAPS, MOST_STEPS = 15, 33, 10
LONG_ENOUGH = 900  # symbols, to fit the many
FREE_SHARE = 2 / 3  # of the taps; at two samples a symbol, the rest lie outside the band
RIDGE = 3e-3
LONGEST_FIT = 4096  # symbols; an echo may have changed since earlier ones
FLATTEST = 0.3  # Newton's step divides by 2 less the kurtosis, which is 0 for noise


def equalise(halves: Samples) -> tuple[Samples, float]:
    """Turn two samples a symbol, the first on time, into symbols. Both are at unit power.

    Also returns the power of the correction. One that chance would explain is not made.
    """
    count = MANY_TAPS if len(halves) > 2 * LONG_ENOUGH else FEW_TAPS
    rows, identity = windows(halves, count), np.eye(count, dtype=np.complex64)
    plain, recent = halves[: 2 * len(rows) : 2], rows[-LONGEST_FIT:]
    adjoint = recent.conj().T / np.float32(len(recent))
    inverse = np.linalg.inv(adjoint @ recent + RIDGE * identity)
    taps = identity[count // 2]
    for steps in range(MOST_STEPS):
        gain, errors, error_power = _errors(recent @ taps)
        chance, gradient = FREE_SHARE * count * error_power / len(recent), adjoint @ errors
        step = inverse @ gradient
        size = np.vdot(gradient, step).real
        if size <= (chance / 4 if steps else chance) + 1e-6:
            break
        taps = taps * np.float32(gain) + step * np.float32(min(1, 0.5 / np.sqrt(size)))
    if not steps:
        return plain, 0.0
    symbols = rows @ taps
    change = symbols - plain * np.complex64(np.vdot(plain, symbols) / len(plain))
    correction = np.vdot(change, change).real / len(plain) + 1e-12
    # James and Stein's shrinkage: the more of it may be chance, the less of it is kept.
    symbols -= change * np.float32(min(chance / correction, 1))
    return unit_power(symbols), float(correction)


def unit_power(samples: Samples) -> Samples:
    return samples * np.float32(np.sqrt(len(samples) / (np.vdot(samples, samples).real + 1e-20)))


@kernel
def windows(halves: Samples, taps: int) -> Samples:
    rows = np.zeros((len(halves) // 2, taps), np.complex64)
    for symbol in range(len(rows)):
        first = 2 * symbol - taps // 2
        for tap in range(max(-first, 0), min(taps, len(halves) - first)):
            rows[symbol, tap] = halves[first + tap]
    return rows


@kernel
def _errors(symbols: Samples) -> tuple[float, Samples, float]:
    """The gain to unit power, each symbol's step towards a steady level, and their mean power."""
    second, fourth, count = 1e-20, 0.0, len(symbols)
    for value in symbols:
        second, fourth = second + norm(value) / count, fourth + norm(value) ** 2 / count
    gain, kurtosis, error_power = 1 / np.sqrt(second), fourth / second**2, 0.0
    errors, slope = np.empty(count, np.complex64), max(2 - kurtosis, FLATTEST)
    for n in range(count):
        errors[n] = symbols[n] * np.float32(gain * (kurtosis - norm(symbols[n]) / second) / slope)
        error_power += norm(errors[n]) / count
    return gain, errors, error_power
