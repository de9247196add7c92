"""Grouping signals by frequency, label, symbol rate and length, and summing each group up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..metadata import UNKNOWN
from ..modulations import traits
from .sightings import UTC_CLOCK, Sightings

Rows = NDArray[Any]
Doubles = NDArray[np.float64]

# The gaps that part two emitters: in bandwidths, and as logarithms of ratios.
FREQUENCY_GAP, RATE_GAP, LENGTH_GAP = 0.3, 0.05, 0.18
STRAY_SHARE = 0.01  # of the commonest value nearby; so few do not join two emitters
RARE, FEWEST = 0.4, 3  # a share of an emitter's bursts, and a count, that may be only its errors
MOST_HOSTS = 4
PERIOD_ERROR, REGULAR_SHARE = 0.12, 0.7


@dataclass(frozen=True)
class Emitter:
    """Each measure is the median of its bursts', or None. `first` and `last` are UTC if that is
    known, and otherwise from the start of a recording."""

    frequency: float
    label: str
    family: str | None
    bandwidth: float | None
    symbol_rate: float | None
    bursts: int
    length: float
    period: float | None
    duty_cycle: float
    snr_db: float | None
    first: datetime | float
    last: datetime | float
    rows: Rows = field(repr=False, compare=False)


def emitters_in(sightings: Sightings) -> list[Emitter]:
    """In the order of their frequencies."""
    rows, labels = sightings.rows, sightings.labels
    spans = (rows[rows["clock"] == each] for each in np.unique(rows["clock"]))
    watched = sum(float((own["time"] + own["length"]).max() - own["time"].min()) for own in spans)
    groups = (
        group
        for channel in _channels(rows)
        for group in _without_errors(list(_alike(channel, labels)), labels)
    )
    emitters = [_emitter(each, labels, watched) for each in groups]
    return sorted(emitters, key=lambda each: (each.frequency, each.label))


def _channels(rows: Rows) -> Iterator[Rows]:
    order = np.argsort(rows["frequency"], kind="stable")
    widths = np.nan_to_num(rows["bandwidth"][order])
    is_apart = np.diff(rows["frequency"][order]) > FREQUENCY_GAP * np.minimum(
        widths[1:], widths[:-1]
    )
    for run in np.split(order, np.nonzero(is_apart)[0] + 1) if len(rows) else []:
        own = rows[run]
        yield from _split(
            own, own["frequency"], FREQUENCY_GAP * (_median(own["bandwidth"]) or np.inf)
        )


def _alike(channel: Rows, labels: list[str]) -> Iterator[Rows]:
    for label in np.unique(channel["label"]):
        named = channel[channel["label"] == label]
        is_spoken = traits(labels[int(label)]).family in ("analogue", "carrier")
        has_rate = named["symbol_rate"] > 0
        rated = named[has_rate]
        for own in [*_split(rated, np.log(rated["symbol_rate"]), RATE_GAP), named[~has_rate]]:
            yield from _split(
                own, np.log(own["length"].clip(1e-12)), np.inf if is_spoken else LENGTH_GAP
            )


def _split(rows: Rows, values: Doubles, gap: float) -> list[Rows]:
    """At each stretch of `gap` that holds no values, or only strays."""
    if len(rows) < 2 or values.max() - values.min() <= gap:
        return [rows] * bool(len(rows))
    bins = ((values - values.min()) * (3 / gap)).clip(0, 1e6).astype(int)
    counts = np.bincount(bins)
    (full,) = np.nonzero(counts > STRAY_SHARE * ndimage.maximum_filter1d(counts, 13))
    ends = np.nonzero(np.diff(full) > 3)[0]
    numbers = np.searchsorted((full[ends] + full[ends + 1]) / 2, bins)
    order = np.argsort(numbers, kind="stable")
    return np.split(rows[order], np.cumsum(np.bincount(numbers))[:-1])


def _without_errors(groups: list[Rows], labels: list[str]) -> list[Rows]:
    """A group joins a larger one of which it may be a misnamed, mismeasured or broken burst."""
    groups = sorted(groups, key=lambda each: (labels[int(each["label"][0])] == UNKNOWN, -len(each)))
    kept: list[list[Rows]] = []
    typical = np.empty((len(groups), 4))
    for group in groups:
        rate, length = (
            np.log(_median(group[name]) or np.nan) for name in ("symbol_rate", "length")
        )
        label, (counts, its_labels, rates, lengths) = group["label"][0], typical[: len(kept)].T
        is_named_so = (its_labels == label) | (labels[int(label)] == UNKNOWN)
        is_of_kind = is_named_so & ~(np.abs(rates - rate) > RATE_GAP)
        is_as_long, is_rare = np.abs(lengths - length) < LENGTH_GAP, len(group) <= RARE * counts
        is_part = is_as_long & (is_of_kind | is_rare) | is_of_kind & (len(group) < FEWEST)
        hosts = np.argsort(-(2 * is_part + is_as_long), kind="stable")[: is_part.sum()].tolist()
        host = next(
            (kept[at] for at in hosts[:MOST_HOSTS] if _keeps_time(group, kept[at][0])), None
        )
        if host is not None:
            host.append(group)
        else:
            typical[len(kept)] = len(group), label, rate, length
            kept.append([group])
    return [np.concatenate(each) for each in kept]


def _keeps_time(group: Rows, host: Rows) -> bool:
    """Whether a group comes when the host's bursts are due, or if they have no period, has none."""
    times = np.sort(host["time"])
    if not (period := _period(np.diff(times))):
        return not _period(np.diff(np.sort(group["time"])))
    before = times[(np.searchsorted(times, group["time"]) - 1).clip(0)]
    periods = (group["time"] - before) / period
    # The rest of a broken burst comes within its length.
    is_due = np.abs(periods - np.round(periods)) < PERIOD_ERROR
    is_due |= (periods > 0) & (periods * period < host["length"][0])
    return bool(is_due.mean() >= REGULAR_SHARE)


