"""What the receivers found, on scales that suit a network."""

from __future__ import annotations

import math

import numpy as np
from scipy import fft

from ..dsp.compiled import bin_of, kernel, norm
from ..model import Floats, Samples
from ..receivers.clock import Clock
from ..receivers.constellations import SNRS_DB
from ..receivers.keying import KeyedReception
from ..receivers.linear import LinearReception
from .zones import root_histogram, zone_levels

KEYING_ZONES = np.array([0, 0.002, 0.006, 0.015, 0.03, 0.06, 0.1, 0.16, 0.22, 0.28, 0.36, 0.5, 1])
LEVEL_BINS, LEVEL_SPAN = 512, 8.0  # the second in standard deviations
# M even levels are sqrt(12 / (M^2 - 1)) apart, so their histogram has a line in one of these.
SPACING_ZONES = np.array([3, 5.5, 7.5, 11, 15, 23, 30, 45, 90, 180]) / (LEVEL_BINS / 2 + 1)


def linear_measures(reception: LinearReception) -> list[Floats]:
    symbols, carriers = reception.symbols[4], reception.carriers
    snr_db = 10 * math.log10(reception.snr)
    level = float(np.interp(snr_db, SNRS_DB, np.arange(len(SNRS_DB))))
    evidence = np.array([each.evidence[:, 0] for each in carriers])
    # The fourth power of pi/4 DQPSK has its line half a symbol rate from that of QPSK.
    lines = carriers[evidence[:, 1].argmax()].frequencies[:2, 0]
    signal_share = reception.snr / (1 + reception.snr)
    return [
        np.array([*_clock(reception.clock), snr_db / 5, math.log(reception.correction + 1e-3)]),
        _moments(reception.halves, symbols, signal_share),
        root_histogram(np.abs(symbols), 0.0, 2.0, 24),
        root_histogram(np.abs(reception.symbols[2].real), 0.0, 2.0, 12),
        np.log(np.array([each.scores[:, 0] for each in carriers]).ravel() + 0.1),
        np.arcsinh(evidence.max(0) / 4),
        4 * np.abs(lines).mean(1),
        _evidence(reception.likelihoods, level, len(symbols)),
        _evidence(reception.ring_likelihoods, level, len(symbols)),
    ]


def keyed_measures(reception: KeyedReception) -> list[Floats]:
    shares, mean, spread, kurtosis, memory = _levels(reception.symbols)
    ripples = np.abs(fft.rfft(shares)) ** 2
    index = 2 * spread / reception.clock.rate
    own = [math.log(reception.strength + 0.01), mean, math.log(spread), kurtosis, memory]
    return [
        np.array(
            [*_clock(reception.clock), *own, math.log(index), math.log(len(reception.symbols))]
        ),
        np.sqrt(shares[96:-96].reshape(20, -1).sum(1)),
        # Adding the logarithm of the total undoes its division.
        zone_levels(ripples, SPACING_ZONES, 1e-4)[len(SPACING_ZONES) - 1 :] + np.log(ripples.sum()),
        zone_levels(reception.keying, KEYING_ZONES, 1e-4),
    ]


def _clock(clock: Clock) -> list[float]:
    return [math.log(4 * clock.rate), math.log1p(clock.score), clock.is_locked]


@kernel
def _evidence(likelihoods: Floats, level: float, count: int) -> Floats:
    """For each constellation, its best SNR and its likelihood there. Then the nats by which it
    trails the leader, both at their best SNRs and at `level`, the place of the measured one."""
    kinds, levels = likelihoods.shape
    rows, low = np.empty((4, kinds), np.float32), bin_of(level, levels - 1)
    leaders = np.full(2, -np.inf)
    for kind in range(kinds):
        own, best = likelihoods[kind], 0
        for at in range(levels):
            best = at if own[at] > own[best] else best
        rows[0, kind], rows[1, kind] = SNRS_DB[best] / 10, np.arcsinh(100 * own[best])
        rows[2, kind], rows[3, kind] = (
            own[best],
            own[low] + (level - low) * (own[low + 1] - own[low]),
        )
        leaders[0], leaders[1] = max(leaders[0], rows[2, kind]), max(leaders[1], rows[3, kind])
    for kind in range(kinds):
        for row in range(2):
            rows[2 + row, kind] = np.arcsinh(count * (rows[2 + row, kind] - leaders[row]) / 2)
    return rows.ravel()


@kernel
def _moments(halves: Samples, symbols: Samples, signal_share: float) -> Floats:
    """The kurtosis on time, between symbols and equalised, and what noise would not explain."""
    sums, count = np.full(6, 1e-9), len(symbols)
    for n in range(count):
        on_time, between, equalised = norm(halves[2 * n]), norm(halves[2 * n + 1]), norm(symbols[n])
        sums[0] += on_time * on_time / count
        sums[1] += between / count
        sums[2] += between * between / count
        sums[3] += equalised * equalised / count
        sums[4] += equalised * equalised * equalised / count
        sums[5] += on_time * norm(halves[2 * n - 2]) / count
    levels = np.empty(8, np.float32)
    levels[0], levels[1] = np.log(max(sums[0] - 1, 0) + 0.01), np.log(sums[1])
    levels[2] = np.log(max(sums[2] / sums[1] ** 2 - 1, 0) + 0.01)
    levels[3], levels[4] = np.log(max(sums[3] - 1, 0) + 0.01), np.log(sums[4])
    # The fourth cumulant of the signal alone is -1 for PSK and about -0.65 for QAM.
    levels[5] = 2 * np.tanh((sums[0] - 2) / (2 * signal_share**2))
    levels[6] = np.arcsinh((sums[0] - 2) * np.sqrt(count) / 4)
    levels[7] = np.arcsinh(10 * (sums[5] - 1))
    return levels


@kernel
def _levels(symbols: Floats) -> tuple[Floats, float, float, float, float]:
    """A histogram in standard deviations; the mean, that deviation, the logarithm of the kurtosis,
    and the correlation of neighbours."""
    count = len(symbols)
    mean, second, fourth, lagged = symbols.sum() / count, 1e-9, 0.0, 0.0
    for n in range(count):
        value = symbols[n] - mean
        second, fourth = second + value**2 / count, fourth + value**4 / count
        lagged += value * (symbols[n - 1] - mean) / count
    shares, spread = np.zeros(LEVEL_BINS, np.float32), np.sqrt(second)
    for value in symbols:
        along = (value - mean) / (spread * LEVEL_SPAN) + 0.5
        shares[bin_of(along * LEVEL_BINS, LEVEL_BINS)] += 1 / count
    return shares, mean, spread, np.log(fourth / second**2 + 0.1), lagged / second
