"""Scenes: many of the synthesiser's signals in one band, as one receiver hears them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import fft

from ..dsp.periodogram import moving_mean, power_of, wrapped
from ..estimation.band import LONGEST_SKIRTS, QUANTILES
from ..model import Floats, Samples
from .receiver import Hump, Receiver, Spur, ramps, receive
from .scenario import Scenario, generate

LEAST_OVERSAMPLING, LEAST_DECIMATION = 6, 8
PROBE_SAMPLES_A_SYMBOL = 100
MEASURED_FRAMES, MEASURED_BINS_A_WIDTH = 24, 48
LOUD_DB = 35
LEVEL_STRIDE = 7  # samples between those that a level is measured on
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
    packets: int = 1
    """Identical ones, which fill `count` with `pause` samples between them."""
    pause: int = 0
    wander: float = 0
    """The RMS of the carrier's slow random walk, which runs on from packet to packet."""
    pedestal: float = 0
    """The power of the transmitter's white noise while it is keyed on, over the signal's."""


@dataclass(frozen=True)
class Box:
    """Where a signal turned out to be, and its SNR there as a ratio.

    `center` is from -0.5 to 0.5, and a band that passes one of those goes on from the other.
    """

    start: int
    end: int
    center: float
    bandwidth: float
    snr: float = 1.0
    label: str = ""
    level: float = 0.0
    """Its own power density after the receiver, as a spectrogram would show it."""


@dataclass(frozen=True)
class Scene:
    iq: Samples
    signals: list[Box]
    ghosts: list[Box] = field(default_factory=list)
    """Where the receiver may have made false copies."""
    passbands: list[Box] = field(default_factory=list)
    spurs: list[Box] = field(default_factory=list)
    """The receiver's own tones and hum, line by line. `snr` is its power over all the noise."""


def compose(
    emissions: Iterable[Emission], length: int, receiver: Receiver | None = None, seed: int = 0
) -> Scene:
    """Add emissions to noise of power 1, and pass them through a receiver."""
    random, receiver = np.random.default_rng(seed), receiver or Receiver()
    size = 1 << (length - 1).bit_length()
    spectrum = _noise(size, _seed(random))
    if receiver.noise is not None:
        spectrum *= _amplitudes(receiver.noise, size)
    if receiver.swell is not None:
        spectrum = _swollen(spectrum, receiver.swell, length)
    wide, signals = np.zeros(size, np.complex64), []
    for each in emissions:
        each = replace(each, center=wrapped(each.center))
        density = 1.0 if receiver.noise is None else _at(receiver.noise, each.center)
        signals.append(_add(each, density, wide, spectrum, _seed(random)))
    for hump in receiver.humps:
        _add_hump(hump, wide, _seed(random))
    spurs = [
        box for spur in receiver.spurs for box in _add_spur(spur, wide[:length], spectrum, random)
    ]
    for at, height in receiver.clicks:
        wide[at] += height
    if receiver.response is not None:
        spectrum += fft.fft(wide, norm="ortho")
        spectrum *= _amplitudes(receiver.response, size)
        wide[:] = 0
    if receiver.hum:
        spurs += _add_spur(receiver.hum, wide[:length], spectrum, random, fall=2)
    iq = (fft.ifft(spectrum, norm="ortho") + wide)[:length]
    if receiver.gain is not None:
        iq *= receiver.gain
    before = power_of(iq[::LEVEL_STRIDE])
    iq, kept = receive(iq, receiver)
    signals = [replace(each, level=kept * each.snr * _gain_at(each, receiver)) for each in signals]
    if receiver.agc or receiver.limiter or receiver.full_scale:
        after = power_of(iq[::LEVEL_STRIDE])
        signals = [_squeezed(each, before, after) for each in signals]
    return Scene(iq, signals, _ghosts(signals, receiver), spurs=spurs)


def usual_bandwidth(label: str, settings: dict[str, Any]) -> float:
    """In symbol rates, for settings that leave nothing about it to chance."""
    fixed = {"samples_per_symbol": PROBE_SAMPLES_A_SYMBOL, "clock_error": 0}
    truth = generate(Scenario("general", modulations=label, **settings | fixed), 1, 1).truth
    return float(truth["bandwidth"][0] * PROBE_SAMPLES_A_SYMBOL)


def _noise(count: int, seed: int) -> Samples:
    return generate(Scenario(modulations="noise"), 1, count, seed=seed).iq[0]


def _wandering(count: int, wander: float, seed: int) -> tuple[Samples, float, float]:
    """A carrier that wanders about 0 Hz, and its lowest and highest frequencies."""
    # The synthesiser's walk has a memory of up to 3000 symbols, which is made the whole length.
    period = max(1, count / 3000)
    settings = {"samples_per_symbol": period, "wander": wander * period, "snr_db": np.inf}
    carrier = generate(
        Scenario("symbol", modulations="CW", **settings), 1, count + 1, seed=seed
    ).iq[0]
    frequencies = np.angle(carrier[1::64] * carrier[:-1:64].conj()) / (2 * np.pi)
    return carrier[:-1], float(frequencies.min()), float(frequencies.max())


