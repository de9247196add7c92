"""Joining the boxes that a slow sweep leaves, since no resolution shows its band as filled.

A sweep moves its power about its band and keeps the sum steady, which separate signals do not.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.periodogram import ranked, runs_of, wrapped
from ..dsp.spectrogram import Spectrogram, band_levels, band_profile, mean_of
from .boxes import Box
from .grouping import Detection

FEWEST_PARTS = 3
LEAST_SNR = 2  # in the whole band; under it, noise hides whether the sum is steady
STEADY, MOST_IN_ONE_BIN = 1.5, 0.5  # the sum's upper decile over its lower; a share of the time


@dataclass
class _Chain:
    """Boxes that follow one another closely, in bands that touch."""

    parts: list[Detection]
    low: float
    high: float
    end: int

    def takes(self, box: Box) -> bool:
        touches = box.center - box.width / 2 < self.high and box.center + box.width / 2 > self.low
        return touches and box.start - self.end < min(box.length, self.parts[-1].box.length)

    def add(self, part: Detection) -> None:
        box = part.box
        self.parts.append(part)
        self.low = min(self.low, box.center - box.width / 2)
        self.high, self.end = max(self.high, box.center + box.width / 2), max(self.end, box.end)


def with_sweeps_joined(found: list[Detection], image: Spectrogram, samples: int) -> list[Detection]:
    chains: list[_Chain] = []
    for each in sorted(found, key=lambda each: each.box.start):
        if each.box.length == samples or each.box.snr < LEAST_SNR:
            continue
        open_ones = [chain for chain in chains if chain.takes(each.box)]
        chain = open_ones[0] if open_ones else _Chain([], np.inf, -np.inf, 0)
        for other in open_ones[1:]:
            chains.remove(other)
            for part in other.parts:
                chain.add(part)
        chain.add(each)
        chains += [chain] * (not open_ones)
    for chain in chains:
        for whole, parts in _sweeps(chain, image, samples):
            first = min(map(found.index, parts))
            found = [*found[:first], whole, *(each for each in found[first:] if each not in parts)]
    return found


def _sweeps(
    chain: _Chain, image: Spectrogram, samples: int
) -> list[tuple[Detection, list[Detection]]]:
    if len(chain.parts) < FEWEST_PARTS:
        return []
    resolution, center, width = (
        image.resolution,
        (chain.low + chain.high) / 2,
        chain.high - chain.low,
    )
    low, high = resolution.bins_of(center, width)
    noise = mean_of(band_profile(image.floor[None], 0, 1, low, high, 1))
    snrs = band_levels(image.levelled, 0, image.rows, low - 1, high + 1, 1) / noise - 1
    sweeps, row = [], resolution.row_samples
    for top, bottom in runs_of(snrs > max(LEAST_SNR, ranked(snrs, 0.9) / 4), 0).tolist():
        start, end = top * row, samples if bottom == image.rows else bottom * row
        parts = [each for each in chain.parts if start <= each.box.peak < end]
        if len(parts) < FEWEST_PARTS:
            continue
        during, bins = snrs[top:bottom], np.arange(low, high) % image.bins
        strongest = image.levelled[top:bottom, bins].argmax(1) * 4 // len(bins)
        is_moving = np.bincount(strongest).max() < MOST_IN_ONE_BIN * len(during)
        if is_moving and ranked(during, 0.9) < STEADY * ranked(during, 0.1):
            surest, snr = max(parts, key=lambda each: each.log_odds), mean_of(during)
            level = mean_of(band_levels(image.power, top, bottom, low, high, 1))
            # The parts' own edges are rough, so the band is taken from the mean spectrum.
            profile = band_profile(image.levelled, top, bottom, low, high, 1) / noise - 1
            first, last = (low + runs_of(profile > mean_of(profile) / 4, len(profile))[0]).tolist()
            narrowing = (high - low) / (last - first)
            box = replace(
                surest.box,
                resolution=resolution,
                start=start,
                end=end,
                center=wrapped(resolution.frequency((first + last) / 2)),
                width=(last - first) / image.bins,
                level=level * (1 + snr * narrowing) / (1 + snr),
                snr=snr * narrowing,
            )
            sweeps.append((replace(surest, box=box), parts))
    return sweeps
