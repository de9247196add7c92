"""Telling a line code from the widths of pulses and gaps, and taking it off.

The code that describes the widths in the fewest bits is the one. The bits' senses are rtl_433's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..dsp.periodogram import runs_of
from ..receivers.lines import Doubles
from .result import Bits

Mask = NDArray[np.bool_]

TOLERANCE, OFF_GRID = 0.22, 0.3  # of a width, and of a unit
# In bits: a pulse and gap that a code does not explain, and long ones that are on its grid.
MISFIT, LONG_RUNS = 12, 8
COMMON = 0.06  # of the widths, for one to be a code's own
FEWEST_PULSES, PREAMBLE_PULSES = 8, 6
LONGEST_ZEROS = 32  # in a packet of NRZ or RZ


@dataclass(frozen=True)
class LineCode:
    """For PWM and PPM, `short` and `long` are the two widths. Otherwise they are a pulse of one
    unit, and the unit."""

    name: str
    short: float
    long: float
    longest_gap: float
    """Within a packet."""
    explained: float
    """The share of the pulses, each with its gap, that fit it."""
    sync: float = 0
    """The width of a third pulse, which starts a packet of PWM."""

    def packets(self, edges: Doubles) -> Iterator[tuple[float, Bits]]:
        """Each one's start and bits, from the times of a train's rising and falling edges."""
        pulses, gaps = np.diff(edges)[::2], np.diff(edges)[1::2]
        is_sync = np.abs(pulses - self.sync) < np.abs(
            pulses[:, None] - [self.short, self.long]
        ).min(1)
        is_sync &= bool(self.sync)
        if self.name == "Manchester":
            is_sync = pulses - self.short > 1.5 * self.long
        cuts = np.nonzero((gaps > self.longest_gap) | is_sync[1:] | is_sync[:-1])[0] + 1
        for first, end in pairwise([0, *cuts.tolist(), len(pulses)]):
            if first < end and not is_sync[first]:
                bits = self._bits(np.diff(edges[2 * first : 2 * end]))
                yield from [(float(edges[2 * first]), bits.astype(np.uint8))] * bool(len(bits))

    def _bits(self, widths: Doubles) -> NDArray:
        pulses, gaps, middle = widths[::2], widths[1::2], (self.short + self.long) / 2
        if self.name == "PWM":
            return pulses < middle
        if self.name == "PPM":
            return gaps > middle
        if self.name == "RZ":
            periods = np.round((pulses[:-1] + gaps) / self.long).clip(1).astype(int)
            return np.bincount(np.r_[0, periods.cumsum()])
        units = np.round(_in_units(widths, self.short, self.long)).clip(1).astype(int)
        if self.name == "NRZ":
            return np.repeat(1 - np.arange(len(units)) % 2, units)
        # Manchester's long runs begin and end in the middle of bits. A falling edge there is a 1.
        places, is_known = np.r_[0, units.cumsum()], np.r_[False, units > 1]
        latest = np.maximum.accumulate(np.arange(len(places)) * is_known).clip(is_known.argmax())
        return np.nonzero((places - places[latest]) % 2 == 0)[0] % 2


def common_widths(widths: Doubles, least: float = COMMON) -> list[float]:
    """The clusters that hold at least this share, from the most frequent down."""
    found, rest = list[float](), np.sort(widths)
    while len(rest) and len(found) < 6:
        ends = [np.searchsorted(rest, rest * (1 + side * 0.15)) for side in (-1, 1)]
        best = int((ends[1] - ends[0]).argmax())
        members = rest[ends[0][best] : max(ends[1][best], best + 1)]
        if len(members) < least * len(widths):
            break
        found.append(float(np.median(members)))
        rest = rest[np.abs(rest / found[-1] - 1) > TOLERANCE + 0.05]
    return found


def identify(trains: list[Doubles]) -> LineCode | None:
    """Each train is the times of its rising and falling edges in turn."""
    rows = [np.diff(each) for each in trains if len(each) > 2]
    if sum(map(len, rows)) < 2 * FEWEST_PULSES - 1:
        return None
    pulses, gaps, following = (
        np.concatenate([row[at:][: len(row) - 1 : 2] for row in rows]) for at in range(3)
    )
    # A preamble says nothing of the code, and need not be in it.
    is_data, is_same = (
        np.ones(len(gaps), bool),
        _near(pulses[1:], pulses[:-1]) & _near(gaps[1:], gaps[:-1]),
    )
    for first, end in runs_of(is_same, 0).tolist():
        is_data[first:end] = end - first < PREAMBLE_PULSES
    if is_data.sum() < FEWEST_PULSES:
        return None
    own = [sorted(common_widths(each[is_data])[:count]) for each, count in ((pulses, 2), (gaps, 2))]
    if not all(own):
        return None
    fits = [
        *_pulse_width(pulses, gaps, following, own[0], own[1], is_data),
        *_pulse_position(pulses, gaps, common_widths(pulses[is_data])[0], own[1]),
        *_on_grid(pulses, gaps, own[0][0], own[1][0]),
    ]
    best = min(fits, key=lambda each: np.where(each.fits, each.costs, MISFIT)[is_data].mean())
    is_within = is_data & (gaps <= best.longest_gap)
    explained = float(best.fits[is_within].sum() / max(is_within.sum(), 0.8 * is_data.sum()))
    return LineCode(best.name, best.short, best.long, best.longest_gap, explained, best.sync)


@dataclass(frozen=True)
class _Fit:
    name: str
    short: float
    long: float
    longest_gap: float
    fits: Mask
    costs: float | Doubles
    sync: float = 0


def _near(widths: Doubles, *usual: float | Doubles) -> Mask:
    return np.any([np.abs(widths / each - 1) < TOLERANCE for each in usual], 0)


def _beyond(gaps: Doubles, longest: float) -> float:
    """Halfway from a code's longest gap to the next that there is."""
    return float(np.sqrt(longest * gaps[gaps > 1.3 * longest].min(initial=4 * longest)))


