"""The receivers for FSK and OOK, whose clock shows in the steps of their frequency or level."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..model import Floats, Samples
from .baseband import Baseband
from .clock import Clock, locking_score
from .lines import Doubles, find_lines

COARSER = 3  # each search averages this many times more samples than the last
FEWEST_STEPS, FEWEST_SYMBOLS = 96, 10
SLOWEST, FASTEST = 0.01, 0.43  # symbols for each of a search's steps
# Sharp steps make harmonics as strong as the fundamental. Manchester coding puts a line at half
# the rate, with a third of the strength.
FUNDAMENTAL_STRENGTH = 0.6
# Of the keying's power under 1.2 symbol rates, the share under 0.6. It is 0.94 for rectangular
# pulses, and far less about a slower line that only a repeating pattern has made.
LEAST_IN_BAND = 0.75
LEAST_SHARE = 0.2  # of all its power; the noise of a faint signal may have the rest
LOWEST_MEDIAN = 0.11  # of its power, in symbol rates; that of random bits is 0.27
ON_GRID = 0.6  # the mean cosine of spacings that are within about a seventh of a step
SHORT_SPACINGS = 0.2  # random data has at least this share of the shortest
SOFTENING = 0.05  # of the mean power; the phase of weaker samples is mostly noise


@dataclass(frozen=True)
class KeyedReception:
    clock: Clock
    strength: float
    """The share of the steps' power that falls in time with the clock."""
    symbols: Floats
    """Each one's frequency or amplitude. Without a lock they are means over a few samples."""
    keying: Floats
    """The power spectrum of the frequency or the amplitude, from 0 Hz up."""


@dataclass(frozen=True)
class _Candidate:
    clock: Clock
    strength: float
    steps: Floats
    hop: int


def receive_fsk(signal: Baseband) -> KeyedReception:
    """Its symbols are in cycles a sample, from the middle of the band."""
    turns, frequency = _discriminated(signal.filtered)
    return _receive(turns, frequency, _frequency_steps, lambda sums: np.angle(sums) / (2 * np.pi))


def receive_ook(signal: Baseband) -> KeyedReception:
    level = np.abs(signal.filtered)
    return _receive(level.astype(np.complex64), level, _level_steps, np.real)


def clock_at_nyquist(signal: Baseband) -> Clock | None:
    """Runs of short pulses make a line at half of their rate. Tuned to that, OOK has two samples
    a pulse, which no spectrum can show, but the times between rising edges still can."""
    count, on_grid, short = _edge_spacings(signal.samples)
    score = 2 * count * on_grid**2 * (on_grid > ON_GRID and short > SHORT_SPACINGS)
    return Clock(0.5, score, True) if score > 2 * locking_score(1) else None


def _receive(
    values: Samples,
    trace: Floats,
    steps_of: Callable[[Samples], Floats],
    symbols_of: Callable[[Samples], Floats],
) -> KeyedReception:
    size = fft.next_fast_len(len(trace), real=True)
    keying = np.abs(fft.rfft(trace - trace.sum() / len(trace), size)) ** 2
    below = keying.cumsum(dtype=float)
    best = _fundamental(_candidates(values, steps_of), below, size)
    if best is None:
        fastest = float(below.searchsorted(below[-1] / 2)) / size / LOWEST_MEDIAN
        symbols = symbols_of(_mid_symbol_means(values, np.arange(0.0, len(values), 4)))
        return KeyedReception(Clock(0.25, fastest=fastest), 0.0, symbols, keying)
    edges = best.clock.ticks(best.steps, best.hop) - 0.5
    symbols = symbols_of(_mid_symbol_means(values, edges))
    return KeyedReception(best.clock, best.strength, symbols, keying)


def _candidates(values: Samples, steps_of: Callable[[Samples], Floats]) -> list[_Candidate]:
    """Fine steps show a fast clock, and coarse ones a slow clock that the noise would hide."""
    found, hop = [], 1
    while hop == 1 or len(values) >= FEWEST_STEPS:
        steps, size = steps_of(values), fft.next_fast_len(len(values), real=True)
        total = float(steps.sum()) + 1e-20
        steps -= total / len(steps)
        first, end = max(int(SLOWEST * size), FEWEST_SYMBOLS), int(FASTEST * size)
        lines = find_lines(fft.rfft(steps, size), first, end, locking_score(end))
        found += [
            _Candidate(Clock(position / size / hop, score, True), height / total, steps, hop)
            for position, height, score in lines.tolist()
        ]
        values, hop = _coarser(values), hop * COARSER
    return found


