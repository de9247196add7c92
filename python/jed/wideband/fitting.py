"""Fitting the detector's boxes to the spectrogram. It says where to look better than how far."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..model import Floats
from ..tuning.spectrum import moving_mean, ranked

if TYPE_CHECKING:
    from .detector import Scored

Pixels = tuple[slice, slice]
"""Rows and bins."""

FAINTEST_SEED, STRONGEST_SEED = 0.15, 0.8  # in rise
LONG_SHARE = 0.25  # of a block
LOOKS_A_PIXEL = 4  # independent ones, where many neighbours are summed
GIVEN_UP = 6  # how unlikely a gap in a faint burst must be to end it, in nepers
SILENT_SHARE = 0.1
PLATEAU_STEP, LEAST_ROWS, LEAST_BINS = 1.8, 4, 3


def grown(scored: Scored, box: Pixels) -> Pixels:
    """The likeliest extent of a faint burst, of which the detector may have marked a part."""
    rows, bins = box
    if rows.stop - rows.start >= max(LONG_SHARE * len(scored.scores), LEAST_ROWS):
        rows = _run_over_sides(scored, box)
        if rows.stop - rows.start > len(scored.scores) / 2:
            return rows, bins
    for _ in range(2):
        rise = float(scored.over_usual[rows, bins].mean())
        if not FAINTEST_SEED < rise < STRONGEST_SEED:
            break
        rows = _likeliest_run(scored.over_usual[:, bins], rows, rise)
        bins = _likeliest_run(scored.over_usual[rows].T, bins, rise)
    return rows, bins


def _run_over_sides(scored: Scored, box: Pixels) -> slice:
    """A long signal is its band's usual level, and shows only against what is beside it."""
    rows, bins = box
    power = scored.own_power
    near = np.arange(2, 2 + 2 * (bins.stop - bins.start))
    sides = [power.take(each, 1, mode="wrap") for each in (bins.start - near, bins.stop + near)]
    lines = power[:, bins] / (max(sides, key=np.mean).mean(1, keepdims=True) + 1e-36) - 1
    rise = float(lines[rows].mean())
    return _likeliest_run(lines, rows, min(rise, STRONGEST_SEED)) if rise > FAINTEST_SEED else rows


def _likeliest_run(lines: Floats, run: slice, rise: float) -> slice:
    variance, middle = 1 / (LOOKS_A_PIXEL * lines.shape[1]), (run.start + run.stop) // 2
    # Capped, or a strong neighbour would be worth any gap.
    levels = np.minimum(lines, 1).mean(1)
    gains = (np.minimum(levels, rise + variance**0.5) - 0.42 * rise) * rise / variance
    gains[run] = np.maximum(gains[run], -0.3)
    before, after = _best_count(gains[:middle][::-1]), _best_count(gains[middle + 1 :])
    return slice(middle - before, middle + 1 + after)


def _best_count(gains: Floats) -> int:
    sums = np.concatenate([[0], np.cumsum(gains)])
    is_lost = np.maximum.accumulate(sums) - sums > GIVEN_UP
    return int(sums[: is_lost.argmax() or None].argmax())


def trimmed(scored: Scored, box: Pixels) -> Pixels:
    """Without the silence at each end, which the detector may mark in line with a narrow signal."""
    rows, bins = box
    levels = scored.own_power[box].mean(1)
    first, last = np.nonzero(levels >= SILENT_SHARE * levels.mean())[0][[0, -1]].tolist()
    before, after = (each * (each >= LEAST_ROWS) for each in (first, len(levels) - 1 - last))
    return slice(rows.start + before, rows.stop - after), bins


def extended(first: int, end: int, holds: NDArray[np.bool_]) -> tuple[int, int]:
    """A span, taken further each way for as long as something holds."""
    before, after = (np.append(each, False).argmin() for each in (holds[:first][::-1], holds[end:]))
    return first - int(before), end + int(after)


def widened(scored: Scored, box: Pixels) -> Pixels:
    """The whole plateau that a strong box stands on."""
    rows, bins = box
    if rows.stop - rows.start < LEAST_ROWS or bins.stop - bins.start < LEAST_BINS:
        return box
    levels = moving_mean(scored.own_power[rows].mean(0), 3)
    level = ranked(levels[bins])
    is_level = (levels > level / PLATEAU_STEP) & (levels < level * PLATEAU_STEP)
    low, high = extended(bins.start, bins.stop, is_level)
    # The detector's own edges are finer, wherever they are nearly right.
    slack = 1 + (high - low) // 8
    low, high = (
        new if abs(new - old) > slack else old
        for new, old in ((low, bins.start), (high, bins.stop))
    )
    return rows, slice(low, high)
