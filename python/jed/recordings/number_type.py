"""Telling from a file's bytes that its numbers are not of the type that it claims.

Each test looks for something that samples of the claimed type do not do, in probes spread over the
file. Silence and noise-free patterns could be anything, and are left alone.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

INTEGERS = ("i1", "u1", "i2", "u2", "i4", "u4")
FEWEST_BYTES = 1024
FEWEST_VALUES = 6  # distinct ones
LARGEST_FLOAT, SMALLEST_FLOAT = 1e15, 1e-20
FLOAT_SPREAD = 2.0**12  # between the 10th and 90th percentiles; Gaussian noise has 13
# The largest distance between two cumulative distributions that are alike, and the least
# between two that differ.
ALIKE, DIFFERENT = 0.08, 0.15


def other_type(probes: list[Bytes], claimed: np.dtype) -> np.dtype | None:
    """The type that the numbers look like, if they cannot be of the claimed one.

    Each probe starts at a number's first byte.
    """
    probes = [each[: len(each) // 16 * 16] for each in probes if len(each) >= FEWEST_BYTES]
    if claimed.byteorder == ">":
        probes = [each.view(claimed).byteswap().view(np.uint8) for each in probes]
    probes = [each for each in probes if len(np.unique(each.view("<u4"))) >= FEWEST_VALUES]
    if not probes or claimed.str[1:] in ("f2", "i8", "u8"):
        return None
    floats = next((f"<f{size}" for size in (4, 8) if _most(probes, _are_floats, size)), None)
    if claimed.kind == "f":
        verdicts = {_could_be_floats(each, claimed.itemsize) for each in probes}
        if claimed.itemsize == 4 and True in verdicts and not all(map(_are_widened, probes)):
            return None
        is_wrong = verdicts - {None} == {False}
    else:
        is_wrong = _are_other_integers(probes, claimed)
    if floats:
        return None if floats[1:] == claimed.str[1:] else np.dtype(floats)
    if not is_wrong:
        return None
    others = [np.dtype(f"<{each}") for each in INTEGERS if each != claimed.str[1:]]
    # A signal that fills its range is near 8 bits a byte in every type, so keep the claimed size.
    size = 0 if claimed.kind == "f" else claimed.itemsize
    others.sort(key=lambda each: (min(_bits_a_byte(probes, each), 7.9), each.itemsize != size))
    return next((each for each in others if not _has_other_signedness(probes, each)), others[0])


def _most(probes: list[Bytes], test: Callable[[Bytes, int], bool], size: int) -> bool:
    return 2 * sum(test(each, size) for each in probes) > len(probes)


def _magnitudes(probe: Bytes, size: int) -> NDArray:
    """Without zeros, or the NaN and infinity that arithmetic gives. Other NaNs become infinite."""
    bits = probe.view(f"<u{size}") << 1 >> 1
    infinity, nan = np.array([np.inf, np.nan], f"<f{size}").view(bits.dtype)
    kept = bits[(bits != 0) & (bits != infinity) & (bits != nan)]
    return np.sort(np.minimum(kept, infinity).view(f"<f{size}"))


def _is_one_level(magnitudes: NDArray) -> bool:
    low, high = (float(magnitudes[len(magnitudes) * tenths // 10]) for tenths in (1, 9))
    return high < low * FLOAT_SPREAD


def _are_widened(probe: Bytes) -> bool:
    """Doubles that were once floats or integers have at most three bits in their first half."""
    return not (probe.view("<u4")[::2] << 3).any()


def _are_floats(probe: Bytes, size: int) -> bool:
    """Floats keep to a few exponents, over low bits that are random or unused."""
    magnitudes = _magnitudes(probe, size)
    if len(np.unique(magnitudes)) < FEWEST_VALUES // 2 or not _is_one_level(magnitudes):
        return False
    if size == 4 and _are_widened(probe):
        return False
    low_bits = probe.view("<i2")[:: size // 2]
    is_random = np.abs(low_bits.astype(float)).std() > 4000  # uniform bits give 9459
    median = magnitudes[len(magnitudes) // 2]
    # Integers at half of full scale read as floats near 2.
    is_usual = SMALLEST_FLOAT < median < LARGEST_FLOAT and not (size == 4 and 1.5 < median < 2.7)
    return bool(is_usual and (is_random or not probe[::size].any()))


def _could_be_floats(probe: Bytes, size: int) -> bool | None:
    """Negative integers read as huge floats or NaN, and positive ones as tiny. None is unsure."""
    magnitudes = _magnitudes(probe, size)
    if not len(magnitudes):
        return None
    if magnitudes[-1] < np.finfo(magnitudes.dtype).tiny:
        # A filter's output can settle at a few denormal values.
        return False if len(np.unique(magnitudes)) > 64 else None
    if np.mean(magnitudes > LARGEST_FLOAT) > 0.05:
        return None if _is_one_level(magnitudes) else False
    return True if magnitudes[-1] > SMALLEST_FLOAT else None


def _are_other_integers(probes: list[Bytes], claimed: np.dtype) -> bool:
    size = claimed.itemsize
    if size > 1 and _most(probes, _are_two_numbers, size):
        return True
    if size < 4 and _most(probes, _are_halves_of_numbers, size):
        return True
    return _has_other_signedness(probes, claimed)


def _has_other_signedness(probes: list[Bytes], claimed: np.dtype) -> bool:
    size = claimed.itemsize
    lanes = [each.view(f"<i{size}").reshape(-1, 2).T for each in probes]
    signed, unsigned = (
        sum(all(_straddles_zero(lane ^ flip) for lane in pair) for pair in lanes)
        for flip in np.array([0, np.iinfo(f"i{size}").min], f"i{size}")
    )
    right, wrong = (signed, unsigned) if claimed.kind == "i" else (unsigned, signed)
    # A clipped burst says nothing either way, so a few probes of idle noise decide.
    return not right and wrong * 8 >= len(probes)


def _bits_a_byte(probes: list[Bytes], kind: np.dtype) -> float:
    """The entropy of the integers, or of their steps, as Laplacian. The true type has the least."""
    bits = []
    for probe in probes:
        numbers = probe.view(kind).astype(np.int64)
        centred = numbers + 0.5 - (256**kind.itemsize // 2 if kind.kind == "u" else 0)
        level = min(np.abs(centred).mean(), np.abs(centred[2:] - centred[:-2]).mean() + 0.5)
        step = max(np.gcd.reduce(np.diff(numbers)), 1)  # low bits may be unused
        bits.append(np.log2(2 * np.e * level / step) / kind.itemsize)
    return float(np.mean(bits))


def _are_two_numbers(probe: Bytes, size: int) -> bool:
    """Whether each number's halves are distributed alike, as I and Q are, yet independent."""
    numbers, limits = probe.view(f"<i{size}"), np.iinfo(f"i{size}")
    numbers = numbers[~np.isin(numbers, [0, -1, limits.min, limits.max])]  # silent or clipped
    if len(numbers) < FEWEST_BYTES // 8:
        return False
    low, high = numbers.view(f"<i{size // 2}").reshape(-1, 2).T
    if _distance(low, high) > ALIKE or _distance_from_uniform(low) < DIFFERENT:
        return False
    # Halves are alike too if one follows from the other, or only repeats its sign.
    differ = np.mean(np.abs(low - high.astype(float)) > 2) > 0.5
    most_values = max(len(np.unique(low)), len(np.unique(high)))
    return len(np.unique(numbers)) > (1.05 if differ else 2) * most_values


