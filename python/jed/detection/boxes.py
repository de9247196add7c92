"""Fitting a box in time and frequency to the spectrogram, outwards from a seed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..dsp.noise_floor import noise_quantile
from ..dsp.periodogram import moving_mean, ranked, runs_of, wrapped
from ..dsp.spectrogram import Resolution, columns
from ..model import Floats
from .cfar import independent_looks
from .network import ERODED_BINS, FEWEST_BINS
from .seeds import Seed, gap_rows

DEFLECTION = 6  # standard deviations between noise and signal, once a level is smoothed
# How far a signal's level may stray from its seed's: in time, and across its band.
DEEPEST_FADE, PLATEAU = 20, 2.5
FAINTEST, QUIET_SHARE = 1e-3, 0.15
FAINT_SNR = 1.5  # under which the classifier is right less than half the time
BLUR_BINS = 3  # the width that a Hann window gives a tone


@dataclass(frozen=True)
class Box:
    """Times are in samples, frequencies in cycles a sample, and levels are power densities."""

    resolution: Resolution
    start: int
    end: int
    center: float
    width: float
    level: float
    snr: float
    rise: float
    """Its level over its own band's usual level."""
    contrast: float
    """Its level over that of the higher of its flanks."""
    flatness: float
    """Its median level across the band, over the mean."""
    duty: float
    """Its lower quartile in time, over the mean."""
    gain: float
    """The receiver's gain meanwhile, over its usual gain."""
    score: float
    """The highest that the network gives a pixel."""
    certainty: float
    """The mean probability that it gives the pixels."""
    peak: int
    """The sample about which it is strongest."""

    @property
    def power(self) -> float:
        return self.level * self.width * self.snr / (1 + self.snr)

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def is_resolved(self) -> bool:
        """Whether its width is the signal's own, and not the spectrogram's blur."""
        return self.width * self.resolution.bins > 2 * BLUR_BINS

    def joined(self, part: Box) -> Box:
        """With another box of its signal: another tone, or the same at another resolution."""
        apart, (own, added) = (
            wrapped(part.center - self.center),
            (b.power * b.length for b in (self, part)),
        )
        low = min(-self.width / 2, apart - part.width / 2)
        high = max(self.width / 2, apart + part.width / 2)
        is_same_band = abs(apart) < max(self.width, part.width) / 2
        if is_same_band and not self.is_resolved and part.resolution.bins > self.resolution.bins:
            low, high = apart - part.width / 2, apart + part.width / 2
        center, width = self.center + (low + high) / 2, min(high - low, 1)
        energy = max(own, added) if is_same_band else own + added
        # The one with the shorter rows has the better times, where they agree.
        sharp, blurred = sorted([self, part], key=lambda each: each.resolution.bins)
        blur = blurred.resolution.row_samples * (sharp.resolution is not blurred.resolution)
        start = blurred.start if blurred.start < sharp.start - blur else sharp.start
        end = blurred.end if blurred.end > sharp.end + blur else sharp.end
        noise = min(each.level / (1 + each.snr) for each in (self, part))
        snr = max(energy / ((end - start) * width * noise), FAINTEST)
        return replace(
            self,
            resolution=blurred.resolution if width < self.width else self.resolution,
            start=start,
            end=end,
            center=wrapped(center),
            width=width,
            level=noise * (1 + snr),
            snr=snr,
        )


