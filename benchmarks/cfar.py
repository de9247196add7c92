"""The detector's baseline: an ordered-statistic CFAR energy detector with a bank of windows.

It gets the detector's own three spectrograms, DC notch included. The floor is a median in time
and then across frequency, and each window's sum is tested at one threshold in standard deviations.
A detection's box is then grown or shrunk to the likeliest, and the likeliest of any that overlap is
kept. Steps in gain would raise its threshold without end, so it is spared them.
"""

from __future__ import annotations

import numpy as np
from gnuradio.jed.dsp.spectrogram import RESOLUTIONS, Resolution
from gnuradio.jed.model import Floats, Samples
from gnuradio.jed.synthesis.scenes import Box
from scipy import ndimage, special

LOOKS_A_PIXEL = 4.1  # independent ones, where many neighbours are summed
WINDOWS = [(4, 4), (24, 8), (12, 16), (6, 32), (3, 64)]  # rows and bins
FLOOR_PARTS = 21  # of 128
SMALLEST, LEAST_AREA = 7, 1000  # rows and bins, and time-bandwidth product; the rest are scraps
SKIRT = 0.04  # of a box's level; anything lower does not widen it


def detect(iq: Samples, sigmas: float, smallest: int = SMALLEST) -> list[tuple[float, Box]]:
    """Boxes, each with the highest threshold at which it would still be found."""
    candidates = []
    for resolution in RESOLUTIONS:
        ratios = _over_noise(resolution.power(iq), resolution)
        for window in WINDOWS:
            looks = LOOKS_A_PIXEL * window[0] * window[1]
            means = ndimage.uniform_filter(ratios, window).clip(0)
            scores = (np.cbrt(means) - 1 + 1 / (9 * looks)) * 3 * looks**0.5
            # Peaks are taken one by one, so that neighbours are not joined by the window's blur.
            peaks = (scores > sigmas) & (
                scores == ndimage.maximum_filter(scores, np.add(window, 8))
            )
            boxes: list[tuple[int, int, int, int]] = []
            for row, column in sorted(
                np.argwhere(peaks).tolist(), key=lambda at: -scores[tuple(at)]
            ):
                if not any(a <= row < b and c <= column < d for a, b, c, d in boxes):
                    boxes.append(_likeliest(ratios, row, column, window))
                    top, bottom, low, high = where = boxes[-1]
                    if min(bottom - top, high - low) >= smallest:
                        candidates.append((scores[row, column], *_rated(ratios, where, resolution)))
    kept: list[tuple[float, Box]] = []
    large = [each for each in candidates if area(each[2]) >= LEAST_AREA * bool(smallest)]
    for score, _, box in sorted(large, key=lambda each: -each[1]):
        rivals = [at for at, (_, other) in enumerate(kept) if _mostly_shared(box, other)]
        for at in rivals:
            kept[at] = max(score, kept[at][0]), kept[at][1]
        if not rivals:
            kept.append((float(score), box))
    return kept


def _over_noise(power: Floats, resolution: Resolution) -> Floats:
    usual = np.median(power, 0).reshape(128, -1).mean(1)
    floor = ndimage.uniform_filter1d(ndimage.median_filter(usual, FLOOR_PARTS, mode="nearest"), 5)
    ratios = power / np.repeat(floor, resolution.bins // 128)
    quiet = ndimage.maximum_filter(ndimage.uniform_filter(ratios, 5), 7) < 1.6
    return ratios / ratios[quiet].mean()


def _likeliest(
    ratios: Floats, row: int, column: int, window: tuple[int, int]
) -> tuple[int, int, int, int]:
    top, bottom = max(0, row - window[0] // 2), row + (window[0] + 1) // 2
    low, high = max(0, column - window[1] // 2), column + (window[1] + 1) // 2
    for _ in range(3):
        level = max(float(ratios[top:bottom, low:high].mean()), 1.05)
        divide = max(np.log(level) / (1 - 1 / level), SKIRT * level)
        first = max(0, column - 160)
        low, high = _best_run(
            ratios[top:bottom, first : column + 160].mean(0), column - first, divide
        )
        low, high = low + first, high + first
        top, bottom = _best_run(ratios[:, low:high].mean(1), row, divide)
    return top, bottom, low, high


def _best_run(levels: Floats, at: int, divide: float) -> tuple[int, int]:
    # Capped, or a strong neighbour would be worth any gap.
    gains = np.minimum(levels / divide - 1, 0.6)
    sides = []
    for side in (gains[:at][::-1], gains[at + 1 :]):
        sums = np.cumsum(np.r_[0, side])
        given_up = np.nonzero(np.maximum.accumulate(sums) - sums > 1.5)[0]
        sides.append(int(sums[: given_up[0] if len(given_up) else None].argmax()))
    return at - sides[0], at + 1 + sides[1]


def _rated(
    ratios: Floats, where: tuple[int, int, int, int], resolution: Resolution
) -> tuple[float, Box]:
    """A box, and how much likelier its pixels are with one level than with the noise's."""
    top, bottom, low, high = where
    inside = ratios[top:bottom, low:high]
    # The median, or one box round many strong signals would beat each one's own.
    level = max(float(np.median(inside)) / 0.956, 1.0)
    likelihood = inside.size * (level - 1 - np.log(level))
    # Strong boxes differ little by that, so one that is well resolved on both axes is preferred.
    resolved = special.expit(high - low - 6) * special.expit(2 * (bottom - top) - 3)
    center, samples = resolution.frequency((low + high) / 2), resolution.row_samples
    return likelihood * resolved, Box(
        top * samples, bottom * samples, center, (high - low) / resolution.bins
    )


def _mostly_shared(a: Box, b: Box) -> bool:
    return shared_area(a, b) > 0.3 * min(area(a), area(b))


def area(box: Box) -> float:
    return (box.end - box.start) * box.bandwidth


def shared_area(a: Box, b: Box) -> float:
    along = min(a.end, b.end) - max(a.start, b.start)
    across = min(
        a.bandwidth, b.bandwidth, (a.bandwidth + b.bandwidth) / 2 - abs(a.center - b.center)
    )
    return max(along, 0) * max(across, 0)
