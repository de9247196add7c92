"""Telling OFDM from noise: it repeats at one lag, but only for a part of each symbol."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.periodogram import power_of, ranked
from ..model import Samples

LAGS_TRIED = 6
MOST_TURNS = 8  # of the repeat's phase over the window, as a drifting carrier causes
# In units of their mean on noise: the repeat and its switching together, and the switching alone.
NEEDED, NEEDED_SWITCHING = 20.0, 14.0
NEEDED_A_SEARCH = 1.4  # more for each factor of e in the places searched
LONGEST_PREFIX, SHORTEST_PREFIX = 0.36, 0.02
TALLEST_PRODUCT = 4
CLICK = 4  # times the power's ninth decile, which Gaussian samples pass once in 10,000


def find_prefix(
    bins: Samples, size: int, count: int, width: float, kurtosis: float
) -> tuple[int, float] | None:
    """Return the lag and the symbol's length, in the `size`-point inverse of `bins`.

    The first `count` samples of that are the window, and the rest is padding.
    """
    first, end = int(10 * size / width), int(count / 2.3)
    if first >= end:
        return None
    # Steady pilots repeat at many lags, so they are cut down to the level of the rest.
    power = power_of(bins)
    bins = bins * np.minimum(1, np.sqrt(6 * power.mean() / (power + 1e-30)))
    power, samples = power_of(bins), fft.ifft(bins, size, norm="forward")[:count]
    # A train of clicks repeats and switches too, so they are blanked.
    levels = power_of(samples)
    samples = np.where(levels > CLICK * ranked(levels, 0.9), 0, samples)
    # A fading signal has fewer samples that count.
    chance = float(power @ power) / 2 * max(1, kurtosis / 2) * 1.1
    steady = power_of(fft.rfft(power, size)[:end])[None] / chance
    found = _best_period(samples, steady, np.zeros(1), size * chance, first)
    most = min(MOST_TURNS, int(width / 400))
    if found or not most:
        return found
    turns = np.r_[-most:0, 1 : most + 1]
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(bins, most), len(bins))[most + turns]
    drifting = power_of(fft.ifft(shifted * bins.conj(), size, norm="forward")[:, :end]) / chance
    return _best_period(samples, drifting, turns / size, size * chance, first)


def _best_period(
    samples: Samples, scores: np.ndarray, speeds: np.ndarray, chance: float, first: int
) -> tuple[int, float] | None:
    """Try the best lags in `scores`, whose rows turn at `speeds` cycles a sample."""
    needed = NEEDED + NEEDED_A_SEARCH * np.log(scores.size / 2.6)
    by_lag = scores.max(0)
    by_lag[:first] = 0
    for _ in range(LAGS_TRIED):
        lag = int(by_lag.argmax())
        score, by_lag[max(0, lag - 3) : lag + 4] = min(float(by_lag[lag]), 18), 0
        if score < 4:
            break
        products = samples[lag:] * samples[:-lag].conj()
        switching, period = _switching(
            products, lag, speeds[scores[:, lag].argmax()], chance * len(products)
        )
        if switching > NEEDED_SWITCHING and score + switching > needed:
            return lag, period
    return None


def _switching(products: Samples, lag: int, speed: float, chance: float) -> tuple[float, float]:
    """How strongly the products switch at a period a little over the lag, and that period."""
    step = max(1, min(lag // 24, len(products) // 100))
    sums = products[: len(products) // step * step].reshape(-1, step).sum(1)
    # Two clicks make one huge product, which would seem to switch at every period.
    heights = np.abs(sums) + 1e-30
    sums *= np.minimum(1, TALLEST_PRODUCT * ranked(heights, 0.9) / heights)
    size = fft.next_fast_len(4 * len(sums))
    spectrum = fft.fft(sums, size)
    near = round(speed * step * size) + np.arange(-2, 3)
    middle = near[np.abs(spectrum.take(near, mode="wrap")).argmax()]
    cycle = size * step / lag
    cycles = np.arange(cycle / (1 + LONGEST_PREFIX), cycle / (1 + SHORTEST_PREFIX) + 0.4, 1 / 3)
    offsets = np.round(np.outer([1, 2, 3], cycles)).astype(int)
    # The prefix shows only in step with the mean product, so each pair of lines is added in step.
    turned = spectrum * (spectrum[middle].conj() / (abs(spectrum[middle]) + 1e-30))
    pairs = (
        turned.take(middle + offsets, mode="wrap")
        + turned.take(middle - offsets, mode="wrap").conj()
    )
    scores = power_of(pairs).sum(0) / (2 * chance)
    return float(scores.max()), size * step / cycles[scores.argmax()]