def _are_halves_of_numbers(probe: Bytes, size: int) -> bool:
    """Whether "I" is the low half of a wider number, and "Q" its high half."""
    low, high = probe.view(f"<i{size}").reshape(-1, 2).T
    if _distance_from_uniform(low) < ALIKE:
        # A real signal may fill I's range too, but it is not white, and never carries into Q.
        steps = [np.diff(each.reshape(-1, 2), axis=0).ravel() for each in (low, high.astype(float))]
        is_white = _distance_from_uniform(steps[0]) < ALIKE
        whole = probe.view(f"<i{2 * size}").astype(float).reshape(-1, 2) / 256**size
        carries = np.abs(np.diff(whole, axis=0)).mean() < 0.9 * np.abs(steps[1]).mean()
        is_signal = high.min() < high.max() and _distance_from_uniform(high) > DIFFERENT
        return bool(is_signal and (is_white or carries))
    # The high half of a small number only repeats its sign. Unsigned, its top bit is flipped.
    sign, is_negative = low >> (8 * size - 1), low < 0
    repeats = max(np.mean(high == sign), np.mean(high == sign ^ np.iinfo(low.dtype).min))
    return bool(repeats > 0.9 and 0.2 < is_negative.mean() < 0.8)


def _straddles_zero(numbers: NDArray) -> bool:
    """Whether signed numbers run smoothly through zero, and avoid full scale.

    With the wrong signedness they would jump from rail to rail. So do clipped samples, which is why
    the two values at zero and the two at the rails do not count.
    """
    levels, full_scale = np.abs(numbers + 0.5), np.iinfo(numbers.dtype).max + 1
    is_near = (levels > 1) & (levels < full_scale / 8)
    far = np.count_nonzero((levels > full_scale * 7 / 8) & (levels < full_scale - 1))
    if is_near.sum() < len(numbers) / 25:
        return False
    if is_near.sum() < 10 * far:
        # A strong signal reaches the rails too, but if oversampled it gets there in small steps.
        steps = np.abs(np.diff(numbers.astype(float)))
        return bool(steps.max() < full_scale * 3 / 4 and 0.3 < np.mean(numbers[is_near] > 0) < 0.7)
    # A constellation close to the rails thins out towards them, or else piles up on them.
    width = np.ceil(np.median(levels[is_near]) / 2)
    inner, outer = np.histogram(levels, [0, width, 2 * width])[0]
    is_smooth = 0.6 * outer < inner < (10 if width == 1 else 4) * outer
    return bool(is_smooth and 0.02 < np.mean(numbers[is_near] > 0) < 0.98)


def _distance(first: NDArray, second: NDArray) -> float:
    """The Kolmogorov-Smirnov statistic."""
    sides = np.sort(first), np.sort(second)
    points = np.concatenate(sides)
    one, other = (np.searchsorted(side, points, "right") / len(side) for side in sides)
    return float(np.abs(one - other).max())


def _distance_from_uniform(numbers: NDArray) -> float:
    limits = np.iinfo(numbers.dtype)
    return _distance(numbers, np.linspace(limits.min, limits.max, 256).round())