def _swollen(spectrum: Samples, powers: Floats, length: int) -> Samples:
    step = min(64, len(spectrum))
    times = np.arange(0, len(spectrum) + 1, step)
    levels = np.interp(times, np.linspace(0, length, len(powers)), np.sqrt(powers))
    return fft.fft(fft.ifft(spectrum) * ramps(levels, step))


def _add_hump(hump: Hump, wide: Samples, seed: int) -> None:
    part = wide[hump.start : hump.start + hump.count]
    size = fft.next_fast_len(len(part))
    distance = (np.linspace(0, 1, size, False, dtype=np.float32) - hump.center + 0.5) % 1 - 0.5
    shape = hump.density**0.5 * np.exp2(-2 * (distance / hump.bandwidth) ** 2)
    part += fft.ifft(_noise(size, seed) * shape, norm="ortho")[: len(part)]


def _add_spur(
    spur: Spur, wide: Samples, spectrum: Samples, random: np.random.Generator, fall: float = 0
) -> list[Box]:
    """Line n has its power divided by n to the power of `fall`."""
    size, length, boxes = len(spectrum), len(wide), []
    for line in range(spur.lines):
        at = round((spur.frequency + line * spur.spacing) * size)
        power, low, high = spur.power / (line + 1) ** fall, 0.0, 0.0
        height = np.complex64(power**0.5 * np.exp(2j * np.pi * random.random()))
        if spur.wander:
            carrier, low, high = _wandering(length, spur.wander, _seed(random))
            settings = {"carrier_offset": wrapped(at / size), "snr_db": np.inf}
            tone = generate(Scenario("symbol", modulations="CW", **settings), 1, length).iq[0]
            wide += height * carrier * tone
        else:
            spectrum[at % size] += height * size**0.5
        center = wrapped(at / size + (low + high) / 2)
        boxes.append(Box(0, length, center, high - low + 1 / length, power, "CW"))
    return boxes


def _squeezed(box: Box, before: Floats, after: Floats) -> Box:
    """Lower the level by what gain control and saturation took while the signal lasted."""
    span = slice(min(box.start // LEVEL_STRIDE, len(before) - 1), box.end // LEVEL_STRIDE + 1)
    return replace(box, level=box.level * min(1, float(after[span].sum() / before[span].sum())))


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
    if emission.wander or emission.pedestal:
        decimation = 1
    shift = 0 if decimation == 1 else round(emission.center * size)
    offset = (emission.center - shift / size) * decimation
    first = emission.start // decimation
    count = min(max(emission.count // decimation, 1), size // decimation - first)
    samples, box = _transmission(emission, decimation, offset, count, seed)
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
    return replace(
        box,
        start=(first + box.start) * decimation,
        end=(first + box.end) * decimation,
        center=wrapped(shift / size + box.center / decimation),
        bandwidth=box.bandwidth / decimation,
        label=emission.label,
    )


def _transmission(
    emission: Emission, decimation: int, offset: float, count: int, seed: int
) -> tuple[Samples, Box]:
    """All its packets, at the rate that `decimation` leaves, and one box around them."""
    width, pause = emission.bandwidth * decimation, emission.pause // decimation
    period = max((count + pause) // emission.packets, pause + 1)
    samples = _waveform(emission, width, offset, period - pause, seed)
    box = _measure(samples, offset, width, 10 ** (emission.snr_db / 10))
    if emission.packets > 1:
        samples = np.tile(np.pad(samples, (0, pause)), emission.packets)
        samples = np.pad(samples, (0, max(count - len(samples), 0)))[:count]
        box = replace(box, end=min(box.end + (emission.packets - 1) * period, count))
    if emission.wander:
        carrier, low, high = _wandering(count, emission.wander, seed + 1)
        samples *= carrier
        wider = min(box.bandwidth + high - low, 1)
        center, snr = box.center + (low + high) / 2, box.snr * box.bandwidth / wider
        box = replace(box, center=center, bandwidth=wider, snr=snr)
    if emission.pedestal:
        samples *= 1 + np.float32(emission.pedestal**0.5) * _noise(count, seed + 2)
    return samples, box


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


def _ghosts(signals: list[Box], receiver: Receiver) -> list[Box]:
    strongest = max((each.snr * each.bandwidth for each in signals), default=0)
    ghosts = []
    for each in signals:
        multiples = [-1] if each.snr * abs(receiver.iq_imbalance) ** 2 > 0.1 else []
        power = each.snr * each.bandwidth
        # Keyed pulses stand well above their mean power.
        clips = receiver.clipping or 0 < receiver.full_scale**2 < 10 * power
        if clips and power > max(1, 0.2 * strongest):
            multiples += [-3, 5, -7, 9, -11]
        for multiple in multiples:
            center = (multiple * each.center + 0.5) % 1 - 0.5
            ghosts.append(
                replace(each, center=center, bandwidth=each.bandwidth * abs(multiple) ** 0.6)
            )
    return ghosts
