"""Demodulating PSK, QAM, APSK and ASK: the blind receiver, and then its own decisions."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ..dsp.periodogram import moving_mean, power_of
from ..excerpts import Excerpt
from ..model import Samples
from ..receivers.baseband import Baseband
from ..receivers.equaliser import equalise, unit_power, windows
from ..receivers.linear import follow_carrier, synchronise
from ..receivers.lines import Doubles
from ..receivers.offset import synchronise_offset
from .alphabets import Alphabet, alphabets
from .result import DIFFERENTIAL, Inspection, bits_of, gray, packets_of
from .tuned import Tuned

SAMPLES_A_SYMBOL, MARGIN, FEWEST_SYMBOLS = 4, 10, 32  # the margin is in symbols
TAPS, LONGEST_FIT, TRIAL, ROUNDS = 21, 8192, 1024, 3
GAIN_WINDOWS = 16, 64, 256, 1024  # symbols
LEAST_CARRIER_SCORE = 7  # under it, the carrier slips a cycle now and then
ROLLOFFS, SPECTRUM_CELLS = np.arange(0.04, 1.01, 0.02), 96
SHOWN = 2000


@dataclass(frozen=True)
class _Fit:
    alphabet: Alphabet
    symbols: Samples
    cycles: Doubles
    """The carrier's phase at each symbol."""
    carrier_score: float

    @property
    def cost(self) -> float:
        """About the negative log-likelihood of a symbol."""
        points = len(self.alphabet.points)
        return float(np.log(points * self.alphabet.error_power(self.symbols[:LONGEST_FIT]) + 1e-9))


def inspect_linear(excerpt: Excerpt, label: str) -> Inspection:
    signal = excerpt.signal
    nominal = signal.symbol_rate / excerpt.rate if signal.symbol_rate else 0.8 * excerpt.width
    rate = SAMPLES_A_SYMBOL * nominal
    tuned = Tuned.of(excerpt, rate, 0.36 * rate, SAMPLES_A_SYMBOL * MARGIN)
    if label not in alphabets() or len(tuned.samples) < SAMPLES_A_SYMBOL * FEWEST_SYMBOLS:
        return Inspection(signal)
    baseband, candidates = Baseband(np.pad(tuned.samples, 32)), alphabets()[label]
    receive = synchronise_offset if label == "OQPSK" else synchronise
    timing = receive(baseband)
    first, end = _on_air(np.abs(timing.halves[::2]), candidates[0])
    if end - first < FEWEST_SYMBOLS:
        return Inspection(signal)
    halves, turn = timing.halves[2 * first : 2 * end], 1 / 8 * (label == "PI4DQPSK")
    fit = _best_fit(halves * _phasors(-turn / 2 * np.arange(len(halves))), candidates)
    alphabet, symbols, error = fit.alphabet, fit.symbols, fit.alphabet.error_power(fit.symbols)
    times = timing.times[2 * first : 2 * end : 2][: len(symbols)]
    symbol_rate = (len(times) - 1) / (times[-1] - times[0])
    carrier = timing.center + (fit.cycles[-1] - fit.cycles[0]) / (times[-1] - times[0])
    evidence = {
        "constellation": (symbols[:SHOWN], alphabet.points),
        "eye": _eye(timing.filtered, times, fit.cycles + turn * np.arange(len(times))),
        "level": tuned.level,
        "beat": (power_of(baseband.levelled[: 1 << 15]), tuned.rate),
    }
    is_locked = timing.clock.is_locked or error < alphabet.most_error_power / 2
    is_locked &= error < alphabet.most_error_power and fit.carrier_score > LEAST_CARRIER_SCORE
    if not is_locked:
        measured = (
            {"symbol_rate": float(symbol_rate * tuned.rate)} if timing.clock.is_locked else {}
        )
        return Inspection(signal, measured, evidence=evidence)
    parameters = {
        "constellation": alphabet.name,
        "symbol_rate": float(symbol_rate * tuned.rate),
        "rolloff": _rolloff(baseband, carrier, symbol_rate),
        "carrier_offset": float(tuned.center + carrier * tuned.rate),
        "evm": error**0.5,
        "coding": "NRZ",
        "ambiguity": _ambiguity(label, alphabet),
    }
    numbers = alphabet.nearest(symbols)
    if turn:
        quarters = np.round(np.diff(np.angle(alphabet.points[numbers])) / (np.pi / 2)).astype(int)
        numbers, symbols = gray(quarters % 4), symbols * _phasors(turn * np.arange(len(symbols)))
    row = tuned.in_stream(times[0] - 32), bits_of(numbers, len(alphabet.points))
    return Inspection(signal, parameters, True, symbols, packets_of([row]), evidence=evidence)


