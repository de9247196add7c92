"""Bursts with known payloads, made with NumPy alone and not with the synthesiser."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, signal

CODES = "NRZ", "RZ", "Manchester", "PWM", "PPM"
KINDS = *CODES, "FSK", "GMSK", "4FSK", "BPSK", "QPSK"
FINE = 64  # samples a symbol, before resampling


@dataclass(frozen=True)
class Sent:
    iq: np.ndarray
    bits: np.ndarray
    truth: dict[str, Any]


def burst(kind: str, seed: int, snr_db: float = 20, count: int = 600) -> Sent:
    """At any rate, centre and phase, with the SNR within 99% of its power."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    bits, rate = random.integers(2, size=count), np.exp(-random.uniform(np.log(8), np.log(60)))
    clean, truth = modulated(kind, bits, rate, random)
    center = random.uniform(-0.25, 0.25)
    truth = {name: value * rate ** (name == "deviation") for name, value in truth.items()}
    iq = on_air(clean, center, snr_db, random)
    return Sent(iq, bits, truth | {"symbol_rate": rate, "center": center})


def modulated(
    kind: str, bits: np.ndarray, rate: float, random: Any
) -> tuple[np.ndarray, dict[str, Any]]:
    """`rate` is in symbols a sample, and `random` chooses the pulses and the deviation."""
    if kind in CODES:
        bits[[0, -1]] = 1  # zeros there would be only silence
        fine, truth = _ook(kind, bits, random)
    elif kind.endswith("PSK"):
        fine, truth = _psk(kind, bits, random)
    else:
        fine, truth = _fsk(kind, bits, random)
    times = np.arange(0, len(fine) - 1, rate * FINE)
    return np.interp(times, np.arange(len(fine)), fine), truth


def on_air(clean: np.ndarray, center: float, snr_db: float, random: Any) -> np.ndarray:
    shares = np.cumsum(np.fft.fftshift(np.abs(np.fft.fft(clean)) ** 2))
    low, high = np.searchsorted(shares, shares[-1] * np.array([0.005, 0.995])) / len(clean)
    gain = np.sqrt(10 ** (snr_db / 10) * (high - low) / np.mean(np.abs(clean) ** 2))
    padded = np.pad(clean * gain, random.integers(8000, 30_000, 2))
    turns = center * np.arange(len(padded)) + random.random()
    noise = random.standard_normal(2 * len(padded)).view(complex) / np.sqrt(2)
    return (0.01 * (padded * np.exp(2j * np.pi * turns) + noise)).astype(np.complex64)


def _ook(kind: str, bits: np.ndarray, random: Any) -> tuple[np.ndarray, dict[str, Any]]:
    long, gap = int(random.choice([2, 3])), int(random.choice([1, 2, 4]))
    steady = [[1] * long + [0], [1] + [0] * (long if random.random() < 0.6 else 1)]
    zero, one = {
        "NRZ": ([0], [1]),
        "RZ": ([0, 0], [1, 0]),
        "Manchester": ([0, 1], [1, 0]),
        "PWM": steady,
        "PPM": ([1] + [0] * gap, [1] + [0] * 2 * gap),
    }[kind]
    chips = np.concatenate([one if bit else zero for bit in bits] + [[1] * (kind == "PPM")])
    keyed = np.pad(np.repeat(chips.astype(float), FINE), FINE)
    return ndimage.gaussian_filter1d(keyed, FINE * random.uniform(0.02, 0.15)), {}


def _fsk(kind: str, bits: np.ndarray, random: Any) -> tuple[np.ndarray, dict[str, Any]]:
    index = {"FSK": random.uniform(0.7, 3), "GMSK": 0.5, "4FSK": random.uniform(0.4, 1.2)}[kind]
    levels = (
        np.array([-3, -1, 3, 1])[2 * bits[::2] + bits[1::2]] if kind == "4FSK" else 2 * bits - 1
    )
    bt = random.uniform(0.3, 0.5) if kind == "GMSK" else random.choice([0.5, 1, 10])
    sigma = FINE * np.sqrt(np.log(2)) / (2 * np.pi * bt)
    frequency = ndimage.gaussian_filter1d(np.repeat(levels * index / 2, FINE), sigma)
    truth = {"deviation": index / 2 * levels.max(), "index": index, "bt": bt}
    return np.exp(2j * np.pi * np.cumsum(frequency) / FINE), truth


def _psk(kind: str, bits: np.ndarray, random: Any) -> tuple[np.ndarray, dict[str, Any]]:
    signs, rolloff = 2.0 * bits - 1, random.uniform(0.2, 0.8)
    symbols = signs[::2] + 1j * signs[1::2] if kind == "QPSK" else signs
    along = (np.abs(np.fft.fftfreq(16 * FINE, 1 / FINE)) - 0.5) / rolloff
    pulse = np.fft.ifft(np.sqrt((1 - np.sin(np.pi * along.clip(-0.5, 0.5))) / 2)).real
    return signal.upfirdn(np.fft.fftshift(pulse), symbols, FINE), {"rolloff": rolloff}


def readings(kind: str, bits: np.ndarray) -> Iterator[np.ndarray]:
    """The bits under each polarity or rotation that a receiver cannot know."""
    if kind == "QPSK":
        symbols = (2.0 * bits[::2] - 1) + 1j * (2.0 * bits[1::2] - 1)
        yield from (((symbols * 1j**turn).view(float) > 0).astype(int) for turn in range(4))
    else:
        yield from (bits, 1 - bits) if kind == "BPSK" else (bits,)


def comes_out(kind: str, sent: Sent, found: list[Any]) -> bool:
    texts = [each.bits.tobytes() for each in found if each.locked]
    wanted = (each.astype(np.uint8).tobytes() for each in readings(kind, sent.bits))
    return any(each in text for each in wanted for text in texts)
