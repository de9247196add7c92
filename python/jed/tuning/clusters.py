"""Splitting a spectrum into stretches that stand above a floor, and joining those of one signal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .spectrum import Spectrum, moving_mean, power_of, runs_of

LEAST_RISE = 1.3  # times the floor, however long the average
SIGMAS = 5.6
DEEPEST_SKIRT = 1 / 300  # of the typical density; anything lower does not join two signals
WEAKEST_PART, MOST_PARTS = 0.02, 24
LINE_BINS = 24  # a stretch with most of its power in this few is a bare tone
WEAKEST_TONE = 0.115  # of the strongest; clipping makes harmonics up to this
WIDEST_DRIFT = 256  # bins
ENVELOPE_BINS = 1024

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Cluster:
    """Bins from `low` to `high`, with `power` above the floor."""

    low: int
    high: int
    power: float

    @property
    def width(self) -> int:
        return self.high - self.low

    def gap_to(self, other: Cluster) -> int:
        return max(other.low - self.high, self.low - other.high)

    def joined(self, other: Cluster) -> Cluster:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Cluster(low, high, self.power + other.power)


def find_clusters(cells: Array, cell_bins: int, floor: float) -> list[Cluster]:
    """The strongest first. `cells` and `floor` are mean powers a bin."""
    raised = np.zeros(len(cells), bool)
    rest = cells
    for scale in (1, 4, 16, 64):
        # Wilson and Hilferty's bound on a mean of this many exponential values.
        count = 0.9 * scale * cell_bins
        rise = max(LEAST_RISE, (1 - 1 / (9 * count) + SIGMAS / (3 * count**0.5)) ** 3)
        raised |= (moving_mean(rest, scale) if scale > 1 else rest) > rise * floor
        if rise == LEAST_RISE or 16 * scale > len(cells):
            break
        # What is already found must not spread into its surroundings at the next scale.
        rest = np.minimum(cells, rise * floor)
    if not raised.any():
        return []
    excess = (cells - floor) * raised
    smooth = moving_mean(excess, -(-12 // cell_bins))
    ordered = np.sort(smooth)
    below = ordered.cumsum()
    typical = ordered[np.searchsorted(below[:-1], below[-1] / 2)]
    raised &= (smooth > DEEPEST_SKIRT * typical) | (floor > DEEPEST_SKIRT * typical)
    edges = runs_of(raised)
    powers = np.add.reduceat(excess * raised, edges[:, 0]) * cell_bins
    order = np.argsort(-powers)[:MOST_PARTS].tolist()
    weakest = WEAKEST_PART * powers.max(initial=0)
    return [
        Cluster(int(edges[each, 0]) * cell_bins, int(edges[each, 1]) * cell_bins, powers[each])
        for each in order
        if powers[each] > weakest
    ]


def join_related(
    spectrum: Spectrum, clusters: list[Cluster], joins_lines: bool
) -> tuple[list[Cluster], list[Cluster]]:
    """Split clusters into the first one with the other parts of its signal, and the rest."""
    whole, parts, others = clusters[0], clusters[:1], clusters[1:]
    kinship = _Kinship(spectrum, clusters, joins_lines)
    while others:
        others.sort(key=whole.gap_to)
        found = next((each for each in others if kinship.belongs(each, whole, parts)), None)
        if found is None:
            break
        others.remove(found)
        whole, parts = whole.joined(found), [*parts, found]
    return parts, others


def is_line(spectrum: Spectrum, cluster: Cluster) -> bool:
    if cluster.width <= LINE_BINS:
        return True
    peak = spectrum.peak(cluster.low, cluster.high)
    low, high = spectrum.power_below(np.array([peak - LINE_BINS // 2, peak + LINE_BINS // 2]))
    if high - low > 0.8 * cluster.power:
        return True
    if cluster.width > WIDEST_DRIFT:
        return False
    # A drifting tone is wider, but beats with its own past in one steady tone.
    samples = spectrum.baseband(spectrum.cut(cluster.low, cluster.high), 2 * WIDEST_DRIFT)
    lag = len(samples) // 5
    beats = power_of(fft.fft(samples[lag:] * samples[:-lag].conj(), 4 * WIDEST_DRIFT))
    return bool(beats.max() > 0.32 * beats.sum())


class _Kinship:
    def __init__(self, spectrum: Spectrum, clusters: list[Cluster], joins_lines: bool) -> None:
        self._spectrum = spectrum
        self._joins_lines = joins_lines and is_line(spectrum, clusters[0])
        self._size = fft.next_fast_len(min(max(each.width for each in clusters), ENVELOPE_BINS))
        self._envelopes: dict[Cluster, Array] = {}

    def belongs(self, other: Cluster, whole: Cluster, parts: list[Cluster]) -> bool:
        gap = whole.gap_to(other)
        if gap < 0.2 * min(whole.width, other.width) or gap < 0.05 * whole.width:
            return True
        # Steady tones, as of FM with a tone or of a repeating pattern, tell nothing by their level.
        is_comparable = other.power > WEAKEST_TONE * parts[0].power
        if self._joins_lines and is_comparable and is_line(self._spectrum, other):
            return True
        if gap > 16 * max(whole.width, other.width):
            return False
        # The tones of FSK take turns; the formants of speech and the lobes of a pulse go together.
        ours, theirs = sum(map(self._envelope, parts)), self._envelope(other)
        likeness = np.dot(ours, theirs) / (np.sqrt(np.dot(ours, ours) * theirs.dot(theirs)) + 1e-30)
        chance = max(0.15, 3.5 / np.sqrt(min(self._size, max(whole.width, other.width))))
        return likeness < -chance or (likeness > 1.5 * chance and gap < 3 * whole.width)

    def _envelope(self, cluster: Cluster) -> Array:
        if cluster not in self._envelopes:
            peak = self._spectrum.peak(cluster.low, cluster.high)
            low = max(cluster.low, min(peak - self._size // 2, cluster.high - self._size))
            bins = self._spectrum.cut(low, min(cluster.high, low + self._size))
            power = power_of(self._spectrum.baseband(bins, 2 * self._size)).astype(float)
            untapered = power[len(power) // 12 : len(power) - len(power) // 12]
            self._envelopes[cluster] = untapered - untapered.mean()
        return self._envelopes[cluster]
