"""The convolutional detector: spectrograms in, the log odds of a signal in each pixel out.

A pixel's five channels are its level over the floor nearby, its level over its own bin's usual
level, the deepest gap that the next finer resolution sees in it, how unevenly in time the next
coarser one sees it, and its level under the strongest nearby. None depends on the receiver's gain.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..dsp.compiled import kernel
from ..dsp.periodogram import runs_of
from ..dsp.spectrogram import RESOLUTIONS, STEP, Spectrogram, columns
from ..model import Floats
from ..tiling import ImageModel

CHANNELS = 5
GATE_BINS, UNSCORED = 32, -8.0
TILE_PIXELS = 1 << 16
# These scale the channels, and a trained detector depends on them.
NEPERS_A_UNIT = 4
PEAK_ROWS, PEAK_BINS, SKIRT_DEPTH = 3, 100, 2  # the last in units
PRESENT = 0.5  # lifts levels clear of the zeros that pad a window's ends
# It is taught to draw each signal this much narrower a side, so that neighbours do not touch.
ERODED_BINS, FEWEST_BINS = 0.5, 2.0


def channels_of(spectrograms: Sequence[Spectrogram]) -> list[Floats]:
    """[channels, rows, bins] for each resolution."""
    images = [_own_channels(each) for each in spectrograms]
    for coarse, fine in pairwise(images):
        _compare(coarse, fine)
    return images


def pixel_scores(model: ImageModel, image: Floats, is_wanted: NDArray[np.bool_]) -> Floats:
    """Bins that are far from any wanted one get the score of plain noise."""
    (rows, margin), bins = model.metadata.margin, image.shape[2]
    image = framed(image, -rows, image.shape[1] + rows)
    if bins == RESOLUTIONS[0].bins:
        return model.run(image, (rows, 0), TILE_PIXELS)[0]  # it sees across all of this band
    scores = np.full((image.shape[1] - 2 * rows, bins), UNSCORED, np.float32)
    is_near = ndimage.maximum_filter1d(is_wanted.reshape(-1, GATE_BINS).any(1), 3, mode="wrap")
    for low, high in (runs_of(is_near, 2 * margin // GATE_BINS) * GATE_BINS).tolist():
        part = columns(image, low - margin, high + margin)
        scores[:, low:high] = model.run(part, (rows, margin), TILE_PIXELS)[0]
    return scores


@kernel
def certainty_of(
    scores: Floats, top: int, bottom: int, low: int, high: int, step: int
) -> tuple[float, float]:
    """The mean probability in every `step`th row of these pixels, and the highest score."""
    total, count, highest, bins = 0.0, 0, -np.inf, scores.shape[1]
    for row in range(top, bottom):
        is_counted, k = (row - top) % step == 0, low % bins
        for _ in range(high - low):
            highest = max(highest, scores[row, k])
            if is_counted:
                total, count = total + 1 / (1 + np.exp(-scores[row, k])), count + 1
            k = k + 1 if k + 1 < bins else 0
    return total / count, highest


def framed(image: Floats, first: int, end: int) -> Floats:
    """Rows of [channels, rows, bins], with zeros for any beyond its ends."""
    padding = max(0, -first), max(0, end - image.shape[1])
    return np.pad(image[:, max(0, first) : end], [(0, 0), padding, (0, 0)])


def _own_channels(spectrogram: Spectrogram) -> Floats:
    image = np.zeros((CHANNELS, spectrogram.rows, spectrogram.bins), np.float32)
    over_floor, over_usual = image[:2]
    lift = np.exp(np.float32(PRESENT * NEPERS_A_UNIT))
    np.log(spectrogram.levelled * (lift / spectrogram.floor), out=over_floor)
    over_floor /= NEPERS_A_UNIT
    # Linear near the noise, where a logarithm would waste some of a weak signal's evidence.
    np.log(0.5 * spectrogram.over_usual + 0.5, out=over_usual)
    np.minimum(2 * over_usual, 1 + 0.3 * over_usual, out=over_usual)
    pairs = np.maximum(over_floor[:, ::2], over_floor[:, 1::2])
    peaks = ndimage.maximum_filter(
        (pairs[:, ::2] + pairs[:, 1::2]) / 2, (PEAK_ROWS, PEAK_BINS // 4)
    )
    np.maximum(over_floor - np.repeat(peaks, 4, 1), -SKIRT_DEPTH, out=image[4])
    return image


def _compare(coarse: Floats, fine: Floats) -> None:
    """Fill in what each of two neighbouring resolutions learns from the other."""
    rows, bins = fine.shape[1], coarse.shape[2]
    # Coarse bin k is centred on fine bin STEP * k.
    gaps = np.roll(fine[0], STEP // 2, 1)
    gaps = (gaps[:, ::2] + gaps[:, 1::2]) / 2
    while gaps.shape[1] > bins:
        gaps = np.minimum(gaps[:, ::2], gaps[:, 1::2])
    coarse[2, : rows * STEP].reshape(rows, STEP, bins)[:] = gaps[:, None]
    coarse[2, rows * STEP :] = gaps[-1]
    moments = coarse[0, : rows * STEP].reshape(rows, STEP, bins)
    fine[3] = np.roll(np.repeat(moments.max(1) - moments.min(1), STEP, 1), -STEP // 2, 1)
