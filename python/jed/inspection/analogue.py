"""AM's depth, FM's deviation, and the audio of those and of SSB."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.channeliser import Channeliser
from ..dsp.periodogram import moving_mean, power_of, ranked, runs_of
from ..dsp.resampler import Resampler
from ..excerpts import Excerpt
from ..model import Floats
from .pulses import thinned
from .result import AUDIO_RATE, Inspection
from .tuned import Tuned

SAMPLES_A_WIDTH, LONGEST_MEASURED = 5, 1 << 17
SETTLING = 64  # samples
PEAK = 0.999  # of the time; noise and clicks reach higher
HIGHEST_AUDIO, LOWEST_SPEECH = 15_000, 300  # Hz


def inspect_analogue(excerpt: Excerpt, label: str) -> Inspection:
    # A box may hold little but AM's carrier, and too little of FM's peaks.
    reach = min(excerpt.width * (0.6 if label == "SSB" else 0.9), 0.45)
    tuned = Tuned.of(excerpt, SAMPLES_A_WIDTH * reach, reach)
    if len(tuned.samples) < 256:
        return Inspection(excerpt.signal)
    if label == "SSB":
        return _sideband(excerpt, tuned)
    trace = tuned.turns() if label == "FM" else np.abs(tuned.samples)
    # A narrow carrier's box is coarse in time, and may take in some silence.
    levels = moving_mean(np.abs(tuned.samples), SETTLING)
    first, end = runs_of(levels >= 0.3 * ranked(levels, 0.9), len(levels))[0]
    during = trace[first + SETTLING : end - SETTLING] if end - first > 4 * SETTLING else trace
    mean = float(during.mean())
    message = _without_noise(during[:LONGEST_MEASURED] - mean, rises=label == "FM")
    low, high = ranked(message, 1 - PEAK), ranked(message, PEAK)
    if label == "FM":
        center = tuned.center + mean * tuned.rate
        parameters = {"deviation": max(high, -low) * tuned.rate, "carrier_offset": center}
        shown = thinned(center + message[:2000] * tuned.rate, tuned.rate, "frequency")
    else:
        parameters = {"depth": max(high, -low) / mean}
        shown = thinned(1 + message[:2000] / mean, tuned.rate, "level")
    audio, evidence = (
        _audio(trace[first:end] - mean, tuned),
        {"trace": shown, "level": mean * tuned.level},
    )
    return Inspection(excerpt.signal, parameters, audio=audio, evidence=evidence)


def _without_noise(trace: np.ndarray, rises: bool) -> np.ndarray:
    """Only the frequencies that stand over the noise, which `rises` with their square in FM."""
    edge, tapered = len(trace) // 12, trace.copy()
    ramp = np.hanning(2 * edge)[:edge]
    tapered[:edge], tapered[-edge:] = trace[:edge] * ramp, trace[-edge:] * ramp[::-1]
    bins = fft.rfft(tapered)
    passed = len(bins) * 2 * 3 // (4 * SAMPLES_A_WIDTH)  # the channel's filter is flat so far
    shape = (np.arange(len(bins)) + 0.05 * passed) ** (2 * rises)
    levels = moving_mean(power_of(bins) / shape, max(passed // 200, 6))
    is_kept = levels > 5 * ranked(levels[:passed], 0.2)
    # A message that fills the band leaves no noise to go by.
    return fft.irfft(bins * is_kept if is_kept.any() else bins)[edge:-edge]


def _sideband(excerpt: Excerpt, tuned: Tuned) -> Inspection:
    """Speech has most of its power at its low end, so the carrier is on that side."""
    is_upper = float(np.median(tuned.turns()[np.abs(tuned.samples[1:]) > 1])) < 0
    to_carrier = (excerpt.signal.bandwidth or 0) / 2 + LOWEST_SPEECH * (tuned.stream_rate != 1)
    to_carrier *= -1 if is_upper else 1
    parameters = {
        "sideband": "upper" if is_upper else "lower",
        "carrier_offset": tuned.center + to_carrier,
        "ambiguity": "the sideband and the pitch are guessed from the shape of speech",
    }
    shifted = Channeliser(to_carrier / tuned.rate).push(tuned.samples).real
    shown = thinned(np.abs(tuned.samples[:20_000]), tuned.rate, "level")
    audio = _audio(shifted, tuned)
    return Inspection(excerpt.signal, parameters, audio=audio, evidence={"trace": shown})


def _audio(trace: np.ndarray, tuned: Tuned) -> Floats | None:
    if tuned.stream_rate == 1 or tuned.rate < AUDIO_RATE / 100:
        return None
    cutoff = min(HIGHEST_AUDIO / tuned.rate, 0.5)
    channeliser, resampler = Channeliser(0, cutoff, max(int(0.3 / cutoff), 1)), Resampler[None]()
    resampler.set_step(tuned.rate / channeliser.decimation / AUDIO_RATE, None)
    audio = resampler.push(channeliser.push(trace.astype(np.complex64))).real
    peak = ranked(np.abs(audio), PEAK) if len(audio) else 0
    return (audio * np.float32(0.7 / (peak + 1e-30))).clip(-1, 1)
