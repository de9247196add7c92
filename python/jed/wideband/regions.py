"""From the detector's scores to patches: boxes in time and frequency."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from ..tuning.spectrum import runs_of
from .features import lower_quartile
from .fitting import Pixels, extended, grown, trimmed, widened
from .resolutions import RESOLUTIONS

if TYPE_CHECKING:
    from .detector import Scored

Mask = NDArray[np.bool_]

# The detector draws each signal this much narrower on each side, so that neighbours do not touch.
ERODED_BINS, FEWEST_BINS = 0.5, 2.0
BAND_SHARE = 0.3  # of the fullest bin's pixels
LEAST_LEFTOVER, LEFTOVER_BINS = 40, 5
SURE_SCORE, SEED_MARGIN = 4.5, 0.8
MOST_BINS = 200  # anything wider is for a coarser resolution
LINE_BINS = 7
TINY = 1e-60
FLANK_GAP, FLANK_ROWS = 2, 6
PLAIN_CONTRAST, LIKE_POWER = 3.0, 2.5
PASSBAND_REACH = 0.8  # of its width, from its centre to 0 Hz


@dataclass(frozen=True)
class Patch:
    """Times are in samples and frequencies in cycles a sample. Powers are of a pixel."""

    start: int
    end: int
    center: float
    width: float
    score: float
    power: float
    noise: float
    rise: float
    """How far it stands over its band's usual level."""
    share: float
    """Its level over the whole stream's at the time."""


def find_patches(scored: Scored, level: float, going_on: Sequence[Patch]) -> list[Patch]:
    """The boxes of the pixels whose score is over `level`, in the order of their starts.

    `going_on` are the patches that reached the end of the block before.
    """
    patches = sorted(_fitted(scored, level), key=lambda each: (each.start - each.end) * each.width)
    first = scored.first * scored.resolution.row_samples
    patches += [replace(each, start=first, end=first) for each in going_on]
    for at, patch in enumerate(patches):
        if patch.power > PLAIN_CONTRAST * patch.noise:
            patches[at] = _prolonged(scored, patch, patches)
    return sorted((each for each in patches if each.end > each.start), key=lambda each: each.start)


