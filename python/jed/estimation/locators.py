"""The ways to find a signal's band: as the strongest, from a user's hints, or in a detected box."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..dsp.periodogram import Periodogram, ranked, wrapped
from ..model import Floats, Samples
from .band import Band, band_at, band_within, find_band
from .clusters import LINE_BINS
from .envelope import circular_kurtosis
from .hints import Tuning

NOMINAL_WIDTH = 1.35  # symbol rates
LOYAL_SHARE = 0.25  # of the strongest signal's power, for the one being followed to be kept
STEADIEST_NOISE = 1.6  # kurtosis


@dataclass(frozen=True)
class Window:
    """Samples without their DC offset, and their periodogram. Powers are divided by `gain`."""

    samples: Samples
    spectrum: Periodogram
    gain: float
    dc_power: float


Locator = Callable[[Window], Band | None]


@dataclass(frozen=True)
class Detected:
    """In a box from the detection stage. Frequencies are in cycles a sample."""

    center: float
    width: float
    snr: float

    def __call__(self, window: Window) -> Band:
        spectrum = window.spectrum
        width = max(min(self.width, 1) * spectrum.size - 1, 2)
        return band_within(spectrum, spectrum.position(self.center), width, self.snr)


@dataclass(frozen=True)
class Strongest:
    """The strongest signal, unless `hints` (in cycles a sample) point at another."""

    hints: Tuning
    background: Floats | None = None
    """The noise's density before the signal came, in the order of an FFT's bins."""
    following: float | None = None
    """The frequency of a signal to keep to, unless another is much stronger."""

    def __call__(self, window: Window) -> Band | None:
        spectrum, band = window.spectrum, self._above(window, 0)
        if band is None:
            return None if self.hints.center else _whole_stream(window)
        if self.background is None:
            return band
        # Behind a receiver's filter, only the past shows the floor. Its gain may have fallen since.
        across = (
            spectrum.frequency(band.center) + np.linspace(-0.5, 0.5, 9) * band.core / spectrum.size
        )
        before = ranked(
            self.background.take((across * len(self.background)).astype(int), mode="wrap")
        )
        floor = min(before / window.gain / spectrum.size, 0.3 * band.power / band.core)
        return (floor > 3 * band.floor and self._above(window, floor)) or band

    def _above(self, window: Window, floor: float) -> Band | None:
        spectrum, hints = window.spectrum, self.hints
        center = None if hints.center is None else spectrum.position(hints.center)
        if hints.bandwidth:
            return band_at(spectrum, floor, center, max(hints.bandwidth * spectrum.size, 2))
        if center is None and self.following is not None:
            near = spectrum.position(self.following)
            band = find_band(spectrum, floor, window.dc_power, near, LOYAL_SHARE)
        else:
            band = find_band(spectrum, floor, window.dc_power, center)
        if band and center is not None:
            apart = abs(wrapped((band.center - center) / spectrum.size)) * spectrum.size
            band = band if apart < max(band.width, 1.5 * LINE_BINS) else None
        rate = (hints.symbol_rate or 0) * spectrum.size
        if rate and not (band and 0.7 * rate < band.width < 16 * rate):
            # A signal that is too weak to show, or is lost in a wider one, is taken on trust.
            width = max(min(NOMINAL_WIDTH * rate, spectrum.size), 2)
            return band_at(spectrum, floor, center, width)
        return band


def _whole_stream(window: Window) -> Band | None:
    """A signal that fills the stream leaves no floor to stand on, but its steady level shows."""
    samples, size = window.samples[: 1 << 13], window.spectrum.size
    kurtosis = circular_kurtosis(samples)
    if kurtosis > STEADIEST_NOISE - 12 / np.sqrt(len(samples)):
        return None
    # For a signal of one level in Gaussian noise, this is its share of the power.
    share, total = min(np.sqrt(2 - kurtosis), 0.999), window.spectrum.power_in(0, size)
    return Band(size / 2, size, 0.9 * size, size, size, share * total, (1 - share) * total / size)
