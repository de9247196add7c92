"""Whole captures of a receiver's audio, as a sound card records them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft, signal

from ..model import Floats
from .equipment import Capture, new_seed
from .random_scenes import FREQUENCIES, steep_filter
from .receiver import Receiver, Spur
from .scenario import Scenario, generate
from .scenes import Box, Emission, Scene

ODDS = {
    "FSK": 5, "MSK": 2, "BPSK": 3, "QPSK": 1, "8PSK": 1, "4FSK": 1.5, "OFDM": 2, "OOK": 2.5,
    "SSB": 2, "FM": 0.7, "CW": 0.5,
}  # fmt: skip


def audio_capture(random: np.random.Generator) -> Scene:
    """An SSB receiver with no signal, one, or several narrow ones."""
    draw = Capture(random)
    band, receiver = _sound_card(draw, draw.spread(0.04, 0.46))
    return replace(draw.compose(list(_modems(draw, band)), receiver), passbands=[band])


def crowded_capture(random: np.random.Generator, length: int) -> Scene:
    """A weak-signal channel: many slow stations of one kind, which all start at about one time."""
    draw = Capture(random, length)
    band, receiver = _sound_card(draw, draw.spread(0.15, 0.46))
    tones = int(random.choice([4, 4, 8, 8, 8, 8, 9, 16, 32]))
    count = int(length * random.uniform(0.7, 0.9))
    width = (tones + 0.5) * draw.spread(50, 170) / count
    settings = {
        "tones": tones,
        "index": 1,
        "pulse": str(random.choice(["gaussian", "rectangular"])),
        "rolloff": "0.8:1",
        "multipath": 0,
        "phase_noise": "0, 0:0.5",
        "doppler": "0, -1e-3:1e-3",
        "fading": "0, 0:8",
    }
    stations = [
        Emission(
            "4FSK" if tones == 4 else "MFSK",
            int(random.integers(length - count)),
            count,
            band.center + random.uniform(-0.45, 0.45) * (band.bandwidth - width),
            width,
            random.triangular(-2, 10, 38),
            settings,
        )
        for _ in range(1 + int(draw.spread(0.02, 0.4) * band.bandwidth / width) % 30)
    ]
    return replace(draw.compose(stations, receiver), passbands=[band])


def discriminator_capture(random: np.random.Generator, length: int) -> Scene:
    """An FM receiver with its squelch open: loud noise, which a packet's carrier quietens."""
    draw = Capture(random, length)
    passband = draw.spread(0.2, 0.9)
    count = length if draw.chance(0.2) else int(length * random.uniform(0.25, 0.7))
    start = int(random.integers(length - count + 1))
    message, box = _packet(draw, passband, count)
    deviation = passband * random.uniform(0.08, 0.3)
    frequencies = deviation * message + passband * random.uniform(-0.08, 0.08)
    carrier = (passband * 10 ** (random.uniform(6, 32) / 10)) ** 0.5
    iq = generate(Scenario(modulations="noise"), 1, length, seed=new_seed(random)).iq[0]
    iq[start : start + count] += carrier * np.exp(2j * np.pi * np.cumsum(frequencies))
    iq = signal.lfilter(signal.firwin(41, passband), 1, iq)
    audio = np.angle(iq * np.roll(iq, 1).conj())
    if draw.chance(0.15):
        audio[:start] = audio[start + count :] = 0
    top = box.center + box.bandwidth / 2
    filters = [
        signal.butter(int(random.choice([1, 4, 8])), min(2 * top * draw.spread(1, 6), 0.95)),
        signal.butter(1, 2 * top * draw.spread(0.001, 0.03), "highpass"),
        *[signal.butter(1, top * draw.spread(0.4, 1.5))] * draw.chance(0.25),  # de-emphasis
    ]
    for taps in filters:
        audio = signal.lfilter(*taps, audio)
    audio += audio.std() * draw.spread(1e-4, 0.01) * random.standard_normal(length)
    analytic = signal.hilbert(audio, fft.next_fast_len(length))[:length].astype(np.complex64)
    box = replace(box, start=start, end=start + count, snr=carrier**2 / passband)
    return Scene(analytic, [box], passbands=[Box(0, length, passband / 4, passband / 2)])


