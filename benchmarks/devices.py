"""Teaches `general` one device after another, each from 20 recordings, and tries it on others.

Usage: devices.py [SEED [KIND]...], with the kinds of payloads.py. A device has its own code, pulse
shapes, rate, length, address and repeats. Each recording of it is a raw 8-bit file at 250 kS/s,
with another command, frequency and level, and a clock that is up to 2% out.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gnuradio import jed
from payloads import CODES, modulated, on_air
from tally import answer, share
from timing import GR_JED

SAMPLE_RATE, TAUGHT, FRESH, OTHERS = 250e3, 20, 100, 300
SLOWEST, FASTEST = 1000, 10_000  # chips a second


@dataclass(frozen=True)
class Device:
    kind: str
    seed: int

    def recording(self, number: int) -> np.ndarray:
        own, take = np.random.default_rng(self.seed), np.random.default_rng([self.seed, number])
        rate = SLOWEST * (FASTEST / SLOWEST) ** own.random() * take.uniform(0.98, 1.02)
        fixed = own.integers(2, size=own.integers(24, 64) * (1 if self.kind in CODES else 4))
        repeats, gap = own.integers(2, 7), int(own.uniform(8, 30) * SAMPLE_RATE / rate)
        bits = np.r_[fixed, take.integers(2, size=8)]
        packet, _ = modulated(self.kind, bits, rate / SAMPLE_RATE, own)
        sent = np.tile(np.pad(packet, (0, gap)), repeats)[:-gap]
        return on_air(sent, take.uniform(-0.3, 0.3), take.uniform(12, 30), take)


def save(iq: np.ndarray, path: Path) -> None:
    parts = iq.view(np.float32)
    np.rint(127.5 + 100 * parts / np.abs(parts).max()).astype(np.uint8).tofile(path)


def names(model: jed.Model, recordings: list[np.ndarray]) -> dict[str, list[str]]:
    def pooled(iq: np.ndarray) -> list[jed.Burst]:
        decisions = jed.classify(iq, SAMPLE_RATE, model=model)
        return list(jed.pool_bursts(decisions, model, sample_rate=SAMPLE_RATE))

    return {
        "classify": [answer(pooled(iq)) for iq in recordings],
        "scan": [answer(jed.scan(iq, SAMPLE_RATE, model=model)) for iq in recordings],
    }


def teach(device: Device, parent: str, folder: Path) -> jed.Model:
    (own := folder / device.kind / f"my {device.kind}").mkdir(parents=True)
    for number in range(TAUGHT):
        save(device.recording(number), own / f"g{number:03}_433.92M_250k.cu8")
    began = time.perf_counter()
    command = [GR_JED, "train", "--data", device.kind, "--from", parent]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    print(f"Learned a {device.kind} device in {time.perf_counter() - began:.0f} s")
    return jed.load_model(folder / f"{device.kind}.onnx")


def judge(model: jed.Model, device: Device) -> None:
    label, kinds = f"my {device.kind}", CODES if device.kind in CODES else [device.kind]
    own = names(model, [device.recording(TAUGHT + number) for number in range(FRESH)])
    strangers = [
        Device(kinds[number % len(kinds)], device.seed + 1 + number).recording(0)
        for number in range(OTHERS)
    ]
    after, before = (names(each, strangers) for each in (model, jed.load_model()))
    for way, given in after.items():
        lost = sum(
            a != b and a not in model.metadata.devices
            for a, b in zip(given, before[way], strict=True)
        )
        print(
            f"{device.kind}, {way}: its own named {share(own[way].count(label), FRESH)}; others "
            f"given its name {share(given.count(label), OTHERS)}, or changed otherwise {lost}",
            flush=True,
        )


def main(seed: str = "1", *kinds: str) -> None:
    devices = [
        Device(kind, 10_000 * int(seed) + 1000 * number)
        for number, kind in enumerate(kinds or ("PWM", "FSK"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        model = jed.load_model()
        for device in devices:
            model = teach(device, str(model.path), Path(folder))
    # All are judged on the last model, so the earlier ones must have been kept.
    for device in devices:
        judge(model, device)


if __name__ == "__main__":
    main(*sys.argv[1:])
