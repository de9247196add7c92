"""The population of whole captures, as users bring them, with one box for each transmission."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft, signal

from ..dsp.periodogram import power_of, wrapped
from .random_scenes import FREQUENCIES, WIDEST, Draw, steep_filter
from .receiver import Agc, Hump, Receiver, Spur
from .scenario import Scenario, generate
from .scenes import Box, Emission, Scene, compose, usual_bandwidth

SHORTEST, LONGEST = 30_000, 400_000
HALF_THE_LEVELS = 128  # of an 8-bit converter
CLASSES = [label for label in Scenario("general").labels if label != "noise"]
AUDIO_ODDS = {
    "FSK": 5, "MSK": 2, "BPSK": 3, "QPSK": 1, "8PSK": 1, "4FSK": 1.5, "OFDM": 2, "OOK": 2.5,
    "SSB": 2, "FM": 0.7, "CW": 0.5,
}  # fmt: skip


def random_capture(random: np.random.Generator) -> Scene:
    """A remote, a mixture of remotes, audio, a very strong signal, or an idle receiver."""
    kinds = (remote_capture, mixed_capture, audio_capture, strong_capture, idle_capture)
    return kinds[random.choice(len(kinds), p=[0.45, 0.15, 0.15, 0.15, 0.1])](random)


def remote_capture(random: np.random.Generator, length: int = 0, reach: float = 0.5) -> Scene:
    """One remote control or sensor, within `reach` of 0 Hz, through an 8-bit dongle."""
    draw = _Capture(random, length)
    peak = 10 ** (random.triangular(3, 30, 52) / 20)
    # Four in five saturate. Only the lowest gains keep the noise itself from doing so.
    drive = draw.spread(1.2, 10) if draw.chance(0.8) else draw.spread(0.1, 0.9)
    full_scale = float(np.clip(peak / drive, 1.6, 250))
    return draw.compose([draw.remote(peak, reach)], draw.dongle(full_scale))


def mixed_capture(random: np.random.Generator) -> Scene:
    """Several remotes' captures, each with its own noise and harmonics, side by side.

    `passbands` says where each one's noise lies.
    """
    factor, size = int(random.choice([4, 8])), 1 << int(random.choice([18, 18, 19, 19, 20]))
    bins, count = size // factor, int(random.integers(2, min(factor, 5) + 1))
    # Each has a slot of its own, and what room is left over lies between them.
    slack = np.sort(random.uniform(0, factor - count, count))
    firsts = ((np.arange(count) + slack) * bins).astype(int) - size // 2
    spectrum = generate(Scenario(modulations="noise"), 1, size, seed=_seed(random)).iq[0]
    weakest_db, taper = random.uniform(-3, 15), signal.windows.tukey(bins, 0.15).astype(np.float32)
    mixed = Scene(spectrum, [])
    for first in firsts:
        part = remote_capture(random, int(bins * random.uniform(0.3, 1)), reach=0.38)
        (box,) = part.signals
        margin = int(random.choice([0, 300, 2000]))
        start, end = max(box.start - margin, 0), min(box.end + margin, len(part.iq))
        at = int(random.integers(bins - (end - start) + 1))
        own = np.pad(part.iq[start:end], (at, bins - at - (end - start)))
        gain = 10 ** ((weakest_db + random.uniform(0, 20)) / 10)
        gain /= float(power_of(part.iq[start:end]).mean())
        own = fft.fftshift(fft.fft(own, norm="ortho")) * taper * np.float32(gain**0.5)
        spectrum[(first + np.arange(bins)) % size] += own
        slot = Box(at * factor, (at + end - start) * factor, (first + bins / 2) / size, 1 / factor)
        mixed.passbands.append(slot)
        level = box.level * gain
        box = replace(box, level=level, snr=1 / (1 / box.snr + 1 / level))
        mixed.signals.append(_moved(box, start, slot))
        mixed.ghosts.extend(_moved(each, start, slot) for each in part.ghosts)
        mixed.spurs.extend(_moved(each, start, slot) for each in part.spurs)
    return replace(mixed, iq=fft.ifft(spectrum, norm="ortho"))


def audio_capture(random: np.random.Generator) -> Scene:
    """A receiver's audio through a sound card, with no signal, one, or several narrow ones."""
    draw = _Capture(random)
    width = draw.spread(0.04, 0.46)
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
    return replace(draw.compose(list(draw.modems(band)), receiver), passbands=[band])


