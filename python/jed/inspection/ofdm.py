"""OFDM's subcarrier spacing, cyclic prefix and occupied carriers."""

from __future__ import annotations

import numpy as np

from ..dsp.periodogram import Periodogram, moving_mean, ranked, runs_of
from ..estimation.estimate import Kind, estimate_signal
from ..estimation.locators import Detected
from ..excerpts import Excerpt
from .result import Inspection

LONGEST_MEASURED = 1 << 18


def inspect_ofdm(excerpt: Excerpt, label: str) -> Inspection:
    signal, estimate = excerpt.signal, None
    located = Detected(excerpt.center, excerpt.width, 10 ** ((signal.snr_db or 10) / 10))
    for count in (LONGEST_MEASURED // 16, LONGEST_MEASURED):
        samples = excerpt.samples[excerpt.during][:count]
        _, estimate = estimate_signal(samples, located)
        if len(samples) < count or (estimate and estimate.kind is Kind.PREFIX):
            break
    if not (estimate and estimate.kind is Kind.PREFIX and estimate.symbol_rate):
        return Inspection(signal)
    spectrum = Periodogram(samples / np.abs(samples).max())
    middle, reach = round(spectrum.position(excerpt.center)), 0.7 * excerpt.width * spectrum.size
    bins = np.arange(middle - int(reach), middle + int(reach))[: spectrum.size]
    levels = moving_mean(spectrum.power.take(bins, mode="wrap"), int(spectrum.size / estimate.lag))
    # The band's edges are where it is half as high, as the outer carriers' own spectra are.
    low, high = runs_of(levels > 0.45 * ranked(levels, 0.65), len(levels))[0]
    parameters = {
        "subcarrier_spacing": excerpt.rate / estimate.lag,
        "cyclic_prefix": round(1 / (estimate.symbol_rate * estimate.lag) - 1, 3),
        "occupied_carriers": round((high - low) / spectrum.size * estimate.lag),
        "symbol_rate": estimate.symbol_rate * excerpt.rate,
    }
    repeats = np.abs(np.fft.rfft(spectrum.power)[: int(2 * estimate.lag)])
    evidence = {"autocorrelation": (repeats / repeats[0], excerpt.rate)}
    return Inspection(signal, parameters, evidence=evidence)