def _on_air(sizes: np.ndarray, alphabet: Alphabet) -> tuple[int, int]:
    """The first symbol and the end, which lie within the margins."""
    smallest, reach = np.abs(alphabet.points).min(), min(3 * MARGIN, len(sizes) // 2)
    middle = sizes[reach : len(sizes) - reach + 1]
    gains = np.minimum(sizes / np.sqrt(np.mean(middle**2) + 1e-20), 0.8) - max(smallest / 2, 0.1)
    first, spare = (np.r_[0, np.cumsum(each[:reach])].argmin() for each in (gains, gains[::-1]))
    return int(first), len(sizes) - int(spare)


def _phasors(cycles: Doubles) -> Samples:
    angles = (cycles % 1).astype(np.float32) * np.float32(2 * np.pi)
    return np.cos(angles) + 1j * np.sin(angles)


def _best_fit(halves: Samples, candidates: list[Alphabet]) -> _Fit:
    """The blind equaliser can mix a real constellation with its echo, so both ways are tried."""
    halves = halves[: len(halves) // 2 * 2]
    equalised, correction = equalise(halves)
    starts = [unit_power(halves[::2]), *[unit_power(equalised)] * (correction > 0.01)]
    fits = [_with_carrier(symbols, each) for symbols in starts for each in candidates]
    return _decision_directed(halves, min(fits, key=lambda each: each.cost))


def _with_carrier(symbols: Samples, alphabet: Alphabet) -> _Fit:
    cycles, score = follow_carrier(alphabet.line(symbols))
    cycles = (
        cycles - np.angle(alphabet.line(alphabet.points).sum()) / (2 * np.pi)
    ) / alphabet.power
    # The line leaves the phase open by steps that the whole constellation may not allow, and with
    # rings of many points the frequency too.
    aliases = (-1, 0, 1) if alphabet.inner else (0,)
    steps = max(alphabet.power // alphabet.rotations, 1)
    counts = np.arange(len(symbols))
    choices = [(step, alias) for step in range(steps) for alias in aliases]

    def turned(step: int, alias: int, count: int) -> _Fit:
        own = cycles[:count] + (step + alias * counts[:count]) / alphabet.power
        return _Fit(alphabet, symbols[:count] * _phasors(-own), own, score)

    best = (
        min(choices, key=lambda each: turned(each[0], each[1], TRIAL).cost)
        if choices[1:]
        else choices[0]
    )
    return turned(*best, len(symbols))


def _decision_directed(halves: Samples, fit: _Fit) -> _Fit:
    """Least squares for the equaliser's taps, and then for the gain and phase as they drift."""
    symbols, cycles, points = fit.symbols, fit.cycles, fit.alphabet.points.astype(np.complex64)
    count = min(TAPS, len(symbols) // 16 | 1)
    for _ in range(ROUNDS):
        decided = points[fit.alphabet.nearest(symbols)]
        turned = halves * _phasors(
            -np.interp(np.arange(len(halves)) / 2, np.arange(len(cycles)), cycles)
        )
        rows = windows(turned[: 2 * LONGEST_FIT], count)
        adjoint = rows.conj().T
        ridge = 1e-3 * len(rows) * np.eye(count)
        taps = np.linalg.solve(adjoint @ rows + ridge, adjoint @ decided[: len(rows)])
        symbols = np.convolve(turned, taps[::-1].astype(np.complex64), "same")[::2]
        gain = _drifting_gain(symbols, decided)
        symbols, cycles = symbols / gain, cycles + np.angle(gain) / (2 * np.pi)
    return replace(fit, symbols=symbols, cycles=cycles)


def _drifting_gain(symbols: Samples, decided: Samples) -> Samples:
    """Averaged over the window that best predicts each symbol from the others."""
    products, powers = symbols * decided.conj(), power_of(decided)

    def gains(window: int, count: int) -> Samples:
        parts = products.real, products.imag, powers
        length = min(window, count)
        i, q, total = (
            length * moving_mean(np.ascontiguousarray(each[:count]), length) - each[:count]
            for each in parts
        )
        return ((i + 1j * q + 1e-3) / (total + 1e-3)).astype(np.complex64)

    def error(window: int) -> float:
        count = min(len(symbols), LONGEST_FIT)
        return float(power_of(symbols[:count] - gains(window, count) * decided[:count]).sum())

    return gains(min(GAIN_WINDOWS, key=error), len(symbols))


def _rolloff(baseband: Baseband, carrier: float, symbol_rate: float) -> float:
    """That of the raised cosine, over a floor, under which the spectrum is likeliest."""
    distance = np.abs(fft.fftshift(fft.fftfreq(baseband.size)) - carrier) / symbol_rate
    cells = (distance * SPECTRUM_CELLS).astype(int).clip(0, SPECTRUM_CELLS)
    counts = np.bincount(cells, minlength=SPECTRUM_CELLS)[:SPECTRUM_CELLS]
    sums = np.bincount(cells, baseband.power, SPECTRUM_CELLS)[:SPECTRUM_CELLS]
    # A preamble's lines would outweigh the shape.
    sums = np.minimum(sums, 3 * counts * np.median((sums / counts.clip(1))[: SPECTRUM_CELLS // 3]))
    along = ((np.arange(SPECTRUM_CELLS) + 0.5) / SPECTRUM_CELLS - 0.5) / ROLLOFFS[:, None]
    floors = np.geomspace(1e-3, 1, 24)[:, None, None]
    shapes = (1 - np.sin(np.pi * along.clip(-0.5, 0.5))) / 2 + floors
    costs = np.log(shapes) @ counts + counts.sum() * np.log((1 / shapes) @ sums + 1e-30)
    return round(float(ROLLOFFS[costs.min(0).argmin()]), 2)


def _eye(filtered: Samples, times: Doubles, cycles: Doubles) -> tuple[np.ndarray, str]:
    """I, over two symbols about each of the first few."""
    times, phasors = times[2:202], _phasors(-cycles[2:202])
    reach = np.linspace(-1, 1, 17) * np.diff(times).mean()
    first = max(int(times[0] + 2 * reach[0]) - 8, 0)
    bins = fft.fft(filtered[first : int(times[-1] + 2 * reach[-1]) + 8])
    padded = np.insert(bins, len(bins) // 2, np.zeros(7 * len(bins)))
    places = (8 * (times[:, None] + reach - first)).astype(int).clip(0, len(padded) - 1)
    traces = fft.ifft(padded)[places] * phasors[:, None]
    return traces.real / np.sqrt(np.mean(power_of(traces[:, 8])) + 1e-30), "I"


def _ambiguity(label: str, alphabet: Alphabet) -> str:
    if label == "PI4DQPSK":
        return "the bits are those of the phase steps, in Gray order from +45 degrees"
    turns = {1: "", 2: "polarity; "}.get(
        alphabet.rotations, f"rotation by steps of {360 // alphabet.rotations} degrees; "
    )
    mapping = f"the mapping, here {alphabet.mapping}; " * (len(alphabet.points) > 2)
    offset = "which of I and Q leads; " * (label == "OQPSK")
    return f"{turns}{offset}{mapping}{DIFFERENTIAL}"
