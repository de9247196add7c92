"""Finding the strongest signal's band in a spectrum. Positions and widths are in bins."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ..dsp.noise_floor import lowest_level
from ..dsp.periodogram import Periodogram, moving_mean, ranked
from .clusters import LINE_BINS, Array, Cluster, find_clusters, is_line, join_related

MOST_CELLS, FEWEST_CELL_BINS = 1024, 4
FLOOR_BANDS = 64
LONGEST_SKIRTS = 2.2  # times the width with 90% of the power
CARRIER_SHARE = 0.35
FAINT_SIDEBANDS, FAINTEST_SIDEBAND = 0.005, 5e-5  # of the carrier
CLEAR_SNR = 1.5  # under it, the detector's box is better than any edges measured here
CLEANEST_AIR = 10**4.5
HIDDEN_FLOOR = 100  # times the lowest level, which is then a filter's stop band
QUANTILES = np.array([0.005, 0.05, 0.95, 0.995])
RINGS = np.unique(np.round(LINE_BINS / 2 * 2 ** np.arange(0, 16, 0.5)).astype(int))


@dataclass(frozen=True)
class Band:
    center: float
    width: float
    """What the model must see: without far skirts, but with a carrier's weak sidebands."""
    core: float
    """The width with 90% of the power."""
    bandwidth: float
    """The width with 99% of the power."""
    filled: float
    """How much of `width` holds any signal, which measures how much has been heard."""
    power: float
    floor: float
    """The noise power a bin."""
    room: float = np.inf
    """From the centre to the nearest neighbour."""
    bare_width: float | None = None
    """For a carrier, its width without the sidebands."""
    true_floor: float | None = None
    """The noise alone, if `floor` may be the signal's own skirts."""


