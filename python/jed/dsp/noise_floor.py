"""Estimates of the noise's level, from order statistics that signals hardly move."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from ..model import Floats

GROUPS = 32  # that rows or bins are pooled into before they are ranked
LOOKS_A_PIXEL = 7.6  # independent ones in eight Hann frames that overlap by half
FLOOR_BINS, FLOOR_GROUP, FLOOR_PERCENTILE = 256, 4, 8


def noise_quantiles(looks: Any, share: float) -> Any:
    """The level, over its mean, that an average of noise powers stays under with this chance."""
    return special.gammaincinv(looks, share) / looks


noise_quantile = lru_cache(maxsize=1024)(noise_quantiles)


def row_gain(power: Floats) -> Floats:
    """How each row's quietest frequencies compare with their usual level.

    This follows an AGC, and the noise that a saturating signal pushes down.
    """
    width = power.shape[1] // GROUPS
    # Not a matrix product, after which BLAS's threads would spin on the other core.
    groups = np.einsum("rgw->rg", power.reshape(len(power), GROUPS, width))
    usual = np.sort(groups, 0)[len(groups) // 4]
    # A signal that is on for most of the time would make its pauses look like a fall in gain.
    ratios = (groups / usual)[:, usual < 2.5 * np.median(usual)]
    # A median in time keeps a step, and takes away the noise of so few groups.
    # It is taken in two dimensions because SciPy 1.15 corrupts memory on a very short row.
    gain = ndimage.median_filter(np.sort(ratios, 1)[:, 2:3], (5, 1), mode="mirror")[:, 0]
    return gain * (groups.min() / width)


def background(power: Floats) -> Floats:
    """Each bin's usual level, from its lower quartile in time. It includes steady signals."""
    pooled = max(1, len(power) // GROUPS)
    means = power[: len(power) // pooled * pooled].reshape(-1, pooled, power.shape[1]).mean(1)
    quartile = noise_quantile(LOOKS_A_PIXEL * pooled, 0.25) if len(means) > 1 else 1
    return np.sort(means.T)[:, len(means) // 4] / np.float32(quartile)


def local_floor(levels: Floats) -> Floats:
    """The lowest level within reach of each bin, smoothed. It excludes steady signals."""
    groups = np.log(levels.reshape(-1, FLOOR_GROUP).mean(1))
    reach = FLOOR_BINS // FLOOR_GROUP
    low = ndimage.percentile_filter(groups, FLOOR_PERCENTILE, min(reach, len(groups)), mode="wrap")
    return np.repeat(np.exp(ndimage.uniform_filter1d(low, reach, mode="wrap")), FLOOR_GROUP)


def lowest_level(levels: NDArray[np.floating], looks: float) -> float:
    """The noise's level under a band of cells, of which most may hold signals."""
    share = FLOOR_PERCENTILE / 100
    rank = int(share * len(levels))
    return float(np.partition(levels, rank)[rank]) / noise_quantile(looks, share)
