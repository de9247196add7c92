"""Splitting a spectrum into stretches that stand above a floor, and joining those of one signal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..dsp.noise_floor import noise_quantile
from ..dsp.periodogram import Periodogram, moving_mean, power_of, runs_of, wrapped

LEAST_RISE = 1.3  # times the floor, however long the average
FALSE_ALARMS = 1e-8  # for each cell of white noise
DEEPEST_SKIRT = 1 / 300  # of the typical density; anything lower does not join two signals
WEAKEST_PART, MOST_PARTS = 0.02, 24
LINE_BINS = 24  # a stretch with most of its power in this few is a bare tone
TONE_BINS = 64  # a band that fills fewer holds only a tone or two
WEAKEST_TONE = 0.115  # of the strongest; clipping makes harmonics up to this
WIDEST_DRIFT = 8192  # bins
DRIFT_SHARE = 0.32  # of a beat's power in one bin; a pure tone has 0.4 there
ENVELOPE_BINS = 1 << 14
LEAST_LIKENESS, LEAST_FAINT_LIKENESS = 0.15, 0.03  # of envelopes; noise dilutes that of faint tones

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


def find_clusters(cells: Array, cell_bins: int, floor: float, origin: int) -> list[Cluster]:
    """The strongest first. `cells`, from bin `origin` on, and `floor` are mean powers a bin."""
    raised = np.zeros(len(cells), bool)
    rest = cells
    for scale in (1, 4, 16, 64):
        rise = max(LEAST_RISE, noise_quantile(0.9 * scale * cell_bins, 1 - FALSE_ALARMS))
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
    edges = runs_of(raised, 0)
    powers = np.add.reduceat(excess * raised, edges[:, 0]) * cell_bins
    order = np.argsort(-powers)[:MOST_PARTS].tolist()
    bins = (origin + edges * cell_bins).tolist()
    weakest = WEAKEST_PART * powers.max(initial=0)
    return [
        Cluster(bins[each][0], bins[each][1], powers[each])
        for each in order
        if powers[each] > weakest
    ]


def join_related(
    spectrum: Periodogram, clusters: list[Cluster], joins_lines: bool
) -> tuple[list[Cluster], list[Cluster]]:
    """Split clusters into the first one with the other parts of its signal, and the rest."""
    whole, parts, others = clusters[0], clusters[:1], clusters[1:]
    fate = _CommonFate(spectrum, clusters, joins_lines)
    while others:
        others.sort(key=whole.gap_to)
        found = next((each for each in others if fate.belongs(each, whole, parts)), None)
        if found is None:
            break
        others.remove(found)
        whole, parts = whole.joined(found), [*parts, found]
    return parts, others


def is_line(spectrum: Periodogram, cluster: Cluster) -> bool:
    if cluster not in spectrum.notes:
        spectrum.notes[cluster] = _is_line(spectrum, cluster)
    return spectrum.notes[cluster]


def _is_line(spectrum: Periodogram, cluster: Cluster) -> bool:
    if cluster.width <= LINE_BINS:
        return True
    peak = spectrum.peak(cluster.low, cluster.high)
    if spectrum.power_in(peak - LINE_BINS // 2, peak + LINE_BINS // 2) > 0.8 * cluster.power:
        return True
    if cluster.width > WIDEST_DRIFT:
        return False
    # A drifting tone is wider, but beats with its own past in one steady tone.
    size = fft.next_fast_len(max(2 * cluster.width, 512))
    samples = spectrum.baseband(spectrum.cut(cluster.low, cluster.high), size)
    lag = len(samples) // 5
    beats = power_of(fft.fft(samples[lag:] * samples[:-lag].conj(), 2 * size))
    # That beat says how far it drifts in the window. A train of chirps covers its band many times.
    drift = abs(wrapped(int(beats.argmax()) / len(beats))) * size * len(samples) / lag
    return bool(
        beats.max() > DRIFT_SHARE * beats.sum() and (drift > cluster.width / 3 or size == 512)
    )


class _CommonFate:
    def __init__(self, spectrum: Periodogram, clusters: list[Cluster], joins_lines: bool) -> None:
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
        chance = 3.5 / np.sqrt(min(self._size, max(whole.width, other.width)))
        is_equal = other.power > parts[0].power / 2
        if likeness < -max(chance, LEAST_FAINT_LIKENESS if is_equal else LEAST_LIKENESS):
            return True
        return likeness > 1.5 * max(chance, LEAST_LIKENESS) and gap < 3 * whole.width

    def _envelope(self, cluster: Cluster) -> Array:
        if cluster not in self._envelopes:
            peak = self._spectrum.peak(cluster.low, cluster.high)
            low = max(cluster.low, min(peak - self._size // 2, cluster.high - self._size))
            bins = self._spectrum.cut(low, min(cluster.high, low + self._size))
            power = power_of(self._spectrum.baseband(bins, 2 * self._size)).astype(float)
            untapered = power[len(power) // 12 : len(power) - len(power) // 12]
            self._envelopes[cluster] = untapered - untapered.mean()
        return self._envelopes[cluster]
