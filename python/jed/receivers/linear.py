"""The receiver for PSK, QAM, APSK and ASK: timing, matched filter, equaliser, carrier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..dsp.periodogram import moving_mean, power_of
from ..dsp.resampler import FRACTION_BITS, TAPS, interpolate
from ..model import Floats, Samples
from .baseband import CELLS, Baseband
from .clock import Clock, locking_score
from .constellations import BY_SYMMETRY, coherent_likelihoods, ring_likelihoods
from .drift import drift_of, without_drift
from .equaliser import equalise, unit_power
from .lines import LOOP_SNR, Doubles, Tracks, find_lines, follow_phase, track_lines

SLOWEST, NOMINAL, FASTEST = 0.09, 0.25, 0.42
NOMINAL_TOLERANCE = 0.004
ROLLOFF = 0.33  # the equaliser makes up the difference
GAIN_SYMBOLS = 512
POWERS = (*BY_SYMMETRY, 12, 16)  # the last two show the outer rings of APSK
BLOCK_SYMBOLS = 64, 256, 1024, 4096
TRACKABLE = 12  # a line's score in 256 symbols, at which it is nearly always the highest bin
CARRIER_GROUP, SHORTEST_WINDOW = 8, 24  # symbols
_ANYWHERE = np.array([[-0.5, 0.5]])


@dataclass(frozen=True)
class LinearReception:
    clock: Clock
    snr: float
    """Es/N0, from the noise beside the band."""
    halves: Samples
    """The matched filter's output, on time and between symbols in turn."""
    correction: float
    """The power of what the equaliser changed."""
    carriers: list[Tracks]
    """For each of BLOCK_SYMBOLS, the line in each of POWERS of the symbols."""
    symbols: dict[int, Samples]
    """For each symmetry, the equalised symbols without the carrier that it shows."""
    likelihoods: Floats
    """For the constellations of BY_SYMMETRY, in order."""
    ring_likelihoods: Floats


@dataclass(frozen=True)
class Timing:
    clock: Clock
    noise_share: float
    center: float
    """The frequency that was taken out."""
    filtered: Samples
    """Through the matched filter."""
    times: Doubles
    halves: Samples
    """Its values at those times, on time and between symbols in turn."""


def synchronise(signal: Baseband) -> Timing:
    beat = power_of(signal.levelled)
    beat -= beat.sum() / len(beat)
    clock = _find_clock(beat, signal.size)
    (filtered, noise_share), times = matched(signal, clock.rate), clock.ticks(beat, per_symbol=2)
    halves = _at_steady_gain(sampled(filtered, times))
    return Timing(clock, noise_share, _shift(signal), filtered, times, halves)


def matched(signal: Baseband, rate: float) -> tuple[Samples, float]:
    """Centred and through the matched filter, and the noise's share of what is left."""
    bins, noise_share = _matched(signal.bins, signal.center, rate, signal.floor * CELLS)
    return fft.ifft(bins, overwrite_x=True), noise_share


