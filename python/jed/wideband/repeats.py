"""Choosing between tracks that are of one signal, as when several resolutions see it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .regions import LIKE_POWER
from .tracks import RESOLVED_BINS, Track

RESOLVED_ROWS, LIKE_WIDTH = 2, 1.4
# The side lobes of square pulses: how far under their signal, and in its widths from its centre.
LOBE_DEPTH, LOBE_REACH, STEADY_RISE = 12, 2.4, 0.05


def hide_repeats(tracks: Sequence[Track]) -> None:
    """Work out how much of each track's latest patches is only a part or a blur of another's."""
    pairs = [(track, patch) for track in tracks if track.is_fresh for patch in track.recent]
    if not pairs:
        return
    start, end, center, width = np.array([(p.start, p.end, p.center, p.width) for _, p in pairs]).T
    row, bins = np.array([(t.resolution.row_samples, t.resolution.bins) for t, _ in pairs]).T
    area, score, power = np.array([(t.product, t.score, t.power) for t, _ in pairs]).T
    is_wide, is_long, hides = np.array(
        [(t.bins >= RESOLVED_BINS, t.rows >= RESOLVED_ROWS, not t.is_doubted) for t, _ in pairs]
    ).T
    is_faint = power < LIKE_POWER * np.array([t.noise for t, _ in pairs])
    for track in tracks:
        track.newly_hidden = 0
    for at, (track, _) in enumerate(pairs):
        # At any resolution, a doubtful stretch of a signal gives way to the whole of it.
        is_alike = (width < LIKE_WIDTH * width[at]) & (width[at] < LIKE_WIDTH * width)
        is_piece = is_alike & is_long[at] & (2 * area < area[at]) & (score < score[at])
        may_be_whole = (bins == bins[at]) | (is_alike & is_long & (score > score[at]))
        wins = may_be_whole & (area > 2 * area[at])
        is_hazier = is_faint & (score < score[at] - 1) & is_long[at]
        wins |= (bins < bins[at]) & (is_wide | ~is_long[at]) & ~is_piece & ~is_hazier
        is_clearer = is_faint[at] & (score[at] < score - 1) & (area[at] < 4 * area)
        wins |= (bins > bins[at]) & is_long & (~is_wide[at] | is_clearer)
        # Each of two resolutions blurs one axis, and the other's box is grown to allow for that.
        slack = np.where(bins == bins[at], 0, np.maximum(row, row[at]) * 0.75)
        reach = 0.55 * width + np.where(bins > bins[at], 1.5 / bins[at], 0)
        if is_faint[at]:
            is_in_step = abs(start - start[at]) + abs(end - end[at]) < 0.25 * (end - start)
            has_lobes = is_long & (power > LOBE_DEPTH * power[at])
            has_lobes &= is_in_step | (track.rise < STEADY_RISE)
            wins, reach = wins | has_lobes, np.where(has_lobes, LOBE_REACH * width, reach)
        across = np.minimum(center + reach, center[at] + width[at] / 2)
        across -= np.maximum(center - reach, center[at] - width[at] / 2)
        along = np.minimum(end + slack, end[at]) - np.maximum(start - slack, start[at])
        covers = wins & hides & (across > 0) & (along > 0)
        covered = np.minimum(1.25 * across[covers] / width[at], 1) @ along[covers]
        track.newly_hidden += min(covered, end[at] - start[at])