def _fundamental(candidates: list[_Candidate], below: Doubles, size: int) -> _Candidate | None:
    """`below` is the keying's power up to each bin of a `size`-point transform."""

    def share_below(candidate: _Candidate, rates: float) -> float:
        at = min(int(rates * candidate.clock.rate * size), len(below) - 1)
        return float(below[at] / (below[-1] + 1e-30))

    fitting = [
        each
        for each in candidates
        if share_below(each, 0.6)
        > LEAST_IN_BAND * share_below(each, 1.2)
        > LEAST_IN_BAND * LEAST_SHARE
    ]
    if not fitting:
        return None
    # The line of a frame that repeats may be the clearest, but explains little of the keying.
    best = max(fitting, key=lambda each: each.clock.score * share_below(each, 1.2) ** 3)

    def harmonic(candidate: _Candidate) -> int:
        ratio = best.clock.rate / candidate.clock.rate
        is_strong = candidate.strength >= FUNDAMENTAL_STRENGTH * best.strength
        explains = share_below(candidate, 1.2) > LEAST_IN_BAND * share_below(best, 1.2)
        is_whole = abs(ratio - round(ratio)) < 0.03 * ratio
        return round(ratio) if is_strong and explains and is_whole else 0

    # Of a line at a half and one at a third, only one can be the clock. The other is a pattern's.
    divisors = [(number, each) for each in fitting if (number := harmonic(each))]
    consistent = [
        (number, each)
        for number, each in divisors
        if not any(number % own and rival.clock.score > each.clock.score for own, rival in divisors)
    ]
    return max(consistent, key=lambda each: (each[0], each[1].clock.score), default=(1, best))[1]


@kernel
def _discriminated(samples: Samples) -> tuple[Samples, Floats]:
    """Each sample's turn since the last, and the sine of that."""
    turns, sines = np.zeros(len(samples), np.complex64), np.zeros(len(samples), np.float32)
    for n in range(1, len(samples)):
        turn = samples[n] * samples[n - 1].conjugate()
        turns[n] = turn
        sines[n] = turn.imag / (np.sqrt(norm(turn)) + np.float32(SOFTENING))
    return turns, sines


@kernel
def _edge_spacings(samples: Samples) -> tuple[int, float, float]:
    """How many there are, how well they keep to multiples of two samples, and the share that is
    too short to hold a pulse and a gap of four samples each."""
    levels = np.sqrt(samples.real**2 + samples.imag**2)
    middle = (levels**3).sum() / ((levels**2).sum() + 1e-30) / 2
    count, on_grid, short, last = 0, 0.0, 0.0, -1.0
    for n in range(1, len(levels)):
        if levels[n - 1] < middle <= levels[n]:
            edge = n - (levels[n] - middle) / (levels[n] - levels[n - 1])
            if last >= 0:
                count += 1
                on_grid += np.cos(np.pi * (edge - last))
                short += 3 < edge - last < 7
            last = edge
    return count, on_grid / max(count, 1), short / max(count, 1)


@kernel
def _coarser(values: Samples) -> Samples:
    means = np.zeros(len(values) // COARSER, np.complex64)
    for n in range(len(means) * COARSER):
        means[n // COARSER] += values[n] * np.float32(1 / COARSER)
    return means


@kernel
def _frequency_steps(turns: Samples) -> Floats:
    steps = np.zeros(len(turns), np.float32)
    for n in range(2, len(turns) - 1):
        change = (turns[n] + turns[n + 1]) * (turns[n - 1] + turns[n - 2]).conjugate()
        size = np.sqrt(norm(change))
        # One less the cosine of the step, and nothing where there is no signal.
        steps[n] = (size - change.real) / (size + np.float32(1))
    return steps


@kernel
def _level_steps(levels: Samples) -> Floats:
    steps = np.zeros(len(levels), np.float32)
    for n in range(2, len(levels) - 1):
        steps[n] = norm(levels[n] + levels[n + 1] - levels[n - 1] - levels[n - 2])
    return steps


@kernel
def _mid_symbol_means(values: Samples, edges: Doubles) -> Samples:
    """Over the middle half of each symbol, clear of its neighbours."""
    means = np.zeros(max(len(edges) - 1, 1), np.complex64)
    for symbol in range(len(edges) - 1):
        quarter = (edges[symbol + 1] - edges[symbol]) / 4
        first, end = edges[symbol] + quarter, edges[symbol + 1] - quarter
        for n in range(max(int(first + 0.5), 0), min(int(end + 1.5), len(values))):
            covered = min(end, n + 0.5) - max(first, n - 0.5)
            means[symbol] += values[n] * np.float32(covered / (2 * quarter))
    return means
