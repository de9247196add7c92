"""Compiling the kernels, or loading them from Numba's cache, before any samples are waiting."""

from __future__ import annotations

from functools import cache

from .engine import classify
from .pipeline import scan
from .synthesis.scenes import Emission, compose


@cache
def warm_up() -> None:
    """The first time after an install, this takes about half a minute."""
    bursts = [
        Emission("QPSK", 4000, 50_000, -0.2, 0.2, snr_db=25),
        Emission("FSK", 9000, 30_000, -0.06, 0.04, snr_db=20),
    ]
    iq = compose(bursts, 1 << 16).iq
    scan(iq)
    classify(iq)
