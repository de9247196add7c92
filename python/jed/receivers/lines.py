"""Spectral lines: finding them, tracking one that wanders, and following its phase.

A score is a line's power over the level around it, so that on noise it falls off exponentially.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..model import Floats, Samples

Doubles = NDArray[np.float64]

SURROUNDINGS = 16  # bins on each side, at least
WIDEST_LINE = 96  # a cheap clock's line is spread over one part in this many, either way
STEP_PENALTY = 1.0  # about the logarithm of the three ways that a track can go on
NOISE_SCORE = 1.8  # what the best track through noise gains in each block, measured
LOOP_SNR = 100  # in the window over which a phase is averaged; its RMS error is then 4 degrees


@kernel
def find_lines(spectrum: Samples, first: int, end: int, least_score: float) -> Doubles:
    """Rows of position, amplitude and score, for the lines in bins `first` to `end`."""
    count = len(spectrum)
    roots, sums = np.zeros(count + 1), np.zeros(count + 1)
    for k in range(count):
        power = norm(spectrum[k])
        roots[k + 1], sums[k + 1] = roots[k] + np.sqrt(power), sums[k] + power
    lines, found = np.empty((64, 3)), 0
    for k in range(max(first, 2), min(end, count - 1)):
        before, peak, after = (
            sums[k] - sums[k - 1],
            sums[k + 1] - sums[k],
            sums[k + 2] - sums[k + 1],
        )
        if peak <= before or peak < after:
            continue
        reach = min(max(SURROUNDINGS, k // 8), max(k // 2, 3))
        low, high = max(k - reach, 1), min(k + reach + 1, count)
        # From the mean amplitude, which other lines raise far less than they do the mean power.
        others = roots[high] - roots[low] - roots[k + 2] + roots[k - 1]
        level = (others / max(high - low - 3, 1)) ** 2 * 4 / np.pi + 1e-20
        excess = peak + max(before, after) - 2 * level
        if excess < (least_score / 2) * level:
            continue
        score, half = excess / level, k // WIDEST_LINE
        low, high = k - half, min(k + half + 1, count)
        wide = sums[high] - sums[low] - (high - low) * level
        if wide > max(excess, 8 * level * np.sqrt(high - low)):
            score, excess = max(score, wide / level / np.sqrt(high - low)), wide
        if score < least_score:
            continue
        # Between two bins of a plain transform, a line's amplitudes are in inverse proportion.
        side = np.sqrt(max(before, after))
        position = k + (1 if after > before else -1) * side / (side + np.sqrt(peak))
        is_same = found > 0 and position - lines[found - 1, 0] < half + 1.5
        if (is_same and score <= lines[found - 1, 2]) or (not is_same and found == len(lines)):
            continue
        found += not is_same
        lines[found - 1, 0], lines[found - 1, 1] = position, np.sqrt(excess)
        lines[found - 1, 2] = score
    return lines[:found]


@dataclass(frozen=True)
class Tracks:
    """The strongest line in each zone of each row, summed coherently within blocks."""

    block: int
    scores: Doubles
    """[rows, zones]: the mean over the blocks."""
    frequencies: Doubles
    """[rows, zones, blocks]"""
    spectra: Floats
    """[rows, bins]: the mean over the blocks, from the lowest frequency up."""
    evidence: Doubles
    """[rows, zones]: about the log-likelihood ratio of a line against none."""


def track_lines(
    rows: Samples, lengths: tuple[int, ...], zones: Doubles, padding: int
) -> list[Tracks]:
    """Track with blocks of about each length. `zones` has rows of lowest and highest frequency.

    Long blocks find a faint, steady line, and short ones a line that drifts.
    """
    count, results = rows.shape[1], list[Tracks]()
    for length in lengths:
        if results and results[-1].block == count:
            results.append(results[-1])
            continue
        blocks = max(round(count / length), 1)
        block = count // blocks
        parts = rows[:, : blocks * block].reshape(len(rows), blocks, block)
        spectra = fft.fft(parts, fft.next_fast_len(padding * block))
        results.append(Tracks(block, *_best_tracks(spectra, zones)))
    return results


@kernel
def _best_tracks(spectra: Samples, zones: Doubles) -> tuple[Doubles, Doubles, Floats, Doubles]:
    rows, blocks, size = spectra.shape
    scores, frequencies = np.empty((rows, len(zones))), np.empty((rows, len(zones), blocks))
    means, power = np.zeros((rows, size), np.float32), np.empty((blocks, size), np.float32)
    half, evidence = size // 2, np.empty_like(scores)
    for row in range(rows):
        for block in range(blocks):
            bins, ordered, mean = spectra[row, block], power[block], means[row]
            for k in range(half):
                ordered[k] = norm(bins[k + size - half])
            for k in range(size - half):
                ordered[k + half] = norm(bins[k])
            for k in range(size):
                mean[k] += ordered[k]
        for zone in range(len(zones)):
            first = int((zones[zone, 0] + 0.5) * size)
            end = max(int((zones[zone, 1] + 0.5) * size), first + 1)
            level = means[row, first:end].sum() / (blocks * (end - first)) + 1e-20
            track = frequencies[row, zone]
            scores[row, zone] = _viterbi(power, first, end, np.float32(1 / level), track) / blocks
            evidence[row, zone] = (scores[row, zone] - NOISE_SCORE) * blocks - np.log(end - first)
            for block in range(blocks):
                track[block] = (track[block] - half) / size
    return scores, frequencies, means, evidence


@kernel
def _viterbi(power: Floats, first: int, end: int, gain: np.float32, track: Doubles) -> float:
    """Fill `track` with the best path's bins, moving by one at most, and return its score."""
    blocks, width, penalty = len(power), end - first, np.float32(STEP_PENALTY)
    totals = np.zeros((blocks + 1, width + 2), np.float32)
    for block in range(blocks):
        own, before, after = power[block, first:end], totals[block], totals[block + 1]
        for k in range(width):
            after[k + 1] = gain * own[k] + max(
                before[k + 1], max(before[k], before[k + 2]) - penalty
            )
    at = 1
    for k in range(2, width + 1):
        if totals[blocks, k] > totals[blocks, at]:
            at = k
    score = totals[blocks, at]
    for block in range(blocks - 1, -1, -1):
        k, own, before = first + at - 1, power[block], totals[block]
        low, peak, high = np.sqrt(own[k - 1]), np.sqrt(own[k]), np.sqrt(own[(k + 1) % len(own)])
        bend = 2 * peak - low - high
        track[block] = k + (min(max((high - low) / (2 * bend), -0.5), 0.5) if bend > 0 else 0)
        side = at + 1 if before[at + 1] > before[at - 1] else at - 1
        if before[side] - penalty > before[at] and 1 <= side <= width:
            at = side
    return score


