"""How fast busy bands are scanned on every core, from memory and from a replayed radio.

Usage: scan_speed.py [MINUTES]. The radio is the tests' SoapySDR driver, which needs g++.
"""

from __future__ import annotations

import sys
import tempfile
from functools import partial
from pathlib import Path

import bands
import numpy as np
import replay
from gnuradio import jed
from gnuradio.jed.model import Samples
from scipy import fft
from timing import best_rate

SEED = 2027


def bare_spectrogram(iq: Samples) -> None:
    for chunk in iq.reshape(-1, 64, 1024):
        spectra = fft.fft(chunk)
        _ = spectra.real**2 + spectra.imag**2


def classified_live(iq: Samples, rate: float, seconds: float, folder: Path) -> float:
    iq.tofile(folder / "air.cf32")
    options = f"--freq 434M --rate {rate} --heartbeat 1e6 --duration {seconds}"
    heartbeat = replay.live(folder, options)[-1]
    return 1 - heartbeat["dropped"] / heartbeat["samples"]


def main(minutes: str = "10") -> None:
    steady, busy = bands.steady(SEED, 2 * bands.LAP), bands.bursts(SEED)
    for name, iq in (
        ("ten steady signals", steady),
        ("20 bursts in a million samples", bands.bursts(SEED, 500_000)),
        ("100 bursts in a million samples", busy),
    ):
        bare = best_rate(len(iq), partial(bare_spectrogram, iq))
        rate = best_rate(len(iq), partial(jed.scan, iq))
        print(f"{name:34}{rate / 1e6:6.1f} MS/s, 1/{bare / rate:.0f} of {bare / 1e6:.0f}")
    with tempfile.TemporaryDirectory() as name:
        for iq, rate, title in ((busy, 2.4e6, "100 bursts"), (steady, 10e6, "steady")):
            share = classified_live(np.tile(iq, 4), rate, 60 * float(minutes), Path(name))
            print(f"live, {title} at {rate / 1e6} MS/s: {share:.1%} of samples were not dropped")


if __name__ == "__main__":
    main(*sys.argv[1:])