def strong_capture(random: np.random.Generator, length: int = 0, pairs: float = 0.35) -> Scene:
    """One clean signal of any class, far above the noise, and in some `pairs` a second."""
    # Longer signals are made at a low rate, without their far side lobes.
    draw = _Capture(random, length or int(random.integers(SHORTEST, 1 << 17)))
    first = draw.strong()
    second = [draw.second(first)] if draw.chance(pairs) else []
    receiver = Receiver(response=draw.roll_off() if draw.chance(0.25) else None)
    return draw.compose([first, *filter(None, second)], receiver)


def lobed_capture(random: np.random.Generator) -> Scene:
    """A simulation of unshaped or crudely shaped pulses, whose side lobes fill the stream."""
    length, period = int(2 ** random.uniform(14.5, 18)), int(2 ** random.uniform(1, 7.5))
    label, is_steady = (
        str(random.choice(["BPSK", "QPSK", "OOK", "FSK", "16QAM"])),
        random.random() < 0.6,
    )
    first, end = (
        (0, length)
        if is_steady
        else np.sort(random.integers(length // 3, size=2) * [1, -1] % length)
    )
    symbols = generate(
        Scenario("symbol", modulations="BPSK" if label in ("OOK", "FSK") else label, snr_db=np.inf),
        1,
        length // period + 1,
        seed=_seed(random),
    ).iq[0]
    levels = np.repeat(symbols + (label == "OOK"), period)[first:end]
    center, width = random.choice([0, random.uniform(-0.45, 0.45)]), min(1.8 / period, 0.95)
    if label == "FSK":
        deviation = min(2 ** random.uniform(-2, 3) / period, 0.3)
        levels, width = (
            np.exp(2j * np.pi * deviation * np.cumsum(levels.real)),
            min(2 * deviation + width / 2, 0.95),
        )
    elif period < 16 and random.random() < 0.5:
        levels, width = (
            signal.lfilter(
                signal.firwin(
                    int(period * random.uniform(3, 12)), 0.6 / period, window="boxcar", fs=1
                ),
                1,
                levels,
            ),
            1.3 / period,
        )
    snr = 10 ** (random.uniform(10, random.choice([40, 100])) / 10)
    scene = compose([], length, seed=_seed(random))
    scene.iq[first:end] += (
        snr**0.5 * levels * np.exp(2j * np.pi * center * np.arange(len(levels)))
    ).astype(np.complex64)
    return replace(
        scene, signals=[Box(int(first), int(end), center, width, snr / width, label, snr / width)]
    )


def idle_capture(random: np.random.Generator) -> Scene:
    """Only a receiver's noise and faults."""
    draw = _Capture(random)
    # I and Q each have an RMS of 0.707.
    lsbs = random.uniform(0.2, 1) if draw.chance(0.4) else draw.spread(1, 50)
    return draw.compose([], draw.dongle(HALF_THE_LEVELS * 0.5**0.5 / lsbs))


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**63))


def _moved(box: Box, start: int, slot: Box) -> Box:
    """Where a box of a narrow capture lies, once that is put in `slot` from sample `start` on."""
    factor = round(1 / slot.bandwidth)
    return replace(
        box,
        start=slot.start + max(box.start - start, 0) * factor,
        end=min(slot.start + (box.end - start) * factor, slot.end),
        center=slot.center + box.center / factor,
        bandwidth=box.bandwidth / factor,
    )


