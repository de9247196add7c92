"""The constellations that each linear label may stand for, with their points in the bits' order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ..dsp.compiled import kernel, norm
from ..model import Samples
from ..receivers.constellations import Points, grid, rings, unit_points
from .result import gray

MOST_ERRORS = 0.07  # the symbol error rate at which a receiver is said to have lost its lock


@dataclass(frozen=True, eq=False)
class Alphabet:
    name: str
    points: Points
    power: int
    """The power of the symbols that shows their carrier."""
    mapping: str = "Gray"
    inner: float = 0
    """The amplitude under which a symbol says nothing of that."""

    def nearest(self, symbols: Samples) -> NDArray[np.intp]:
        return _nearest(np.ascontiguousarray(symbols, np.complex64), self._table)

    def error_power(self, symbols: Samples) -> float:
        errors = symbols - self.points[self.nearest(symbols)]
        return float(np.vdot(errors, errors).real / len(errors))

    def line(self, symbols: NDArray[np.complexfloating]) -> Samples:
        """Its phase is `power` times the carrier's."""
        size = np.abs(symbols) + np.float32(1e-9)
        weight = np.minimum(size, 1.6) ** min(self.power, 4) * (size > self.inner)
        return ((symbols / size) ** self.power * weight).astype(np.complex64)

    @cached_property
    def rotations(self) -> int:
        """How many turns leave it as it was."""
        turned = (self.points * np.exp(2j * np.pi / n) for n in (8, 4, 2, 1))
        fits = [self.error_power(each) < 1e-6 for each in turned]
        return 8 >> fits.index(True)

    @cached_property
    def most_error_power(self) -> float:
        """What Gaussian noise leaves, measured from the nearest points, at MOST_ERRORS."""
        random = np.random.default_rng(0)
        sent = random.integers(len(self.points), size=4000)
        noise = random.standard_normal(2 * len(sent)).view(complex)
        low, high = 1e-3, 1.0
        for _ in range(9):
            middle = (low * high) ** 0.5
            is_over = (
                np.mean(self.nearest(self.points[sent] + middle * noise) != sent) > MOST_ERRORS
            )
            low, high = (low, middle) if is_over else (middle, high)
        return self.error_power(self.points[sent] + low * noise)

    @cached_property
    def _table(self) -> Samples:
        return self.points.astype(np.complex64)


@kernel
def _nearest(symbols: Samples, points: Samples) -> NDArray[np.intp]:
    numbers, least = np.zeros(len(symbols), np.intp), np.full(len(symbols), np.inf, np.float32)
    for number, point in enumerate(points):
        for n in range(len(symbols)):
            distance = norm(symbols[n] - point)
            numbers[n] = number if distance < least[n] else numbers[n]
            least[n] = min(distance, least[n])
    return numbers


def _in_gray_order(values: NDArray) -> NDArray:
    return values[np.argsort(gray(np.arange(len(values))))]


def _square(name: str, columns: int, rows: int, power: int = 4, row_spacing: float = 1) -> Alphabet:
    """I gives the first bits, and Q the rest."""
    i, q = (_in_gray_order(np.arange(1 - count, count, 2)) for count in (columns, rows))
    return Alphabet(name, unit_points((i[:, None] + 1j * row_spacing * q).ravel()), power)


def _psk(order: int) -> Alphabet:
    return Alphabet(f"{order}PSK", _in_gray_order(rings((order, 1))), order)


def _apsk(counts: tuple[int, ...], radii: tuple[float, ...], last_turn: float = 0.5) -> Alphabet:
    """Each ring is turned by half of its step, as DVB-S2 has it for all but 32APSK's last."""
    turns = np.repeat(np.array([*[0.5] * (len(counts) - 1), last_turn]) / counts, counts)
    points = rings(*zip(counts, radii, strict=True)) * np.exp(2j * np.pi * turns)
    inner = float(abs(points[-1]) + abs(points[-1 - counts[-1]])) / 2
    name = f"{'+'.join(map(str, counts))}APSK"
    return Alphabet(name, points, counts[-1], "numbered from the inner ring", inner)


def _ask(levels: int, lowest: float) -> Alphabet:
    points = unit_points(_in_gray_order(lowest + np.arange(levels)).astype(complex))
    return Alphabet(f"{levels}ASK", points, 2)


def _cross(name: str, side: int, corner: int) -> Alphabet:
    return Alphabet(name, grid(side, side, corner), 4, "numbered row by row")


@lru_cache
def alphabets() -> dict[str, list[Alphabet]]:
    qpsk = [_square("QPSK", 2, 2)]
    return {
        "BPSK": [_square("BPSK", 2, 1, 2)],
        **dict.fromkeys(["QPSK", "OQPSK", "PI4DQPSK"], qpsk),
        "8PSK": [_psk(8)],
        **{f"{side**2}QAM": [_square(f"{side**2}QAM", side, side)] for side in (4, 8, 16)},
        "32QAM": [_cross("32QAM", 6, 1), *(_square("8x4QAM", 8, 4, 2, s) for s in (1, 7 / 3))],
        "128QAM": [_cross("128QAM", 12, 2)],
        "16APSK": [_apsk((4, 12), (1, ratio)) for ratio in (2.6, 2.8, 3.15)],
        "32APSK": [
            _apsk((4, 12, 16), (1, *ratios), turn)
            for ratios in ((2.54, 4.33), (2.68, 4.75), (2.84, 5.27))
            for turn in (0, 0.5)
        ],
        "64APSK": [
            _apsk((4, 12, 20, 28), (1, 2.4, 4.3, 7)),
            _apsk((8, 16, 20, 20), (1, 2.2, 3.6, 5.2)),
            _apsk((16, 16, 16, 16), (1, 1.88, 2.72, 3.95)),
        ],
        "ASK": [_ask(n, lowest) for n in (3, 4, 8) for lowest in ((1 - n) / 2, 0, 1)],
    }
