"""The population of scenes that the detector is trained on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..model import Floats
from .scenes import Box, Emission, Receiver, Scene, compose

WIDEST, NARROWEST = 0.86, 2.5e-4
FREQUENCIES = np.linspace(-0.5, 0.5, 2049)
ODDS = {
    "BPSK": 3, "QPSK": 4, "8PSK": 1, "16QAM": 2, "OQPSK": 1, "OOK": 3, "FSK": 5, "MSK": 2,
    "4FSK": 1.5, "OFDM": 2, "LoRa": 1.2, "AM": 1, "SSB": 0.5, "FM": 1.5,
}  # fmt: skip
MOST_IN_A_LANE = 14


def random_scene(random: np.random.Generator, is_long: bool) -> Scene:
    """Bursts, trains, hoppers, rasters and continuous signals, through a faulty receiver."""
    draw = Draw(
        random, int(_spread(random, 3e5, 2**21) if is_long else _spread(random, 3e3, 2**18))
    )
    if is_long and random.random() < 0.6:
        draw.length = 2**21 - 1
    receiver, passband = draw.receiver()
    band = passband or Box(0, 0, 0, 0.98)
    low, high = band.center - band.bandwidth / 2, band.center + band.bandwidth / 2
    if passband and random.random() < 0.55:
        emissions = list(draw.filling(passband))
    elif random.random() < (0.1 if is_long else 0.4) and not passband:
        emissions = list(draw.alone())
        if random.random() < 0.25:
            receiver = replace(receiver, clipping=draw.spread(0.5, 3))
    elif random.random() < 0.08:
        emissions = []
    else:
        emissions = [*draw.lanes(low, high, 0, draw.length), *draw.carriers(low, high)]
    scene = compose(emissions, draw.length, receiver, int(random.integers(2**63)))
    return replace(scene, passbands=[passband] if passband else [])


def steady_scene(random: np.random.Generator, length: int) -> Scene:
    """Bursts at any time and frequency with equal chance, so that any window is like any other."""
    draw, emissions = Draw(random, length), []
    for _ in range(random.poisson(length / 3e4)):
        width = _spread(random, 0.01, 0.06)
        count = int(_spread(random, 300, 2000) / width)
        # A burst that runs off the end comes back at the start.
        start, center = int(random.integers(length)), random.uniform(-0.5, 0.5)
        burst = Emission("QPSK", start, count, center, width, draw.snr_db(count * width))
        emissions.append(replace(burst, count=min(count, length - start)))
        if start + count > length:
            emissions.append(replace(burst, start=0, count=start + count - length))
    return compose(emissions, length, seed=int(random.integers(2**63)))


def faint_scene(random: np.random.Generator) -> Scene:
    """Separate bursts of every width, most of them under the noise, through a sound receiver."""
    draw, emissions = Draw(random, 1 << int(random.choice([18, 20, 20]))), list[Emission]()
    loudest_db = random.choice([-3, 2, 20])
    for _ in range(random.choice([1, 4, 30])):
        width, (label, settings) = draw.spread(0.001, 0.8), draw.kind()
        count = min(int(draw.spread(1000, 5000) / width), draw.length)
        start = int(
            np.clip(random.integers(-count // 2, draw.length - count // 2), 0, draw.length - 300)
        )
        center = random.uniform(-1, 1) * (0.48 - width / 2)
        if all(
            abs(center - each.center) > 0.7 * (width + each.bandwidth)
            or abs(start + count / 2 - each.start - each.count / 2) > 0.8 * (count + each.count)
            for each in emissions
        ):
            snr_db, count = random.uniform(-6, loudest_db), min(count, draw.length - start)
            emissions.append(
                Emission(label, start, count, center, width, snr_db, settings | {"fading": 0})
            )
    noise = np.power(10, random.uniform(-0.6, 0.6) * FREQUENCIES, dtype=np.float32)
    receiver = Receiver(noise=noise, dc_offset=random.uniform(0, 10))
    return compose(emissions, draw.length, receiver, int(random.integers(2**63)))


def channel_scene(random: np.random.Generator) -> Scene:
    """A band of unrelated channels, each continuous or with regular bursts, and well received."""
    draw, emissions = Draw(random, 1 << int(random.choice([17, 19, 20, 20]))), list[Emission]()
    channels, steady_share = int(random.integers(2, 12)), random.choice([0.1, 0.6, 1])
    for center in (np.arange(channels) + random.uniform(0.35, 0.65, channels)) / channels - 0.5:
        width, (label, settings) = draw.spread(1000 / draw.length, 0.6 / channels), draw.kind()
        count = draw.length if draw.chance(steady_share) else int(draw.spread(400, 6000) / width)
        period = int(max(count * random.uniform(1.8, 4), draw.length / 24))
        first = 0 if count >= draw.length else int(random.integers(min(period, draw.length // 2)))
        snr_db = random.uniform(6, 32)
        for start in range(first, draw.length - 1000, period):
            length = min(count, draw.length - start)
            emissions.append(Emission(label, start, length, center, width, snr_db, settings))
    return compose(emissions, draw.length, Receiver(dc_offset=2), int(random.integers(2**63)))


def _spread(random: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(np.exp(random.uniform(np.log(min(low, high)), np.log(high))))


def steep_filter(center: float, width: float, order: float, stop_band: float) -> Floats:
    """A band-pass filter's gain in power, at `FREQUENCIES`."""
    return 1 / (1 + np.abs((FREQUENCIES - center) / (width / 2)).clip(0, 30) ** order) + stop_band


