"""Reducing spectra and samples to a fixed number of values, whatever their length."""

from __future__ import annotations

import numpy as np

from ..dsp.compiled import bin_of, kernel
from ..model import Floats
from ..receivers.lines import Doubles


@kernel
def zone_levels(power: Floats, edges: Doubles, least: float) -> Floats:
    """The logarithm of each zone's share of the power, and then of its highest bin's share.

    `edges` run from 0 to 1. A zone with no bins, or with less than `least`, counts as that.
    """
    zones, total = len(edges) - 1, power.sum() + 1e-30
    levels = np.empty(2 * zones, np.float32)
    for zone in range(zones):
        part, highest = (
            power[int(edges[zone] * len(power)) : int(edges[zone + 1] * len(power))],
            0.0,
        )
        for value in part:
            highest = max(highest, value)
        levels[zone] = np.log(part.sum() / total + least)
        levels[zones + zone] = np.log(highest / total + least)
    return levels


@kernel
def root_histogram(values: Floats, low: float, high: float, bins: int) -> Floats:
    """The square root of each bin's share, which has about the same error in every bin."""
    shares = np.zeros(bins, np.float32)
    for value in values:
        shares[bin_of((value - low) / (high - low) * bins, bins)] += 1
    for at in range(bins):
        shares[at] = np.sqrt(shares[at] / max(len(values), 1))
    return shares
