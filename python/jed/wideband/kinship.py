"""Whether two bands that are in use at once hold one transmitter."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np
from scipy import fft

from ..model import Samples
from ..tuning.spectrum import Spectrum, power_of
from .cutout import Band

# A receiver's imbalance, clipping and distortion copy a signal to these multiples of its frequency.
MULTIPLES = (-1, -3, 5, -7, 9, 2, -2, 3)
TAKES_TURNS, GOES_TOGETHER, COHERENT = 0.2, 0.45, 0.3
SIGMAS = 4


class Kinship(Enum):
    NONE = auto()
    TONE = auto()
    """They take turns, as the tones of FSK do."""
    COPY = auto()
    """The second follows the first, as its far skirts, its mirror image and its harmonics do."""


def multiple_between(first: Band, second: Band) -> int | None:
    for multiple in MULTIPLES:
        apart = abs((second.center - multiple * first.center + 0.5) % 1 - 0.5)
        if apart < 0.5 * max(second.width, abs(multiple) * first.width):
            return multiple
    return None


def kinship(samples: Samples, first: Band, second: Band) -> Kinship:
    spectrum = Spectrum(samples)
    bins = [max(4, round(each.width * spectrum.size)) for each in (first, second)]
    chance = SIGMAS / np.sqrt(min(bins))

    def baseband(center: int, width: int) -> Samples:
        """At one rate for both, and without the ends that the transform tapers."""
        size, middle = fft.next_fast_len(3 * max(bins)), center + spectrum.size // 2
        cut = np.pad(
            spectrum.cut(middle - width // 2, middle + width // 2), (0, size - width // 2 * 2)
        )
        whole = spectrum.baseband(np.roll(cut, -(width // 2)), size)
        return whole[len(whole) // 12 : -len(whole) // 12] / (np.abs(whole).max() + 1e-30)

    own = round(first.center * spectrum.size)
    ours, theirs = baseband(own, bins[0]), baseband(round(second.center * spectrum.size), bins[1])
    levels = [each - each.mean() for each in (power_of(ours), power_of(theirs))]
    likeness = _cosine(*levels).real
    if likeness < -max(TAKES_TURNS, chance):
        return Kinship.TONE
    if likeness > max(GOES_TOGETHER, chance):
        return Kinship.COPY
    if multiple := multiple_between(first, second):
        copy = np.exp(1j * multiple * np.angle(ours))
        if abs(_cosine(copy, baseband(multiple * own, max(bins)))) > max(
            COHERENT, min(chance, 0.8)
        ):
            return Kinship.COPY
    return Kinship.NONE


def _cosine(a: np.ndarray, b: np.ndarray) -> complex:
    return complex(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-30))