class Draw:
    """The random choices that make up a scene of `length` samples."""

    def __init__(self, random: np.random.Generator, length: int) -> None:
        self.random, self.length = random, length
        self._crowding = random.choice([0.25, 0.7, 0.9, 0.97])
        self._widest = random.choice([WIDEST, 0.07, 0.02]) if length > 2**18 else WIDEST
        self._lanes_left = 40

    def spread(self, low: float, high: float) -> float:
        return _spread(self.random, low, high)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def snr_db(self, product: float) -> float:
        """Often near the least that a signal of this time-bandwidth product can be seen at."""
        least = max(10 * np.log10(7 / product**0.5), -7.5)
        return least + self.random.uniform(0, self.random.choice([6, 15, 35, 62]))

    def kind(self) -> tuple[str, dict[str, Any]]:
        odds = np.array(list(ODDS.values()))
        settings = {
            "rolloff": "0.1:0.5, 0.2:1",
            "multipath": "0, 0:0.3, 0:0.8",
            "fading": "0, 0, 0, 0:5",
            "preamble": "0, 0, 0, 8:64, 8:300",
            "payload": "scrambled, scrambled, scrambled, text, flags",
            "compression": "0, 0, 0:1.5",
            "phase_noise": "0, 0:0.05",
            "chirp": "0, 0, -2:2",
            "subcarriers": "12:64, 48:300",
            "spreading_factor": "7, 7:9, 7:12",
        }
        return str(self.random.choice(list(ODDS), p=odds / odds.sum())), settings

    def lanes(self, low: float, high: float, first: int, end: int) -> Iterator[Emission]:
        """Put a lane of signals somewhere in this part of the scene, and fill what is left."""
        narrowest = max(NARROWEST, 40 / (end - first))
        if high - low < 1.2 * narrowest or self._lanes_left <= 0:
            return
        self._lanes_left -= 1
        if self.chance(0.12) and end - first > 20_000:
            middle = int(self.random.integers(first + 5000, end - 5000))
            yield from self.lanes(low, high, first, middle - 1000)
            yield from self.lanes(low, high, middle + 1000, end)
            return
        widest = min(self._widest, high - low)
        width = self.spread(widest / 2.5 if self.chance(0.2) else narrowest, widest)
        pitch = width * (
            self.random.uniform(1.12, 1.6) if self.chance(0.6) else self.spread(1.5, 8)
        )
        channels = min(
            int(self.random.choice([1, 1, 1, 2, 3, 5, 9])), int((high - low - width) / pitch) + 1
        )
        span = width + pitch * (channels - 1)
        left = self.random.uniform(low, high - span)
        if self.chance(0.3) and low < -span / 2 and high > span / 2 and self._lanes_left == 39:
            left = -span / 2 + self.random.choice([0, 0.1]) * self.random.normal() * min(
                span, high - span / 2
            )
        yield from self._lane(left + width / 2 + pitch * np.arange(channels), width, first, end)
        for side in self.random.permutation(2):
            gap = width * self.spread(0.12, 3)
            if self.chance(self._crowding):
                rest = (low, left - gap) if side else (left + span + gap, high)
                yield from self.lanes(*rest, first, end)

    def _lane(self, centers: Floats, width: float, first: int, end: int) -> Iterator[Emission]:
        product = min(
            self.spread(25, 1500) if self.chance(0.3) else self.spread(500, 8000),
            (end - first) * width,
        )
        kind, snr_db = self.kind(), self.snr_db(product)
        is_alike, hops = self.chance(0.5), self.chance(0.35)
        is_continuous = self.chance(0.3) and not hops
        # A hopper is one train over every channel; a raster has its own on each, often in step.
        spans = (
            [(first, end - first)]
            if is_continuous
            else list(self._train(product / width, first, end))
        )
        for center in centers[: 1 if hops else None]:
            if not (is_continuous or is_alike):
                spans = list(self._train(product / width, first, end))
            for start, count in spans[
                : MOST_IN_A_LANE if hops else 1 + MOST_IN_A_LANE // len(centers)
            ]:
                if not is_alike:
                    kind, snr_db = self.kind(), self.snr_db(product)
                where = self.random.choice(centers) if hops else center
                yield Emission(
                    kind[0], start, count, where, width, snr_db + self.random.normal(), kind[1]
                )

    def _train(self, typical: float, first: int, end: int) -> Iterator[tuple[int, int]]:
        gap = max(typical * self.spread(0.2, 6), 700, (end - first) / 30 * self.chance(0.5))
        at = first + self.random.uniform(-0.5 * typical, min(gap, 0.6 * (end - first)))
        while at < end - 300:
            until = at + max(300, typical * self.random.uniform(0.7, 1.3))
            start, stop = max(int(at), first), min(int(until), end)
            if stop - start >= 200:
                yield start, stop - start
            at = until + gap * self.random.uniform(0.8, 1.5)

    def carriers(self, low: float, high: float) -> Iterator[Emission]:
        """Bare tones, some of them keyed or drifting, which may fall on other signals."""
        for _ in range(self.random.poisson(self.random.choice([0, 1, 2 + self.length / 1e5]))):
            count = self.length if self.chance(0.6) else int(self.spread(500, self.length))
            start = int(self.random.integers(self.length - count + 1))
            width = max(NARROWEST, 4 / count)
            settings = {
                "doppler": "0, 0, -1e-3:1e-3",
                "phase_noise": "0, 0:0.2",
                "fading": "0, 0:3",
            }
            center, snr_db = self.random.uniform(low, high), self.snr_db(width * count)
            yield Emission("CW", start, count, center, width, snr_db, settings)

    def alone(self) -> Iterator[Emission]:
        """One transmitter, close by and roughly tuned to, as most recordings hold."""
        width = self.spread(max(0.002, 60 / self.length), WIDEST)
        width = self.random.uniform(0.5, WIDEST) if self.chance(0.15) else width
        center = self.random.uniform(-1, 1) * min(0.49 - width / 2, self.random.choice([0.02, 0.5]))
        is_remote, remote = self.chance(0.3), str(self.random.choice(["OOK", "FSK"]))
        snr_db, own_noise = self.random.uniform(8, 80), {"snr_db": self.spread(25, 100)}
        for each in self._lane(np.array([center]), width, 0, self.length):
            if is_remote:
                each = replace(
                    each, label=remote, settings=each.settings | {"pulse": "rectangular"}
                )
            yield replace(each, snr_db=snr_db, settings=each.settings | own_noise)

    def filling(self, band: Box) -> Iterator[Emission]:
        """A signal that a receiver was tuned to, so that little noise shows beside it."""
        width = band.bandwidth * (
            self.spread(0.12, 0.9) if self.chance(0.6) else self.random.uniform(0.6, 1)
        )
        center = band.center + self.random.uniform(-0.4, 0.4) * (band.bandwidth - width)
        for each in self._lane(np.array([center]), width, 0, self.length):
            yield replace(each, snr_db=max(each.snr_db, self.random.uniform(3, 16)))

    def receiver(self) -> tuple[Receiver, Box | None]:
        random = self.random
        noise_db = random.uniform(-1, 1) * random.choice([0, 0, 6, 25]) * FREQUENCIES
        if self.chance(0.3):
            noise_db += random.uniform(0, 2) * np.cos(
                2 * np.pi * (random.uniform(0.5, 3) * FREQUENCIES + random.random())
            )
        if self.chance(0.2):
            noise_db += 10 * np.log10(1 + self.spread(1e-4, 0.03) / (np.abs(FREQUENCIES) + 3e-4))
        response, passband = self._filter()
        clicks = [
            (int(random.integers(self.length)), self.spread(10, 600))
            for _ in range(
                random.poisson(min(self.length / self.spread(5e3, 1e6), 100))
                if self.chance(0.25)
                else 0
            )
        ]
        if self.chance(0.12):  # a crackle of small ones, as a cheap receiver picks up
            times = random.integers(self.length, size=int(self.length / self.spread(150, 3000)))
            heights = self.spread(5, 25) * random.lognormal(0, 0.5, len(times))
            clicks += zip(times.tolist(), heights.tolist(), strict=True)
        receiver = Receiver(
            noise=10 ** (noise_db / 10),
            response=response,
            clicks=clicks,
            gain=self._gain(),
            iq_imbalance=self.spread(0.001, 0.04) if self.chance(0.15) else 0,
            dc_offset=self.spread(0.1, 100) * np.exp(6.3j * random.random())
            if self.chance(0.5)
            else 0,
            clipping=self.spread(0.7, 5) if self.chance(0.1) else 0,
            step=self.spread(0.005, 1.5) if self.chance(0.4) and not passband else 0,
        )
        if passband and self.chance(0.6):
            receiver = replace(receiver, step=self.spread(0.002, 0.3))
        return receiver, passband

    def roll_off(self) -> Floats:
        """A radio's response, which falls at the ends of its band."""
        corner = self.random.uniform(0.39, 0.52)
        return 1 / (1 + np.abs(FREQUENCIES / corner) ** self.spread(4, 30))

    def _filter(self) -> tuple[Floats | None, Box | None]:
        if self.chance(0.45):
            return None, None
        if self.chance(0.5):
            return self.roll_off(), None
        is_audio = self.chance(0.6)
        width = self.spread(max(0.04, 300 / self.length), 0.48 if is_audio else 0.8)
        center = (
            width / 2 + self.random.uniform(0, min(0.2 * width, 0.5 - width)) if is_audio else 0
        )
        response = steep_filter(center, width, self.spread(6, 80), self.spread(1e-9, 1e-3))
        if is_audio:
            response[FREQUENCIES < 0] *= 1e-6
        return response, Box(0, self.length, center, width)

    def _gain(self) -> Floats | None:
        if self.chance(0.65):
            return None
        steps = np.sort(self.random.integers(self.length, size=self.random.integers(1, 9)))
        levels_db = self.random.uniform(-1, 1, len(steps) + 1) * self.spread(1, 30)
        levels = (10 ** (levels_db / 20)).astype(np.float32)
        if self.chance(0.7):
            return np.repeat(levels, np.diff([0, *steps, self.length]))
        return np.interp(np.arange(self.length), [0, *steps], levels).astype(np.float32)