def _emitter(rows: Rows, labels: list[str], watched: float) -> Emitter:
    rows, label = rows[np.lexsort((rows["time"], rows["clock"]))], labels[int(rows["label"][0])]
    period = _period(np.diff(rows["time"])[np.diff(rows["clock"]) == 0])
    on_air = rows["length"].mean() / period if period else rows["length"].sum() / (watched or 1)
    is_utc = (rows["clock"] == UTC_CLOCK).all()
    first, last = (
        datetime.fromtimestamp(each, timezone.utc) if is_utc else float(each)
        for each in (rows["time"].min(), rows["time"].max())
    )
    return Emitter(
        frequency=float(np.median(rows["frequency"])),
        label=label,
        family=traits(label).family,
        bandwidth=_median(rows["bandwidth"]),
        symbol_rate=_median(rows["symbol_rate"]),
        bursts=len(rows),
        length=float(np.median(rows["length"])),
        period=period,
        duty_cycle=min(float(on_air), 1.0),
        snr_db=_median(rows["snr_db"]),
        first=first,
        last=last,
        rows=rows,
    )


def _period(intervals: Doubles) -> float | None:
    """That of which most intervals are whole multiples, since bursts may be missed."""
    if len(intervals) < 2:
        return None
    for share in (0.5, 0.2):
        guess = float(np.sort(intervals)[int(share * (len(intervals) - 1))])
        counts = np.round(intervals / (guess + 1e-12))
        fits = (counts > 0) & (np.abs(intervals - counts * guess) < PERIOD_ERROR * guess)
        if fits.mean() >= REGULAR_SHARE:
            return float(intervals[fits].sum() / counts[fits].sum())
    return None


def _median(values: Doubles) -> float | None:
    known = np.sort(values[~np.isnan(values)])
    return float(known[len(known) // 2]) if len(known) else None
