"""A box in time and frequency, and what was measured in it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from ..dsp.periodogram import wrapped
from ..dsp.spectrogram import Resolution

DEEPEST_FADE = 20  # how far a signal's level may stray in time
FAINTEST = 1e-3
FAINT_SNR = 1.5  # under which the classifier is right less than half the time
NAMELESS_SNR = 0.25  # under which even a sure label is as often wrong as right
PLAIN_SNR = 10  # well over any ripple in a receiver's noise
STEADY_RISE = 1.15  # under which a box is steady, and not a burst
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

    @cached_property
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