def _prolonged(scored: Scored, patch: Patch, others: Sequence[Patch]) -> Patch:
    """A strong signal goes on for as long as its level does, though the detector may waver."""
    resolution, power = scored.resolution, scored.own_power
    low, high = (
        round(resolution.position(patch.center + half * patch.width)) for half in (-0.5, 0.5)
    )
    bins = slice(max(0, low), max(high, low + 1))
    levels = power[:, bins].mean(1) / patch.power
    goes_on = (levels > 1 / LIKE_POWER) & (levels < LIKE_POWER)
    first, end = (
        each // resolution.row_samples - scored.first for each in (patch.start, patch.end)
    )
    if not (goes_on[max(0, first - 1) : first].any() or goes_on[end : end + 1].any()):
        return patch
    # A rise in gain, or a receiver's passband, would hold the level up with no signal there.
    flanks = [power[:, each] for each in _flanks(bins, FLANK_GAP + max(4, (high - low) // 2))]
    beside = np.min([each.mean(1) for each in flanks if each.size] or [np.inf], 0)
    goes_on &= levels * patch.power > PLAIN_CONTRAST * beside
    may_be_passband = abs(patch.center) < PASSBAND_REACH * patch.width
    for other in others:
        shared = (patch.width + other.width) / 2 - abs(patch.center - other.center)
        if other is not patch and shared > (0 if may_be_passband else 0.6) * patch.width:
            top, bottom = (
                each // resolution.row_samples - scored.first for each in (other.start, other.end)
            )
            goes_on[top:bottom] = False
    first, end = extended(first, end, goes_on)
    start, end = ((scored.first + each) * resolution.row_samples for each in (first, end))
    return replace(patch, start=start, end=end)


def _boxes(mask: Mask, seeds: Mask | None = None) -> Iterator[Pixels]:
    """Signals that touch make one shape, which is taken apart band by band.

    A small shape needs one of the `seeds`. What is left over from a shape has none.
    """
    if not mask.any():
        return
    numbers, _ = ndimage.label(mask)
    is_leftover, seeded = seeds is None, set(() if seeds is None else numbers[seeds].tolist())
    for number, (rows, bins) in enumerate(ndimage.find_objects(numbers), 1):
        if number not in seeded and numbers[rows, bins].size < LEAST_LEFTOVER:
            continue
        shape = numbers[rows, bins] == number
        profile = shape.sum(0)
        if is_leftover and (profile.sum() < LEAST_LEFTOVER or shape.sum(1).mean() < LEFTOVER_BINS):
            continue
        inner = []
        for low, high in runs_of(profile >= BAND_SHARE * profile.max()).tolist():
            filled = shape[:, low:high].sum(1)
            used = np.nonzero(filled >= BAND_SHARE * filled.max())[0]
            inner.append((slice(used[0], used[-1] + 1), slice(low, high)))
            shape[used[0] : used[-1] + 1, max(0, low - 1) : high + 1] = False
        if np.count_nonzero(shape) >= LEAST_LEFTOVER:
            inner += _boxes(shape)
        for own_rows, own_bins in inner:
            yield _moved(own_rows, rows.start), _moved(own_bins, bins.start)


def _fitted(scored: Scored, level: float) -> Iterator[Patch]:
    """The surest boxes go first, and take in any others that they then cover."""
    mask = scored.scores > level
    boxes = [
        (float(scored.scores[box].max()), box)
        for box in _boxes(mask, scored.scores > level + SEED_MARGIN)
    ]
    taken = np.zeros_like(mask)
    for score, box in sorted(boxes, key=lambda each: -each[0]):
        if taken[box].mean() > 0.5:
            continue
        patch = _measure(scored, *box, *_edges(scored, *box, level), score)
        if patch.power > PLAIN_CONTRAST * patch.noise:
            is_line = (
                scored.resolution is RESOLUTIONS[-1] and box[1].stop - box[1].start < LINE_BINS
            )
            fitted = (trimmed if is_line else widened)(scored, box)
        else:
            fitted = grown(scored, box) if score < SURE_SCORE else box
        is_too_wide = fitted[1].stop - fitted[1].start > MOST_BINS
        is_repeat = fitted != box and taken[fitted].mean() > 0.25
        if is_repeat or (is_too_wide and scored.resolution is not RESOLUTIONS[0]):
            continue
        taken[fitted] = True
        if fitted != box:
            patch = _measure(scored, *fitted, fitted[1].start, fitted[1].stop, score)
        yield patch


def _moved(span: slice, by: int) -> slice:
    return slice(int(span.start + by), int(span.stop + by))


def _edges(scored: Scored, rows: slice, bins: slice, level: float) -> tuple[float, float]:
    """The pixel on each side is partly in the band, which places it to a fraction of a bin."""
    around = slice(max(0, bins.start - 1), min(scored.resolution.bins, bins.stop + 1))
    profile = special.expit(scored.scores[rows, around] - level).mean(0)
    profile = np.minimum(profile / np.sort(profile)[int(0.6 * len(profile))], 1)
    reach = min(2, len(profile) / 2)
    below, above = (max(0.0, reach - each[: int(reach)].sum()) for each in (profile, profile[::-1]))
    return around.start + below - ERODED_BINS, around.stop - above + ERODED_BINS


def _measure(
    scored: Scored, rows: slice, bins: slice, low: float, high: float, score: float
) -> Patch:
    resolution = scored.resolution
    rise = float(scored.over_usual[rows, bins].mean())
    power = float(scored.own_power[rows, bins].mean(dtype=float))
    return Patch(
        start=(scored.first + rows.start) * resolution.row_samples,
        end=(scored.first + rows.stop) * resolution.row_samples,
        center=resolution.frequency((low + high) / 2),
        width=min(1.0, max(high - low, FEWEST_BINS) / resolution.bins),
        score=score,
        power=power,
        noise=_noise(scored, rows, bins, rise) + TINY,
        rise=rise,
        share=power / (float(scored.row_power[rows].mean()) + TINY),
    )


def _noise(scored: Scored, rows: slice, bins: slice, rise: float) -> float:
    """Just before or after a burst, since a filter may hide the noise beside it."""
    has_ends = rows.start > 0, rows.stop < len(scored.scores)
    power, rows = scored.power, _moved(rows, scored.lead)
    flanks = compress(_flanks(rows, FLANK_GAP + FLANK_ROWS), has_ends)
    around = [power[each, bins] for each in flanks] * (rise > 0.5)
    levels = sorted(float(each.mean(dtype=float)) for each in around if each.size)
    if levels and levels[0] < 0.5 * power[rows, bins].mean(dtype=float):
        # The higher of two is averaged in unless it holds another signal.
        return float(np.mean([each for each in levels if each <= 1.5 * levels[0]]))
    own = power[rows][:: 1 + (rows.stop - rows.start) // 64]
    reach = FLANK_GAP + 8 + 2 * (bins.stop - bins.start)
    beside = np.sort(np.concatenate([own[:, each].mean(0) for each in _flanks(bins, reach)]))
    return float(beside[len(beside) // 4] / lower_quartile(len(own))) if len(beside) else 0.0


def _flanks(span: slice, reach: int) -> list[slice]:
    before = slice(max(0, span.start - reach), max(0, span.start - FLANK_GAP))
    return [before, slice(span.stop + FLANK_GAP, span.stop + reach)]
