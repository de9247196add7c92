"""Scenes: many of the synthesiser's signals in one band, as one receiver hears them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import fft

from ..model import Floats, Samples
from ..synthesis import Scenario, generate
from ..tuning.band import LONGEST_SKIRTS, QUANTILES
from ..tuning.spectrum import moving_mean, power_of

LEAST_OVERSAMPLING, LEAST_DECIMATION = 6, 8
PROBE_SAMPLES_A_SYMBOL = 100
MEASURED_FRAMES, MEASURED_BINS_A_WIDTH = 24, 48
LOUD_DB = 35
FAINTEST_SKIRT = 0.1  # of the noise


@dataclass(frozen=True)
class Emission:
    """A signal to put in a scene. Frequencies are in cycles a sample, and SNR is within its band.

    `settings` are any more of a `Scenario`'s.
    """

    label: str
    start: int
    count: int
    center: float
    bandwidth: float
    snr_db: float
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Box:
    """Where a signal turned out to be, and its SNR there as a ratio."""

    start: int
    end: int
    center: float
    bandwidth: float
    snr: float = 1.0
    label: str = ""
    level: float = 0.0
    """Its own power density after the receiver, as a spectrogram would show it."""


@dataclass(frozen=True)
class Receiver:
    """Its faults, in the order in which they are applied."""

    noise: Floats | None = None
    """The noise's power at evenly spaced frequencies, from -0.5 to 0.5."""
    response: Floats | None = None
    """The filter's gain in power, likewise."""
    clicks: Sequence[tuple[int, complex]] = ()
    gain: Floats | None = None
    """An amplitude for each sample."""
    iq_imbalance: complex = 0
    dc_offset: complex = 0
    clipping: float = 0
    """Where I and Q clip, in multiples of their RMS level."""
    step: float = 0
    """Between the converter's levels. The noise has a power of 1."""


@dataclass(frozen=True)
class Scene:
    iq: Samples
    signals: list[Box]
    ghosts: list[Box] = field(default_factory=list)
    """Where the receiver may have made false copies."""
    passbands: list[Box] = field(default_factory=list)


def compose(
    emissions: Iterable[Emission], length: int, receiver: Receiver | None = None, seed: int = 0
) -> Scene:
    """Add emissions to noise of power 1, and pass them through a receiver."""
    random, receiver = np.random.default_rng(seed), receiver or Receiver()
    size = 1 << (length - 1).bit_length()
    spectrum = generate(Scenario(modulations="noise"), 1, size, seed=_seed(random)).iq[0]
    if receiver.noise is not None:
        spectrum *= _amplitudes(receiver.noise, size)
    wide, signals = np.zeros(size, np.complex64), []
    for each in emissions:
        density = 1.0 if receiver.noise is None else _at(receiver.noise, each.center)
        signals.append(_add(each, density, wide, spectrum, _seed(random)))
    for at, height in receiver.clicks:
        wide[at] += height
    if receiver.response is None:
        iq = fft.ifft(spectrum, norm="ortho") + wide
    else:
        spectrum += fft.fft(wide, norm="ortho")
        iq = fft.ifft(spectrum * _amplitudes(receiver.response, size), norm="ortho")
    iq, kept = _receive(iq[:length], receiver)
    signals = [replace(each, level=kept * each.snr * _gain_at(each, receiver)) for each in signals]
    return Scene(iq, signals, _ghosts(signals, receiver))


def _gain_at(box: Box, receiver: Receiver) -> float:
    curves = [each for each in (receiver.noise, receiver.response) if each is not None]
    gain = float(np.prod([_at(each, box.center) for each in curves]))
    if receiver.gain is None:
        return gain
    return gain * float(
        np.mean(receiver.gain[min(box.start, len(receiver.gain) - 1) : box.end + 1 : 16] ** 2)
    )


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**63))


def _at(curve: Floats, frequency: float) -> float:
    return float(np.interp(frequency, np.linspace(-0.5, 0.5, len(curve)), curve))