@kernel
def follow_phase(
    line: Samples, frequencies: Doubles, group: int, window: float
) -> tuple[Doubles, Doubles]:
    """Times from end to end of `line`, and its phase at each, in cycles.

    `frequencies` are rough ones for equal parts of it. What is left of the phase is found once
    in each `group` of samples, from the `window` samples around it.
    """
    groups = max(len(line) // group, 1)
    times, cycles = np.empty(groups + 2), np.empty(groups + 2)
    sums, phase, frequency = np.zeros(groups + 1, np.complex128), 0.0, 0.0
    oscillator, step = 1 + 0j, 1 + 0j
    for at in range(groups):
        if frequency != frequencies[at * len(frequencies) // groups]:
            frequency = frequencies[at * len(frequencies) // groups]
            step = complex(np.cos(2 * np.pi * frequency), -np.sin(2 * np.pi * frequency))
        total = 0j
        for value in line[at * group : (at + 1) * group]:
            total += value * oscillator
            oscillator *= step
        sums[at + 1] = sums[at] + total
        times[at + 1] = (at + 0.5) * group - 0.5
        cycles[at + 1] = phase + frequency * (group - 1) / 2
        phase += frequency * group
    reach, rest = int(min(window / group / 2, groups)), 0.0
    for at in range(groups):
        total = sums[min(at + reach + 1, groups)] - sums[max(at - reach, 0)]
        turn = np.arctan2(total.imag, total.real) / (2 * np.pi) - rest
        rest += turn - np.floor(turn + 0.5)
        cycles[at + 1] += rest
    times[0], times[-1] = -0.5, max(len(line), groups * group) - 0.5
    cycles[0] = cycles[1] - frequencies[0] * (times[1] - times[0])
    cycles[-1] = cycles[-2] + frequencies[-1] * (times[-1] - times[-2])
    return times, cycles
