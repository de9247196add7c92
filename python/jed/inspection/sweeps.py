"""The slope and repetition of chirps, and from those LoRa's spreading factor."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.periodogram import moving_mean, power_of, ranked, wrapped
from ..excerpts import Excerpt
from ..model import Samples
from .pulses import thinned
from .result import Inspection
from .tuned import Tuned

SAMPLES_A_WIDTH, LONGEST_MEASURED = 3, 1 << 17
LEAST_REPEAT = 0.6  # the correlation of the frequency with itself a period later


def inspect_sweeps(excerpt: Excerpt, label: str) -> Inspection:
    tuned = Tuned.of(excerpt, SAMPLES_A_WIDTH * excerpt.width, 0.8 * excerpt.width)
    samples = tuned.samples[:LONGEST_MEASURED]
    if len(samples) < 256 or not (slope := _slope(samples)):
        return Inspection(excerpt.signal)
    sweep = 1 / SAMPLES_A_WIDTH / abs(slope)
    turns = samples[1:] * samples[:-1].conj()
    i, q = (moving_mean(part.copy(), int(sweep / 48) + 2) for part in (turns.real, turns.imag))
    frequency, is_on = np.arctan2(q, i) / (2 * np.pi), np.hypot(i, q) > 0.4
    shown = np.where(is_on, tuned.center + frequency * tuned.rate, np.nan)[: int(16 * sweep)]
    lag = min(int(sweep / 4) + 1, len(frequency) // 2)
    rises = (frequency[lag:] - frequency[:-lag])[is_on[lag:] & is_on[:-lag]] / lag
    if len(rises := rises[np.abs(rises / slope - 1) < 0.5]):
        slope = ranked(rises)
    parameters: dict[str, float] = {"slope": slope * tuned.rate**2}
    period = _period(frequency * is_on)
    if is_on.any() and (label == "LoRa" or (excerpt.signal.label != label and not period)):
        # A symbol sweeps the bandwidth in 2^SF over the bandwidth.
        width = (ranked(frequency[is_on], 0.95) - ranked(frequency[is_on], 0.05)) / 0.88
        factor = round(np.log2(width**2 / abs(slope) + 1))
        width = (abs(slope) * 2**factor) ** 0.5 * tuned.rate
        parameters |= {
            "spreading_factor": factor,
            "bandwidth": width,
            "symbol_rate": width / 2**factor,
        }
    elif period:
        parameters["repetition_interval"] = period / tuned.rate
    evidence = {"trace": thinned(shown, tuned.rate, "frequency")}
    return Inspection(excerpt.signal, parameters, evidence=evidence)


def _slope(samples: Samples) -> float:
    """In cycles a sample squared. A sweep beats with its own past at its slope times the lag."""
    lag, slope, size = 4, 0.0, fft.next_fast_len(2 * len(samples))
    while lag < len(samples) / 3:
        beats = power_of(fft.fft(samples[lag:] * samples[:-lag].conj(), size))
        # Sweeps that start afresh break the line into a comb, whose middle is wanted.
        reach = int(size * abs(slope) * SAMPLES_A_WIDTH) + 1
        smooth = moving_mean(moving_mean(fft.fftshift(beats), reach), reach)
        slope = wrapped(int(smooth.argmax()) / size - 0.5) / lag
        if abs(slope) * lag * SAMPLES_A_WIDTH > 1 / 12:
            break
        lag *= 3
    return slope


def _period(frequency: np.ndarray) -> float | None:
    varying = frequency - frequency.mean()
    lags = fft.irfft(power_of(fft.rfft(varying, fft.next_fast_len(2 * len(varying), real=True))))
    count = len(varying) * 2 // 3
    likeness = lags[:count] / (1 - np.arange(count) / len(varying)) / (lags[0] + 1e-30)
    likeness[: int((likeness < 0.1).argmax()) or count] = 0
    if likeness.max() < LEAST_REPEAT:
        return None
    first = int((likeness > 0.85 * likeness.max()).argmax())
    return first + float(likeness[first : first + first // 4 + 1].argmax())