def fit_box(seed: Seed, samples: int, longest_gap: int) -> Box:
    """`samples` is the window's length, and `longest_gap` limits any gap within the box."""
    spectrogram, (top, bottom, low, high) = seed.spectrogram, seed.pixels
    resolution, levelled, bins = spectrogram.resolution, spectrogram.levelled, spectrogram.bins
    for _ in range(2):
        before = top, bottom, low, high
        reach = min(3 * (high - low) + 10, (bins - high + low + 1) // 2)
        profile = columns(levelled[top:bottom], low - reach, high + reach).mean(0)
        usual = columns(spectrogram.usual, low - reach, high + reach)
        inside = slice(reach, reach + high - low)
        level, looks = float(profile[inside].mean()), independent_looks(8, high - low)
        # A bin's usual level includes bursts that come often, but the quiet rows between do not.
        quiet = ranked(
            columns(levelled[:: 1 + len(levelled) // 512], low, high).mean(1), QUIET_SHARE
        )
        own_usual = min(
            float(usual[inside].mean()), 1.2 * quiet / noise_quantile(looks, QUIET_SHARE)
        )
        sides = [each for each in (profile[:reach], profile[inside.stop :]) if len(each)]
        flank = min((ranked(each, 0.35) for each in sides), default=own_usual)
        # A burst stands on its own band's past, and a steady signal on its flanks.
        is_burst = level - own_usual > max(0.3 * (level - flank), 0)
        if own_usual > 3 * flank:
            # One narrow burst on top of a wide signal does not make a burst of that.
            is_burst &= (
                ranked(profile[inside]) > 1.2 * ranked(usual[inside])
                or ranked(usual[inside]) > 1.5 * own_usual
            )
        noise = own_usual if is_burst else min(flank, own_usual)
        snr = max(level / noise - 1, FAINTEST)

        looks = independent_looks(8 * (bottom - top), 2) / 2
        across = profile / (
            usual if is_burst and usual[inside].mean() < 2 * min(flank, own_usual) else noise
        )
        first, end = _extent(across, inside, snr, looks, PLATEAU, 0)
        # The network's edges are the finer, wherever they are nearly right.
        if end - first > high - low + 1 + (end - first) // 8:
            low, high = low - reach + first, low - reach + end
        along = _levels_in_time(columns(levelled, low, high), slice(top, bottom), snr) / noise
        gap = gap_rows(spectrogram, high - low, longest_gap)
        looks = independent_looks(8, high - low)
        top, bottom = _extent(along, slice(top, bottom), snr, looks, DEEPEST_FADE, gap)
        if (top, bottom, low, high) == before:
            break

    rows, near = levelled[top:bottom], 2 + (high - low) // 2
    profile = columns(rows, low - near - 1, high + near + 1).mean(0)
    own, scores = profile[near + 1 : -near - 1], columns(seed.scores[top:bottom], low, high)
    level, during, gain = float(own.mean()), along[top:bottom], spectrogram.gain
    contrast = level / float(max(profile[:near].mean(), profile[-near:].mean()))
    row, shift = resolution.row_samples, resolution.overhang // 2
    return Box(
        resolution,
        start=top and top * row + shift,
        end=samples if bottom == spectrogram.rows else bottom * row + shift,
        center=wrapped(resolution.frequency((low + high) / 2)),
        width=min(max(high - low + 2 * ERODED_BINS, FEWEST_BINS) / bins, 1),
        level=float(columns(spectrogram.power[top:bottom], low, high).mean()),
        # A signal that comes and goes within each row has no past to stand on, but has flanks.
        snr=max(level / noise - 1, contrast - 1, FAINTEST),
        rise=level / own_usual,
        contrast=contrast,
        flatness=ranked(own) / level,
        duty=ranked(during, 0.25) / float(during.mean()),
        gain=float(gain[top:bottom].mean()) / spectrogram.usual_gain,
        score=float(scores.max()),
        certainty=float(special.expit(scores[:: 1 + len(scores) // 32]).mean()),
        peak=(top + int(during.argmax())) * row + row // 2,
    )


def _levels_in_time(band: Floats, seed: slice, snr: float) -> Floats:
    """Each row's mean level. Outside the seed, a narrower signal must not count for a wide one."""
    levels = band.mean(1)
    if snr < 2 or band.shape[1] < 8:
        return levels
    quarters = np.add.reduceat(band, np.arange(4) * band.shape[1] // 4, 1)
    shares = np.sort(quarters / quarters[seed].mean(0), 1)[:, 1] * levels[seed].mean()
    shares[seed] = np.inf
    return np.minimum(levels, 2 * shares)


def _extent(
    ratios: Floats, seed: slice, snr: float, looks: float, spread: float, gap: int
) -> tuple[int, int]:
    """How far a level of 1 + `snr` goes on from a seed, across gaps of up to `gap` steps.

    Each ratio is a mean of `looks` powers over the noise's. A level that differs from the seed's
    by more than a factor of `spread` is something else.
    """
    # The noise and the signal are equally likely at this level.
    divide = max((1 + snr) * np.log1p(snr) / snr, (1 + snr) / spread)
    highest = (1 + snr) * (1 + 3 / looks**0.5)
    gains = np.minimum(ratios, highest) - divide
    is_stronger = ratios > spread * highest
    is_stronger[seed] = False
    gains[is_stronger] = 1 - divide
    span = min(int((DEFLECTION / snr) ** 2 / looks) + 1, len(ratios))
    runs = runs_of((moving_mean(gains, span) if span > 1 else gains) > 0, gap)
    runs = runs[(runs[:, 0] < seed.stop) & (runs[:, 1] > seed.start)]
    if not len(runs):
        return seed.start, seed.stop
    first, end = int(runs[0, 0]), int(runs[-1, 1])
    if span > 1:
        # Smoothing blurs an edge; the likeliest is where the running sum of the gains turns.
        sums, middle = np.concatenate([[0], np.cumsum(gains)]), (first + end - 1) // 2
        low = max(first - span, 0)
        first = low + int(sums[low : min(first + span, middle) + 1].argmin())
        low = max(end - span, middle + 1)
        end = low + int(sums[low : end + span + 1].argmax())
    return first, end