def sampled(samples: Samples, times: Doubles) -> Samples:
    wrapped = np.concatenate([samples[-TAPS // 2 :], samples, samples[: TAPS // 2 + 1]])
    return interpolate(wrapped, ((times + 1) * 2.0**FRACTION_BITS).astype(np.int64))


def follow_carrier(line: Samples, zone: Doubles = _ANYWHERE, hop: int = 1) -> tuple[Doubles, float]:
    """The phase of the strongest line at each sample, in cycles, and its score.

    There are `hop` samples for each symbol.
    """
    tracks = track_lines(line[None], tuple(hop * each for each in BLOCK_SYMBOLS), zone, 2)
    best = max(tracks, key=lambda each: each.evidence[0, 0])
    times, cycles = _carrier_phase(line, best, 0, hop)
    return np.interp(np.arange(len(line)), times, cycles), float(best.scores[0, 0])


def receive_linear(signal: Baseband) -> LinearReception:
    timing = synchronise(signal)
    clock, noise_share, halves = timing.clock, timing.noise_share, timing.halves
    equalised, correction = equalise(halves)
    powers = _powers(equalised)
    carriers = track_lines(powers, BLOCK_SYMBOLS, _ANYWHERE, 2)
    # Without the line in its fourth power, faint QPSK or QAM would pass for 8PSK.
    fourth = POWERS.index(4)
    if carriers[1].scores[fourth, 0] < TRACKABLE and (drift := drift_of(powers[fourth])):
        equalised = without_drift(equalised, drift / 4)
        powers = _powers(equalised)
        carriers = track_lines(powers, BLOCK_SYMBOLS, _ANYWHERE, 2)
    best = np.array([each.evidence[:, 0] for each in carriers]).argmax(0)
    symbols = {
        symmetry: _without_carrier(equalised, powers[row], carriers[best[row]], row)
        for row, symmetry in enumerate(BY_SYMMETRY)
    }
    return LinearReception(
        clock,
        max(1 / (noise_share + 1e-5) - 1, 0.01),
        halves,
        correction,
        carriers,
        symbols,
        np.concatenate([coherent_likelihoods(each, key) for key, each in symbols.items()]),
        ring_likelihoods(equalised),
    )


def _find_clock(beat: Floats, size: int) -> Clock:
    """Every rate is tried again at each look, so none is given up before one has locked."""
    first, end = int(SLOWEST * size), int(FASTEST * size)
    lines = find_lines(fft.rfft(beat, size), first, end, locking_score(1) / 2).tolist()
    best, lead = Clock(NOMINAL), -np.inf
    for position, _, score in lines:
        # The tuner aims for the nominal rate, so a line there is one of few that were searched.
        is_nominal = abs(position - NOMINAL * size) < 1 + NOMINAL_TOLERANCE * NOMINAL * size
        needed = locking_score(1 if is_nominal else end - first)
        is_harmonic = best.is_locked and abs(position / size / best.rate - 2) < 0.02
        if score - needed > lead and not (is_harmonic and score < 3 * best.score):
            best, lead = Clock(position / size, score, score > needed), score - needed
    return best


@kernel
def _matched(bins: Samples, center: float, rate: float, floor: float) -> tuple[Samples, float]:
    """Centred and through a root-raised-cosine filter, and the noise's share of what is left."""
    size = len(bins)
    shift, reach = int(np.rint(center * size)), int((1 + ROLLOFF) / 2 * rate * size)
    passed, energy = np.zeros(size, np.complex64), 1e-20
    for k in range(-reach, reach + 1):
        beyond = (abs(k) / (rate * size) - (1 - ROLLOFF) / 2) / ROLLOFF
        gain = np.cos(np.pi / 2 * beyond) if beyond > 0 else 1.0
        passed[k] = bins[(k + shift) % size] * np.float32(gain)
        energy += norm(passed[k])
    total = 1e-20
    for value in bins:
        total += norm(value)
    return passed, floor * rate * total / energy


def _at_steady_gain(halves: Samples) -> Samples:
    if len(halves) > 3 * GAIN_SYMBOLS:
        power = moving_mean(power_of(halves), 2 * GAIN_SYMBOLS)
        # A gap must not be raised to the signal's level.
        halves = halves / np.sqrt(power + 0.05 * power.mean() + 1e-20).astype(np.float32)
    on_time = halves[::2]
    return unit_power(halves) * np.float32(
        np.sqrt(
            (np.vdot(halves, halves).real + 1e-20) / (2 * np.vdot(on_time, on_time).real + 1e-20)
        )
    )


@kernel
def _powers(symbols: Samples) -> Samples:
    """Each of POWERS of the phase, weighted for the amplitudes at which it says most."""
    rows, one = np.empty((len(POWERS), len(symbols)), np.complex64), np.float32(1)
    for n in range(len(symbols)):
        power = norm(symbols[n]) + np.float32(1e-9)
        second = symbols[n] * symbols[n] * (one / power)
        fourth, squared = second * second, power * power
        eighth = fourth * fourth
        rows[0, n] = second * (power / (one + np.float32(0.2) * power))
        rows[1, n] = fourth * (squared / (one + np.float32(0.12) * squared))
        rows[2, n] = eighth * (squared / (one + squared))
        rows[3, n] = eighth * fourth * np.float32(power > 0.7)
        rows[4, n] = eighth * eighth * np.float32(power > 1)
    return rows


def _shift(signal: Baseband) -> float:
    return round(signal.center * signal.size) / signal.size


def _carrier_phase(
    line: Samples, tracks: Tracks, row: int, hop: int = 1
) -> tuple[Doubles, Doubles]:
    blocks = min(LOOP_SNR / (tracks.scores[row, 0] + 1e-9), 2)
    window = float(max(tracks.block * blocks, hop * SHORTEST_WINDOW))
    return follow_phase(line, tracks.frequencies[row, 0], hop * CARRIER_GROUP, window)


def _without_carrier(symbols: Samples, line: Samples, tracks: Tracks, row: int) -> Samples:
    _, cycles = _carrier_phase(line, tracks, row)
    # The fourth power of a square grid is negative.
    return _derotated(symbols, (cycles + 0.5 * (POWERS[row] == 4)) / POWERS[row])


@kernel
def _derotated(symbols: Samples, cycles: Doubles) -> Samples:
    """`cycles` is as `follow_phase` gives it: for the start, and then each group's middle."""
    turned, groups = np.empty(len(symbols), np.complex64), len(cycles) - 2
    for group in range(groups):
        early, late = max(group, 1), min(group + 2, groups)
        frequency = (cycles[late] - cycles[early]) / (max(late - early, 1) * CARRIER_GROUP)
        angle = -2 * np.pi * (cycles[group + 1] - frequency * (CARRIER_GROUP - 1) / 2)
        oscillator = complex(np.cos(angle), np.sin(angle))
        step = complex(np.cos(2 * np.pi * frequency), -np.sin(2 * np.pi * frequency))
        end = (group + 1) * CARRIER_GROUP if group < groups - 1 else len(symbols)
        for n in range(group * CARRIER_GROUP, end):
            turned[n] = symbols[n] * oscillator
            oscillator *= step
    return turned