def find_band(
    spectrum: Periodogram,
    least_floor: float,
    dc_power: float,
    near: float | None,
    least_share: float = 0,
) -> Band | None:
    """The strongest signal, or None if the spectrum is flat.

    One at `near` is preferred, if it has `least_share` of the strongest one's power.
    """
    cell_bins = max(FEWEST_CELL_BINS, spectrum.size // MOST_CELLS)
    levels, looks = _coarse_levels(spectrum)
    outer_floor = max(lowest_level(levels, looks), least_floor)
    # The spectrum is a circle. It is opened at a quiet place, so that no signal is cut in two.
    is_edge_quiet = min(levels[0], levels[-1]) < 3 * outer_floor
    origin = 0 if is_edge_quiet else int((levels.argmin() + 0.5) * looks)
    edges = origin + np.arange(0, spectrum.size + 1, cell_bins)
    cells = np.diff(spectrum.power_below(edges)) / cell_bins
    near = near if near is None else origin + (near - origin) % spectrum.size

    def above(floor: float) -> tuple[Band, Cluster] | None:
        clusters = find_clusters(cells, cell_bins, floor, origin)
        clusters = [each for each in clusters if not _is_dc_skirt(spectrum, each, dc_power)]
        if not clusters:
            return None
        if near is not None:
            spot, least = Cluster(int(near), int(near), 0), least_share * clusters[0].power
            clusters.sort(key=lambda c: (c.power < least, max(0, spot.gap_to(c) - c.width // 2)))
        joins_lines = len(clusters) > 1 and not _has_own_sidebands(spectrum, clusters, floor)
        return _measure(spectrum, *join_related(spectrum, clusters, joins_lines), floor)

    found = above(outer_floor)
    if found is None:
        return None
    band, whole = found
    # What was found may be a receiver's passband of noise, with the signal standing on that.
    plateau = cells[(whole.low - origin) // cell_bins :][: whole.width // cell_bins]
    middle = cells[max(0, int(band.center - band.bandwidth / 2) - origin) // cell_bins :]
    middle = middle[: int(band.bandwidth / cell_bins)]
    if len(middle) >= 16:
        middle = moving_mean(middle, max(len(middle) // 24, -(-24 // cell_bins)))
        floor = ranked(middle)
        is_flat = ranked(middle, 0.2) > 0.45 * floor
        inner = above(floor) if plateau.max() > 4 * floor else None
        is_elsewhere = inner and near and abs(inner[0].center - near) > inner[0].width + LINE_BINS
        if inner and not is_elsewhere and _stands_on(spectrum, *inner, band, is_flat):
            band, whole = inner
    if widened := _with_sidebands(spectrum, band, whole, outer_floor):
        return widened
    shelf = _shelf_beside(spectrum, band)
    inner = above(shelf) if shelf > HIDDEN_FLOOR * band.floor else None
    if not inner or inner[0].power <= 0.6 * band.power:
        return band
    # The shelf may be the signal's own sidelobes, unless what lies under it is too low for noise.
    is_hidden = band.power > CLEANEST_AIR * band.floor * band.bandwidth
    return replace(inner[0], true_floor=None if is_hidden else band.floor)


def band_at(spectrum: Periodogram, least_floor: float, center: float | None, width: float) -> Band:
    """Measure a band that the user gave. Without a centre, it is put where most power is."""
    if center is None:
        weights = moving_mean(moving_mean(spectrum.power, int(width)), int(width / 2))
        center = float(weights.argmax())
    sides = [(int(center + a * width), int(center + b * width)) for a, b in ((-1, -0.6), (0.6, 1))]
    flanks = [spectrum.power_in(low, high) / (high - low) for low, high in sides if high - low > 7]
    floor = max(lowest_level(*_coarse_levels(spectrum)), least_floor, min(flanks, default=0))
    low, high = int(center - width / 2), int(center + width / 2) + 1
    # A band of noise alone may be under its flanks, and must still be looked at.
    total = spectrum.power_in(low, high)
    floor = min(floor, 0.98 * total / (high - low))
    core = _spread(spectrum, low, high, floor)
    core_width = max(core[2] - core[1], width / 4)
    return Band(center, width, core_width, width, width, total - floor * (high - low), floor)


def band_within(spectrum: Periodogram, center: float, width: float, snr: float) -> Band:
    """Measure a band that the detector found, with that SNR, more finely than it could."""
    low, high = round(center - width / 2), round(center + width / 2) + 1
    total = spectrum.power_in(low, high)
    floor = max(total, 1e-20) / (high - low) / (1 + snr)
    if snr < CLEAR_SNR:
        return Band(center, width, 0.9 * width, width, width, floor * snr * width, floor)
    if 8 * width < spectrum.size:
        # The box's SNR is rough, and a floor that is too low would make sidebands out of noise.
        levels, looks = _coarse_levels(spectrum)
        around = lowest_level(levels[len(levels) // 4 : -len(levels) // 4], looks)
        snr = max(min(snr, floor * (1 + snr) / around - 1), 0.5)
        floor = max(total, 1e-20) / (high - low) / (1 + snr)
    # A box may hold only a part of a signal that drifts.
    step, level = max((high - low) // 4, 1), floor * (1 + snr / 2)
    for _ in range(4 if 4 * width < spectrum.size else 0):
        low -= step * (spectrum.power_in(low - step, low) > level * step)
        high += step * (spectrum.power_in(high, high + step) > level * step)
    band, whole = _measure(spectrum, [Cluster(low, high, floor * snr * (high - low))], [], floor)
    return _with_sidebands(spectrum, band, whole, floor) or band


def _coarse_levels(spectrum: Periodogram) -> tuple[Array, int]:
    """The mean power a bin in each of a few bands, and how many bins each has."""
    bands = min(FLOOR_BANDS, spectrum.size // 12)
    width = spectrum.size // bands
    levels = np.diff(spectrum.power_below(np.arange(bands + 1) * width)) / width
    return np.maximum(levels, 1e-12 * levels.max() + 1e-300), width


def _is_dc_skirt(spectrum: Periodogram, cluster: Cluster, dc_power: float) -> bool:
    """A DC spike wanders a little, which leaves a narrow bump when its mean is taken away."""
    reach, middle = LINE_BINS // 4 + spectrum.size // 2000, spectrum.size // 2
    bump = spectrum.power_in(middle - reach, middle + reach + 1)
    is_on_dc = (middle - cluster.low) % spectrum.size < cluster.width
    return is_on_dc and cluster.power < min(dc_power, bump / 0.7)


def _spread(spectrum: Periodogram, low: int, high: int, floor: float) -> Array:
    """Where the power above the floor reaches each of QUANTILES."""
    edges = np.arange(low, high + 1, max(1, (high - low) // 2048))
    below = spectrum.power_below(edges) - floor * edges
    below -= below[0]
    if below[-1] <= 0:
        return low + (high - low) * QUANTILES
    # Noise makes the sum wander, so count the places under each level and not the first crossing.
    return edges[0] + np.searchsorted(np.sort(below), below[-1] * QUANTILES) * (edges[1] - edges[0])


def _measure(
    spectrum: Periodogram, parts: list[Cluster], others: list[Cluster], floor: float
) -> tuple[Band, Cluster]:
    whole = reduce(Cluster.joined, parts)
    below = [each.high for each in others if each.high <= whole.low]
    beyond = [each.low for each in others if each.low >= whole.high]
    margin = min(whole.width // 8, (spectrum.size - whole.width) // 2)
    low = max([whole.low - margin, *below])
    high = min([whole.high + margin, *beyond])
    first, core_low, core_high, last = _spread(spectrum, low, high, floor) - 0.5
    core = max(core_high - core_low, 1.0)
    slack = (LONGEST_SKIRTS - 1) / 2 * core
    seen_low, seen_high = max(first, core_low - slack), min(last, core_high + slack)
    # Noise moves the far quantiles, so the centre leans on the near ones.
    center = (seen_low + seen_high + core_low + core_high) / 4
    width = max(seen_high - seen_low, 1.0)
    filled = min(width, sum(LINE_BINS if is_line(spectrum, p) else p.width for p in parts))
    room = min([np.inf, *(abs(edge - center) for edge in below + beyond)])
    return Band(center, width, core, max(last - first, 1), filled, whole.power, floor, room), whole


def _stands_on(
    spectrum: Periodogram, inner: Band, whole: Cluster, outer: Band, is_flat: bool
) -> bool:
    share, narrowing = inner.power / outer.power, outer.bandwidth / inner.bandwidth
    if (
        inner.power < 3 * inner.floor * inner.core
        or abs(inner.center - outer.center) > outer.bandwidth
    ):
        return False
    if narrowing < 4:
        return is_flat and narrowing > 2 and share > 0.5
    # A plateau that fills the stream is a radio's floor; a narrower may be a signal with a spur.
    fills_stream = outer.bandwidth > 0.6 * spectrum.size
    least_share = 0.01 if fills_stream else 0.3 if is_line(spectrum, whole) else 0.05
    return share > least_share and (is_flat or narrowing > 8)


def _shelf_beside(spectrum: Periodogram, band: Band) -> float:
    """Where the signal's sides first level out. Behind a tight filter, that is the true floor."""
    step = int(0.18 * band.core)
    if step < 6:
        return 0.0
    distances = int(0.6 * band.core) + step * np.arange(8)
    shelves = []
    for edges in (int(band.center) + distances, int(band.center) - distances):
        levels = np.abs(np.diff(spectrum.power_below(edges))) / step
        level = np.nonzero(levels[1:] > 0.55 * levels[:-1])[0]
        shelves += levels[level[:1] + 1].tolist()
    return min(max(shelves, default=0.0), 0.25 * band.power / band.core)


def _has_own_sidebands(spectrum: Periodogram, clusters: list[Cluster], floor: float) -> bool:
    """Whether the first is a whole AM station, and so not one tone among the others."""
    first = clusters[0]
    if not is_line(spectrum, first):
        return False
    peak, reach = spectrum.peak(first.low, first.high), min(map(first.gap_to, clusters[1:])) // 2
    rings = RINGS[(RINGS > 2 * LINE_BINS) & (reach > RINGS)]
    return len(rings) > 2 and _paired_power(spectrum, peak, rings, floor).sum() > 1e-3 * first.power


def _paired_power(spectrum: Periodogram, peak: int, rings: NDArray[np.int_], floor: float) -> Array:
    """Between each two distances from a carrier, the power that both sides have."""
    upper, lower = spectrum.power_below(peak + 1 + rings), spectrum.power_below(peak - rings)
    counts = np.diff(rings)
    sides = np.stack([np.diff(upper), -np.diff(lower)]) - floor * counts
    weaker, stronger = sides.min(0), sides.max(0)
    is_clear = weaker > floor * np.maximum(2.3 * np.sqrt(counts), 0.1 * counts)
    return weaker * (is_clear & (stronger < 4 * weaker))


def _with_sidebands(spectrum: Periodogram, band: Band, whole: Cluster, floor: float) -> Band | None:
    """Widen a band that is mostly carrier to whatever lies alike on both sides of it."""
    peak, inner = spectrum.peak(whole.low, whole.high), 0.0
    if band.core > LINE_BINS / 2 and is_line(spectrum, whole):
        peak, inner = round(band.center), 0.6 * band.core
    rings = RINGS[(inner <= RINGS) & (spectrum.size > 2 * RINGS)]
    if len(rings) < 2:
        return None
    carrier = spectrum.power_in(int(peak - rings[0]), int(peak + 1 + rings[0]))
    if carrier < CARRIER_SHARE * band.power:
        return None
    sidebands = _paired_power(spectrum, peak, rings, floor)
    paired = sidebands > FAINTEST_SIDEBAND * carrier
    # Phase noise falls away from the carrier, and may outweigh faint sidebands that rise beyond it.
    rises = np.nonzero((sidebands[1:] > 1.3 * sidebands[:-1]) & paired[1:])[0]
    if sidebands.sum() < FAINT_SIDEBANDS * carrier:
        paired[: rises[0] if len(rises) else 0] = False
        # Sound fills neighbouring rings, and a faint pair of spurs does not.
        paired &= np.convolve(paired, [1, 0, 1])[1:-1] > 0
    sums = np.cumsum(sidebands * paired)
    if not sums[-1] > 0:
        return replace(band, bare_width=band.width)
    reach = rings[1 + np.searchsorted(sums, 0.88 * sums[-1])]
    low = min(band.center - band.width / 2, peak + 0.5 - reach)
    high = max(band.center + band.width / 2, peak + 0.5 + reach)
    if high - low > spectrum.size / 2 and carrier + 2 * sums[-1] < 2 * floor * (high - low):
        return replace(band, bare_width=band.width)  # only the receiver's noise, about a spur
    edges = _spread(
        spectrum, int(low - reach), int(min(high + reach, low - reach + spectrum.size)), floor
    )
    return replace(
        band,
        center=(low + high) / 2,
        width=high - low,
        core=max(band.core, 1.5 * reach),
        bandwidth=max(band.bandwidth, edges[3] - edges[0]),
        filled=max(band.filled, min(high - low, 2 * np.diff(rings) @ paired)),
        power=max(band.power, carrier + 2 * sums[-1]),
        floor=floor,
        room=np.inf,
        bare_width=band.width,
    )