def _pulse_width(
    pulses: Doubles,
    gaps: Doubles,
    following: Doubles,
    own_pulses: list[float],
    own_gaps: list[float],
    is_data: Mask,
) -> Iterator[_Fit]:
    """With a steady gap, a steady period from either edge, or at a further cost any two gaps."""
    if len(own_pulses) < 2:
        return
    is_own = _near(pulses, *own_pulses)
    others = pulses[np.abs(pulses[:, None] / own_pulses - 1).min(1) > 1.3 * TOLERANCE]
    sync = (common_widths(others) or [0])[0]
    step = own_pulses[1] - own_pulses[0]
    kinds = [(_near(gaps, *own_gaps), 2.2)] + [
        (np.abs(each - np.median(each[is_data])) < 0.4 * step, 1)
        for each in (gaps, pulses + gaps, gaps + following)
    ]
    for is_steady, cost in kinds:
        fits = is_own & is_steady
        longest = float(np.quantile(gaps[fits], 0.98)) if fits.any() else own_gaps[-1]
        yield _Fit("PWM", own_pulses[0], own_pulses[1], _beyond(gaps, longest), fits, cost, sync)


def _pulse_position(
    pulses: Doubles, gaps: Doubles, pulse: float, own_gaps: list[float]
) -> Iterator[_Fit]:
    is_own = np.abs(pulses - pulse) < max(TOLERANCE * pulse, 0.1 * own_gaps[0])
    if len(own_gaps) == 2:
        fits = is_own & _near(gaps, *own_gaps)
        yield _Fit("PPM", own_gaps[0], own_gaps[1], _beyond(gaps, own_gaps[1]), fits, 1)
    periods, unit = pulses + gaps, pulse + own_gaps[0]
    for most in (2, 8):
        counts = np.round(periods / unit)
        fits = is_own & (np.abs(periods / unit - counts) < OFF_GRID / 2) & (counts > 0)
        if (used := fits & (counts <= most)).any():
            unit = float(periods[used].sum() / counts[used].sum())
    # RZ is the rarer, and PPM whose periods are as 1 to 2 fits it too.
    yield _Fit("RZ", pulse, unit, LONGEST_ZEROS * unit, fits, counts.clip(1, LONG_RUNS) + 0.5)


def _in_units(widths: Doubles, pulse: float, unit: float) -> Doubles:
    """Pulses and gaps in turn. What a transmitter adds to the ones, it takes off the others."""
    return (widths - (pulse - unit) * (1 - 2 * (np.arange(len(widths)) % 2))) / unit


def _on_grid(pulses: Doubles, gaps: Doubles, pulse: float, gap: float) -> Iterator[_Fit]:
    widths = np.stack([pulses, gaps], 1).ravel()
    # The shortest pulse or the shortest gap may be of two units.
    for pulse_units, gap_units in ((1, 1), (1, 2), (2, 1)):
        unit = (pulse + gap) / (pulse_units + gap_units)
        if abs((short := pulse - (pulse_units - 1) * unit) / unit - 1) > 0.5:
            continue
        for most in (2, 8):
            units = _in_units(widths, short, unit)
            counts = np.round(units)
            is_whole = (np.abs(units - counts) < OFF_GRID) & (counts > 0)
            fits, pairs = is_whole.reshape(-1, 2).all(1), counts.reshape(-1, 2).sum(1)
            if (used := fits & (pairs <= 2 * most)).any():
                unit = float((pulses + gaps)[used].sum() / pairs[used].sum())
                short = float((pulses - (counts[::2] - 1) * unit)[used].mean())
        yield _Fit("NRZ", short, unit, LONGEST_ZEROS * unit, fits, pairs.clip(2, LONG_RUNS))
        # Between two of Manchester's long runs there is an even number of short ones.
        longs = np.nonzero(counts > 1)[0]
        is_whole &= counts <= 2
        is_whole[longs[1:]] &= (np.diff(longs) % 2 == 1) | (counts[longs[:-1]] > 2)
        fits = is_whole.reshape(-1, 2).all(1)
        yield _Fit("Manchester", short, unit, 3.5 * unit - short, fits, pairs / 2)
