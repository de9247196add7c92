"""A busy band, for the demo and the example flowgraphs."""

from __future__ import annotations

from typing import Any

from ..synthesis.scenes import Emission, Receiver, Scene, compose

SAMPLE_RATE = 2.4e6
LENGTH = 1 << 21


def example_scene(seed: int = 0) -> Scene:
    """0.87 s at 2.4 MS/s, with a DC spike and 14 signals from 8 to 45 dB."""
    shaped, smooth = {"pulse": "rrc"}, {"pulse": "gaussian", "rolloff": 0.5}
    hops = [(0.08, 330), (0.22, 510), (0.36, 420), (0.50, 600), (0.64, 330)]
    # Seconds and kilohertz: label, start, length, centre, bandwidth, SNR and any settings.
    rows: list[tuple[Any, ...]] = [
        ("FM", 0, 0.88, -930, 180, 24, {"audio": "stereo"}),
        ("QPSK", 0, 0.88, -690, 100, 45, shaped),
        ("BPSK", 0.3, 0.45, -585, 40, 8, shaped),
        ("16QAM", 0.06, 0.16, -330, 240, 22, shaped),
        ("OFDM", 0.46, 0.1, -260, 380, 18, {"subcarriers": 200, "cyclic_prefix": 0.25}),
        ("OOK", 0.66, 0.16, -200, 40, 22, {"keying": "manchester", **smooth}),
        ("CW", 0.12, 0.76, 120, 1, 30, {}),
        *[("MSK", start, 0.07, center, 60, 20, smooth) for start, center in hops],
        ("LoRa", 0.1, 0.3, 860, 125, 15, {"spreading_factor": 8}),
        ("FSK", 0.52, 0.26, 900, 110, 20, {"index": 4, **smooth}),
    ]
    emissions = [
        Emission(
            label,
            round(start * SAMPLE_RATE),
            round(length * SAMPLE_RATE),
            1e3 * center / SAMPLE_RATE,
            1e3 * width / SAMPLE_RATE,
            *rest,
        )
        for label, start, length, center, width, *rest in rows
    ]
    return compose(emissions, LENGTH, Receiver(dc_offset=2), seed)