class _Capture(Draw):
    def __init__(self, random: np.random.Generator, length: int = 0) -> None:
        super().__init__(random, length)
        self.length = length or int(self.spread(SHORTEST, LONGEST))

    def compose(self, emissions: list[Emission], receiver: Receiver) -> Scene:
        return compose(emissions, self.length, receiver, _seed(self.random))

    def _start(self, count: int) -> int:
        return 0 if self.chance(0.1) else int(self.random.integers(self.length - count + 1))

    def remote(self, peak: float, reach: float) -> Emission:
        """`peak` is its amplitude while keyed on."""
        random, is_ook = self.random, self.chance(0.7)
        room = int(self.length * (random.uniform(0.5, 1) if self.chance(0.7) else 0.3))
        period = min(self.spread(25, 400) if is_ook else self.spread(8, 130), room / 60)
        label, settings = ("OOK", self._ook(period)) if is_ook else ("FSK", self._fsk(period))
        packet = int(min(period * self.spread(60, 500), room))
        settings["lead_in"] = min(settings["lead_in"], 0.4 * packet / period)
        pause = int(
            period * self.spread(8, 60) if self.chance(0.6) else packet * self.spread(0.2, 1.5)
        )
        packets = 1 if self.chance(0.25) else min((room + pause) // (packet + pause), 24)
        count = packets * (packet + pause) - pause
        width = usual_bandwidth(label, settings) / period
        center = random.choice(
            [
                random.uniform(-reach, reach),
                0.01 * random.normal(),
                random.uniform(0.95, 1) * reach,
            ],
            p=[0.77, 0.15, 0.08],
        )
        duty = {"pulse_distance": 0.14, "pulse_position": 0.25}.get(settings.get("keying", ""), 0.5)
        snr_db = 10 * np.log10(peak**2 * (duty if is_ook else 1) / width)
        wander = self.spread(1e-4, 0.004) if self.chance(0.8) else self.spread(0.004, 0.06)
        return Emission(
            label,
            self._start(count),
            count,
            float(center * random.choice([-1, 1])),
            width,
            float(np.clip(snr_db, 10, 60)),
            settings | {"multipath": 0},
            packets=packets,
            pause=pause,
            wander=wander if is_ook and self.chance(0.6) else 0,
            pedestal=self.spread(3e-4, 0.15 if is_ook else 0.02) if self.chance(0.55) else 0,
        )

    def _ook(self, period: float) -> dict[str, Any]:
        keyings = ["pulse_width", "pulse_position", "pulse_distance", "manchester"]
        return {
            "keying": str(self.random.choice(keyings, p=[0.4, 0.1, 0.25, 0.25])),
            "pulse": "rectangular",
            "rolloff": 0.06 if self.chance(0.6) else self.spread(0.06, 0.5),
            "index": "1, 1, 1, 0.97:1",
            "chirp": "0, -0.5:0.5, -3:3, -10:10" if period > 80 else "0, -0.5:0.5, -2:2",
            "phase_noise": "0, 0:0.1, 0:0.8",
            "preamble": "0, 4:16",
            "lead_in": self.spread(3, 30) if self.chance(0.15) else 0,
            "fading": "0, 0, 0:4",
        }

    def _fsk(self, period: float) -> dict[str, Any]:
        is_gaussian = self.chance(0.3)
        return {
            "index": max(0.7, self.spread(0.04, 0.45) * period),
            "pulse": "gaussian" if is_gaussian else "rectangular",
            "rolloff": self.spread(0.5, 1) if is_gaussian else self.spread(0.06, 0.4),
            "phase_noise": "0, 0:0.1",
            "preamble": "8:32, 16:64",
            "payload": "scrambled, scrambled, text",
            "lead_in": self.spread(4, 150) if self.chance(0.65) else 0,
            "tilt": "0, -4:4",
        }

    def modems(self, band: Box) -> Iterator[Emission]:
        random = self.random
        count = int(random.choice([0, 1, random.integers(2, 7)], p=[0.15, 0.68, 0.17]))
        slot = band.bandwidth / max(count, 1)
        odds = np.array(list(AUDIO_ODDS.values()))
        for number in range(count):
            label = str(random.choice(list(AUDIO_ODDS), p=odds / odds.sum()))
            fills = count == 1 and label not in ("OOK", "CW") and self.chance(0.55)
            width = slot * (random.uniform(0.55, 1) if fills else self.spread(0.02, 0.45))
            width = max(width, min(100 / self.length, 0.45 * slot))
            center = band.center - band.bandwidth / 2 + (number + 0.5) * slot
            center += random.uniform(-0.4, 0.4) * (slot - width)
            settings = self.kind()[1] | {"keying": "morse", "chirp": 0, "subcarriers": "12:64"}
            if label in ("FSK", "MSK"):
                settings |= {"tilt": "0, -8:8", "index": "0, 0.65:1"}
            if label == "SSB":
                settings["audio"] = "speech"
            snr_db = random.uniform(5, random.choice([20, 35, 60]))
            whole = Emission(label, 0, self.length, center, width, snr_db, settings)
            yield self._in_bursts(whole) if self.chance(0.4) else whole

    def _in_bursts(self, whole: Emission, most: int = 6) -> Emission:
        count = int(self.length * self.random.uniform(0.15, 0.9))
        packets = int(
            self.random.integers(1, max(1, min(most, int(count * whole.bandwidth / 150))) + 1)
        )
        pause = int(count / packets * self.random.uniform(0.1, 0.6))
        return replace(whole, start=self._start(count), count=count, packets=packets, pause=pause)

    def strong(self) -> Emission:
        random = self.random
        label = str(random.choice([*CLASSES, "BPSK", "QPSK", "CW", "CW", "OFDM", "OFDM", "OFDM"]))
        width = random.uniform(0.5, WIDEST) if self.chance(0.25) else self.spread(0.004, 0.5)
        settings = self.kind()[1] | {"multipath": "0, 0, 0:0.3", "fading": 0, "chirp": 0}
        if label in ("BPSK", "QPSK", "8PSK", "16QAM", "OOK") and self.chance(0.5):
            settings |= {"pulse": "rectangular", "rolloff": "0, 0:0.3"}
        elif label.endswith(("PSK", "QAM")) and self.chance(0.7):
            settings |= {"pulse": "rrc", "compression": 0}
        if label == "OFDM":
            width = random.uniform(0.15, 0.92)
            settings |= {"subcarriers": "52, 72:1200, 72:1200, 6817", "loading": "0, 0.3:1"}
        if label in ("LoRa", "FM", "MSK", "FSK") and self.chance(0.15):
            width = random.uniform(0.9, 0.98)
        if label == "CW":
            width = 4e-4
            settings |= {"phase_noise": "0, 0, 0:0.1", "doppler": "0, 0, -1e-3:1e-3"}
        room = 0.49 - width / 2
        center = random.choice([0, room, 0.5], p=[0.3, 0.62, 0.08]) * random.uniform(-1, 1)
        snr_db = random.uniform(20, random.choice([50, 100, 150]))
        whole = Emission(label, 0, self.length, center, width, snr_db, settings)
        if label == "CW" and self.chance(0.4):
            whole = replace(whole, wander=self.spread(1e-4, 0.01))
        return self._in_bursts(whole, random.choice([1, 1, 12])) if self.chance(0.5) else whole

    def second(self, first: Emission) -> Emission | None:
        """On top of a wide signal, in step with it, or weak and far away; None without room."""
        random = self.random
        label, settings = self.kind()
        count = int(self.length * min(self.spread(0.1, 2), 1))
        if first.bandwidth > 0.1 and self.chance(0.6):
            width, count = (
                first.bandwidth * self.spread(0.03, 0.25),
                int(first.count * self.spread(0.08, 0.4)),
            )
            start = first.start + int(random.integers(first.count - count))
            center = first.center + random.uniform(-0.35, 0.35) * first.bandwidth
            snr_db = first.snr_db + random.uniform(7, 25)
            return Emission(label, start, count, center, width, snr_db, settings)
        width = self.spread(0.01, 0.12)
        nearest = 0.65 * (first.bandwidth + width) + 0.01
        if nearest > 0.5:
            return None
        side = random.choice([-1, 1])
        if self.chance(0.35):
            center = first.center + side * min(nearest * self.spread(1, 3), 0.5)
            snr_db = first.snr_db + random.uniform(-15, 5)
            own = {"center": center, "bandwidth": width, "snr_db": snr_db, "settings": settings}
            return replace(first, label=label, **own)
        center = first.center + side * random.uniform(max(nearest, 0.25), 0.5)
        # Sharp pulses have side lobes everywhere, which would bury the faintest.
        deepest = 90 if first.label == "CW" else 60 if first.settings.get("pulse") == "rrc" else 20
        snr_db = max(first.snr_db - random.uniform(deepest / 4, deepest), 12)
        start, count = (
            (first.start, first.count) if self.chance(0.4) else (self._start(count), count)
        )
        return Emission(label, start, count, wrapped(center), width, snr_db, settings)

    def agc(self, level: float) -> Agc:
        return Agc(level, self.spread(30, 2000), self.spread(1000, 1e5))

    def idle_faults(self) -> Receiver:
        """What keeps a real receiver's noise from being white, steady and Gaussian."""
        random = self.random
        usual, swell = self.receiver()[0], None
        if self.chance(0.3):
            times = int(self.spread(3, self.length / 200))
            swell = 10 ** (self.spread(0.3, 3) * random.normal(size=times) / 10)
        humps = []
        center, width = random.uniform(-0.5, 0.5), self.spread(0.05, 0.6)
        for _ in range(random.integers(1, 6) if self.chance(0.15) else 0):
            count = int(self.length * self.spread(0.02, 0.5))
            center = random.uniform(-0.5, 0.5) if self.chance(0.4) else center
            humps.append(Hump(self._start(count), count, center, width, self.spread(0.5, 6)))
        return Receiver(
            clicks=usual.clicks,
            noise=None if usual.noise is None else usual.noise**0.3,
            spurs=list(self._spurs()),
            swell=swell,
            humps=humps,
        )

    def _spurs(self) -> Iterator[Spur]:
        random = self.random
        for _ in range(random.poisson(random.choice([0.3, 2, 5]))):
            power = self.spread(5e-4, 0.03) if self.chance(0.8) else self.spread(0.03, 1)
            wander = self.spread(3e-5, 2e-3) if self.chance(0.2) else 0
            yield Spur(random.uniform(-0.5, 0.5), power, wander)
        if self.chance(0.12):
            spacing = self.spread(0.025, 0.2)
            lines = int(random.uniform(0.5, 1) / spacing)
            yield Spur(random.uniform(-0.5, 0.5), self.spread(2e-3, 0.1), 0, lines, spacing)

    def dongle(self, full_scale: float) -> Receiver:
        step = full_scale / HALF_THE_LEVELS
        turn = np.exp(2j * np.pi * self.random.random(2))
        # The gain may also jump of its own accord.
        gain = None
        if self.chance(0.08):
            gain = np.ones(self.length, np.float32)
            gain[self.random.integers(self.length) :] = self.spread(0.3, 2)
        return replace(
            self.idle_faults(),
            response=self.roll_off() if self.chance(0.7) else None,
            gain=gain,
            agc=self.agc(full_scale * self.spread(0.6, 2)) if self.chance(0.25) else None,
            limiter=full_scale * self.spread(0.95, 1.7) if self.chance(0.6) else 0,
            iq_imbalance=self.spread(0.001, 0.05) * turn[0] if self.chance(0.4) else 0,
            dc_offset=step * self.spread(0.1, 4) * turn[1] if self.chance(0.5) else 0,
            full_scale=full_scale,
            step=step,
        )
