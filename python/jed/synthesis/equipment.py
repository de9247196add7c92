"""The transmitters and receivers of whole captures, drawn at random with their faults."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..dsp.periodogram import wrapped
from .random_scenes import WIDEST, Draw
from .receiver import Agc, Hump, Receiver, Spur
from .scenario import Scenario
from .scenes import Emission, Scene, compose, usual_bandwidth

SHORTEST, LONGEST = 30_000, 400_000
HALF_THE_LEVELS = 128  # of an 8-bit converter
CLASSES = [label for label in Scenario("general").labels if label != "noise"]


def new_seed(random: np.random.Generator) -> int:
    return int(random.integers(2**63))


class Capture(Draw):
    def __init__(self, random: np.random.Generator, length: int = 0) -> None:
        super().__init__(random, length)
        self.length = length or int(self.spread(SHORTEST, LONGEST))

    def compose(self, emissions: list[Emission], receiver: Receiver) -> Scene:
        return compose(emissions, self.length, receiver, new_seed(self.random))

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

    def in_bursts(self, whole: Emission, most: int = 6) -> Emission:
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
        return self.in_bursts(whole, random.choice([1, 1, 12])) if self.chance(0.5) else whole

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