def _amplitudes(powers: Floats, size: int) -> Floats:
    steps = min(size, 1 << 15)
    frequencies = fft.fftfreq(steps) + 0.5 / steps
    curve = np.interp(frequencies, np.linspace(-0.5, 0.5, len(powers)), np.sqrt(powers))
    return np.repeat(curve.astype(np.float32), size // steps)


def _add(emission: Emission, density: float, wide: Samples, spectrum: Samples, seed: int) -> Box:
    """Add a wide emission to `wide`, or a narrow one, made at a low rate, to `spectrum`."""
    size = len(wide)
    decimation = 1 << max(0, int(np.log2(1 / (LEAST_OVERSAMPLING * emission.bandwidth))))
    decimation = min(decimation, size // 64, 1 << (max(emission.count // 32, 1).bit_length() - 1))
    # A loud signal's skirts reach across the band, which a low rate would leave out.
    if decimation < LEAST_DECIMATION or (emission.snr_db > LOUD_DB and emission.count < 1 << 17):
        decimation = 1
    shift = 0 if decimation == 1 else round(emission.center * size)
    offset = (emission.center - shift / size) * decimation
    first = emission.start // decimation
    count = min(max(emission.count // decimation, 1), size // decimation - first)
    samples = _waveform(emission, emission.bandwidth * decimation, offset, count, seed)
    snr = 10 ** (emission.snr_db / 10)
    amplitude = np.float32(np.sqrt(snr * density * emission.bandwidth))
    if decimation == 1:
        wide[first : first + count] += amplitude * samples
    else:
        bins = size // decimation
        own = fft.fftshift(fft.fft(np.pad(samples, (first, bins - first - count)), norm="ortho"))
        # Far skirts fade out, and do not end at a cliff that no transmitter has.
        taper = np.minimum(1, 2 - np.abs(np.linspace(-2, 2, bins, dtype=np.float32))) ** 2
        own *= taper * (amplitude * np.float32(decimation**0.5))
        spectrum[(np.arange(bins) + (shift - bins // 2)) % size] += own
    box = _measure(samples, offset, emission.bandwidth * decimation, snr)
    return replace(
        box,
        start=(first + box.start) * decimation,
        end=(first + box.end) * decimation,
        center=shift / size + box.center / decimation,
        bandwidth=box.bandwidth / decimation,
        label=emission.label,
    )


def _waveform(emission: Emission, width: float, offset: float, count: int, seed: int) -> Samples:
    """Samples with a power of 1 and about this bandwidth."""
    settings = {"snr_db": np.inf, "placement": 0, "iq_imbalance": 0, "doppler": 0}
    settings["carrier_offset"] = offset
    scenario = Scenario("general", modulations=emission.label, **settings | emission.settings)
    scenario.set("samples_per_symbol", [(PROBE_SAMPLES_A_SYMBOL,) * 2])
    probe = generate(scenario, 1, 1, seed=seed).truth["bandwidth"][0]
    scenario.set("samples_per_symbol", [(max(1, probe * PROBE_SAMPLES_A_SYMBOL / width),) * 2])
    return generate(scenario, 1, count, seed=seed).iq[0]


def _measure(samples: Samples, offset: float, width: float, snr: float) -> Box:
    """The part of a clean signal that can be seen: not far skirts, and not what noise covers."""
    power = power_of(samples)
    step = max(1, len(samples) // 512)
    heard = np.nonzero(np.maximum.reduceat(power, np.arange(0, len(power), step)) > 0.05)[0]
    start, end = (
        (heard[0] * step, min((heard[-1] + 1) * step, len(power))) if len(heard) else (0, 1)
    )
    bins = min(
        1 << int(np.log2(MEASURED_BINS_A_WIDTH / width) + 1), max(end - start, 2), len(power)
    )
    frames = np.lib.stride_tricks.sliding_window_view(
        samples[min(start, len(power) - bins) :], bins
    )
    frames = frames[:: max(bins // 2, len(frames) // MEASURED_FRAMES, 1)]
    window = np.hanning(bins + 2)[1:-1] * np.exp(-2j * np.pi * offset * np.arange(bins))
    spectrum = fft.fftshift(power_of(fft.fft(frames * window.astype(np.complex64))).mean(0)) + 1e-30
    share = spectrum / spectrum.sum()
    # A carrier must not make its sidebands count as skirts.
    sidebands, middle = share.copy(), slice(max(bins // 2 - 2, 0), bins // 2 + 3)
    if 0.3 < share[middle].sum() < 0.995:
        sidebands[middle] = sidebands[middle].min()
    edges = np.arange(bins + 1)
    low, core_low, core_high, high = np.interp(
        QUANTILES * sidebands.sum(), np.cumsum([0, *sidebands]), edges
    )
    slack = (LONGEST_SKIRTS - 1) / 4 * (core_high - core_low)
    over_noise = moving_mean(share, 3) * bins * snr * width
    seen = np.nonzero(
        over_noise >= min(FAINTEST_SKIRT * max(snr, 1) ** 0.4, 0.03 * over_noise.max())
    )[0]
    low, high = max(low, core_low - slack, seen[0]), min(high, core_high + slack, seen[-1] + 1)
    seen_width = max(high - low, 1) / bins
    center = offset + ((low + high) / 2 - bins // 2 - 0.5) / bins
    return Box(
        int(start),
        int(end),
        float(center),
        float(seen_width),
        float(snr * width / seen_width * power[start:end].mean()),
    )


def _receive(iq: Samples, receiver: Receiver) -> tuple[Samples, float]:
    """Also the share of a small signal's power that clipping leaves."""
    if receiver.gain is not None:
        iq *= receiver.gain
    if receiver.iq_imbalance:
        iq += np.complex64(receiver.iq_imbalance) * iq.conj()
    iq += np.complex64(receiver.dc_offset)
    parts, kept = iq.view(np.float32), 1.0
    if receiver.clipping:
        level = receiver.clipping * float(np.sqrt(np.mean(parts**2)))
        kept = float(np.mean(np.abs(parts) < level)) ** 2
        parts.clip(-level, level, parts)
    if receiver.step:
        parts[:] = (np.floor(parts / receiver.step) + 0.5) * receiver.step
    return iq, kept


def _ghosts(signals: list[Box], receiver: Receiver) -> list[Box]:
    strongest = max((each.snr * each.bandwidth for each in signals), default=0)
    ghosts = []
    for each in signals:
        multiples = [-1] * (each.snr * abs(receiver.iq_imbalance) ** 2 > 0.1)
        if receiver.clipping and each.snr * each.bandwidth > max(1, 0.2 * strongest):
            multiples += [-3, 5, -7, 9, -11]
        for multiple in multiples:
            center = (multiple * each.center + 0.5) % 1 - 0.5
            ghosts.append(
                replace(each, center=center, bandwidth=each.bandwidth * abs(multiple) ** 0.6)
            )
    return ghosts
