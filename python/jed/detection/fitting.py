"""Fitting a box in time and frequency to the spectrogram, outwards from a seed."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..dsp.compiled import kernel
from ..dsp.noise_floor import noise_quantiles
from ..dsp.periodogram import moving_mean, ranked, runs_of, wrapped
from ..dsp.spectrogram import band_levels, band_profile, mean_of
from ..model import Floats
from .boxes import DEEPEST_FADE, FAINTEST, Box
from .cfar import independent_looks
from .network import ERODED_BINS, FEWEST_BINS, certainty_of
from .seeds import Pixels, Seed, gap_rows

DEFLECTION = 6  # standard deviations between noise and signal, once a level is smoothed
PLATEAU = 2.5  # how far a signal's level may stray from its seed's, across its band
QUIET_SHARE, WIDEST_TABLED = 0.15, 1024  # the second in bins


def fit_box(seed: Seed, samples: int, longest_gap: int) -> Box:
    """`samples` is the window's length, and `longest_gap` limits any gap within the box."""
    spectrogram, resolution = seed.spectrogram, seed.spectrogram.resolution
    levelled, usual = spectrogram.levelled, spectrogram.usual[None]
    pixels, noise, own_usual, during = _fitted(
        levelled, usual, seed.pixels, longest_gap, _quiet_levels()
    )
    level, contrast, flatness = _across(levelled, pixels)
    top, bottom, low, high = pixels
    row, shift = resolution.row_samples, resolution.overhang // 2
    certainty, score = certainty_of(seed.scores, *pixels, 1 + (bottom - top) // 32)
    return Box(
        resolution,
        start=top and top * row + shift,
        end=samples if bottom == spectrogram.rows else bottom * row + shift,
        center=wrapped(resolution.frequency((low + high) / 2)),
        width=min(max(high - low + 2 * ERODED_BINS, FEWEST_BINS) / spectrogram.bins, 1),
        level=mean_of(band_levels(spectrogram.power, *pixels, 1)),
        # A signal that comes and goes within each row has no past to stand on, but has flanks.
        snr=max(level / noise - 1, contrast - 1, FAINTEST),
        rise=level / own_usual,
        contrast=contrast,
        flatness=flatness,
        duty=ranked(during, 0.25) / mean_of(during),
        gain=mean_of(spectrogram.gain[top:bottom]) / spectrogram.usual_gain,
        score=score,
        certainty=certainty,
        peak=(top + int(during.argmax())) * row + row // 2,
    )


@lru_cache
def _quiet_levels() -> NDArray[np.float64]:
    """By width in bins: the level, over its mean, that QUIET_SHARE of noise's rows are under."""
    return noise_quantiles(independent_looks(8, np.arange(WIDEST_TABLED + 1)), QUIET_SHARE)


@kernel
def _fitted(
    levelled: Floats, usual: Floats, seed: Pixels, longest_gap: int, quiet_levels: NDArray
) -> tuple[Pixels, float, float, Floats]:
    """The box, the level that it stands on, its band's usual level, and its level in each row."""
    (rows, bins), (top, bottom, low, high) = levelled.shape, seed
    for _ in range(2):
        before, width = (top, bottom, low, high), high - low
        reach = min(3 * width + 10, (bins - width + 1) // 2)
        profile = band_profile(levelled, top, bottom, low - reach, high + reach, 1)
        around = band_profile(usual, 0, 1, low - reach, high + reach, 1)
        own, beneath = profile[reach : reach + width], around[reach : reach + width]
        # A bin's usual level includes bursts that come often, but the quiet rows between do not.
        quiet = ranked(band_levels(levelled, 0, rows, low, high, 1 + rows // 512), QUIET_SHARE)
        own_usual = min(mean_of(beneath), 1.2 * quiet / quiet_levels[min(width, WIDEST_TABLED)])
        level, flank = mean_of(own), own_usual
        if reach:
            flank = min(ranked(profile[:reach], 0.35), ranked(profile[reach + width :], 0.35))
        # A burst stands on its own band's past, and a steady signal on its flanks.
        is_burst = level - own_usual > max(0.3 * (level - flank), 0)
        if own_usual > 3 * flank:
            # One narrow burst on top of a wide signal does not make a burst of that.
            middle = ranked(beneath, 0.5)
            is_burst &= ranked(own, 0.5) > 1.2 * middle or middle > 1.5 * own_usual
        noise = own_usual if is_burst else min(flank, own_usual)
        snr = max(level / noise - 1, FAINTEST)

        is_on_usual = is_burst and mean_of(beneath) < 2 * min(flank, own_usual)
        for k in range(len(profile)):
            profile[k] /= around[k] if is_on_usual else noise
        looks = independent_looks(8 * (bottom - top), 2) / 2
        first, end = _extent(profile, (reach, reach + width), snr, looks, PLATEAU, 0)
        # The network's edges are the finer, wherever they are nearly right.
        if end - first > width + 1 + (end - first) // 8:
            low, high = low - reach + first, low - reach + end
        along = _levels_in_time(levelled, (top, bottom, low, high), snr, noise)
        gap, looks = gap_rows(bins, high - low, longest_gap), independent_looks(8, high - low)
        top, bottom = _extent(along, (top, bottom), snr, looks, DEEPEST_FADE, gap)
        if (top, bottom, low, high) == before:
            break
    return (top, bottom, low, high), noise, own_usual, along[top:bottom]


@kernel
def _across(levelled: Floats, pixels: Pixels) -> tuple[float, float, float]:
    """A box's level, contrast and flatness."""
    top, bottom, low, high = pixels
    near = 2 + (high - low) // 2
    profile = band_profile(levelled, top, bottom, low - near - 1, high + near + 1, 1)
    own = profile[near + 1 : -near - 1]
    level, flank = mean_of(own), max(mean_of(profile[:near]), mean_of(profile[-near:]))
    return level, level / flank, ranked(own, 0.5) / level


@kernel
def _levels_in_time(levelled: Floats, seed: Pixels, snr: float, noise: float) -> Floats:
    """Over the noise's. Outside the seed, a narrower signal must not count for a wide one."""
    (top, bottom, low, high), rows = seed, len(levelled)
    levels = band_levels(levelled, 0, rows, low, high, 1)
    if snr >= 2 and high - low >= 8:
        lowest, second = np.full(rows, np.inf), np.full(rows, np.inf)
        for quarter in range(4):
            first, end = low + quarter * (high - low) // 4, low + (quarter + 1) * (high - low) // 4
            own = band_levels(levelled, 0, rows, first, end, 1)
            gain = mean_of(levels[top:bottom]) / mean_of(own[top:bottom])
            for row in range(rows):
                second[row] = min(second[row], max(lowest[row], gain * own[row]))
                lowest[row] = min(lowest[row], gain * own[row])
        for row in range(rows):
            if not top <= row < bottom:
                levels[row] = min(levels[row], 2 * second[row])
    for row in range(rows):
        levels[row] /= noise
    return levels


@kernel
def _extent(
    ratios: Floats, seed: tuple[int, int], snr: float, looks: float, spread: float, gap: int
) -> tuple[int, int]:
    """How far a level of 1 + `snr` goes on from a seed, across gaps of up to `gap` steps.

    Each ratio is a mean of `looks` powers over the noise's. A level that differs from the seed's
    by more than a factor of `spread` is something else.
    """
    # The noise and the signal are equally likely at this level.
    divide = max((1 + snr) * np.log1p(snr) / snr, (1 + snr) / spread)
    highest, count = (1 + snr) * (1 + 3 / looks**0.5), len(ratios)
    gains, sums = np.empty(count, np.float32), np.zeros(count + 1)
    for n in range(count):
        is_stronger = ratios[n] > spread * highest and not seed[0] <= n < seed[1]
        gains[n] = (1 if is_stronger else min(ratios[n], highest)) - divide
        sums[n + 1] = sums[n] + gains[n]
    span, first, end = min(int((DEFLECTION / snr) ** 2 / looks) + 1, count), count, 0
    for run in runs_of(moving_mean(gains, span) > 0, gap):
        if run[0] < seed[1] and run[1] > seed[0]:
            first, end = min(first, run[0]), run[1]
    if end == 0:
        return seed
    if span > 1:
        # Smoothing blurs an edge; the likeliest is where the running sum of the gains turns.
        middle, low = (first + end - 1) // 2, max(first - span, 0)
        first = low + int(sums[low : min(first + span, middle) + 1].argmin())
        low = max(end - span, middle + 1)
        end = low + int(sums[low : end + span + 1].argmax())
    return first, end