def _packet(draw: Capture, passband: float, count: int) -> tuple[Floats, Box]:
    """What steers an FM transmitter, from -1 to 1: the bits themselves, or audio tones."""
    is_baseband = draw.chance(0.7)
    rate = passband * (draw.spread(0.06, 0.6) if is_baseband else draw.spread(0.05, 0.22))
    index = 0.5 if is_baseband else float(draw.random.choice([0.5, 0.83]))
    label = "MSK" if index == 0.5 and not is_baseband else "FSK"
    center = 0 if is_baseband else rate * (0.75 if draw.chance(0.3) else 1 + index / 2)
    scenario = Scenario(
        "symbol",
        modulations=label,
        samples_per_symbol=1 / rate,
        carrier_offset=center,
        index=index,
        pulse="gaussian, gaussian, rectangular" if is_baseband else "rectangular",
        rolloff="0.3:0.8",
        payload="scrambled, scrambled, text, flags",
        preamble="0, 16:200",
        snr_db=np.inf,
    )
    keyed = generate(scenario, 1, count + 1, seed=new_seed(draw.random)).iq[0]
    if is_baseband:
        bits = np.angle(keyed[1:] * keyed[:-1].conj()) / (np.pi * index * rate)
        return bits, Box(0, 0, 0.33 * rate, 0.66 * rate, label=label)
    return keyed[1:].real, Box(0, 0, center, (0.7 + index) * rate, label=label)


def _sound_card(draw: Capture, width: float) -> tuple[Box, Receiver]:
    random = draw.random
    low = random.uniform(0, min(0.2 * width, 0.49 - width))
    band = Box(0, draw.length, low + width / 2, width)
    stop_band = 10 ** (-random.uniform(40, 90) / 10)
    response = steep_filter(band.center, width, draw.spread(8, 80), stop_band)
    response[FREQUENCIES < 0] = 0
    slope_db = random.choice([0, 4, 14]) * random.uniform(-1, 0.4)
    response *= 10 ** (slope_db / 10 * ((FREQUENCIES - band.center) / width).clip(-1, 1))
    mains = random.choice([50, 60]) / random.choice([8000, 11025, 12000, 22050, 44100, 48000])
    hum = Spur(mains, draw.spread(1e-4, 0.3), lines=int(random.integers(1, 13)), spacing=mains)
    receiver = replace(
        draw.idle_faults(),
        response=response,
        spurs=(),
        hum=hum if draw.chance(0.5) else None,
        agc=draw.agc(width**0.5 * draw.spread(1, 5)) if draw.chance(0.3) else None,
        clipping=draw.spread(1.3, 5) if draw.chance(0.15) else 0,
        step=stop_band**0.5 * draw.spread(0.1, 3),
        is_real=True,
    )
    return band, receiver


def _modems(draw: Capture, band: Box) -> Iterator[Emission]:
    random = draw.random
    count = int(random.choice([0, 1, random.integers(2, 7)], p=[0.15, 0.68, 0.17]))
    slot = band.bandwidth / max(count, 1)
    odds = np.array(list(ODDS.values()))
    for number in range(count):
        label = str(random.choice(list(ODDS), p=odds / odds.sum()))
        fills = count == 1 and label not in ("OOK", "CW") and draw.chance(0.55)
        width = slot * (random.uniform(0.55, 1) if fills else draw.spread(0.02, 0.45))
        width = max(width, min(100 / draw.length, 0.45 * slot))
        center = band.center - band.bandwidth / 2 + (number + 0.5) * slot
        center += random.uniform(-0.4, 0.4) * (slot - width)
        settings = draw.kind()[1] | {"keying": "morse", "chirp": 0, "subcarriers": "12:64"}
        if label in ("FSK", "MSK"):
            settings |= {"tilt": "0, -8:8", "index": "0, 0.65:1"}
        if label == "SSB":
            settings["audio"] = "speech"
        snr_db = random.uniform(5, random.choice([20, 35, 60]))
        whole = Emission(label, 0, draw.length, center, width, snr_db, settings)
        yield draw.in_bursts(whole) if draw.chance(0.4) else whole
