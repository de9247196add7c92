"""What the pipeline needs to know of the labels."""

from __future__ import annotations

CARRIER = "CW"
TONE_LIKE = (CARRIER, "AM", "SSB", "FM", "LoRa")
"""They have no symbol rate, and a preamble, a spur or one tone of FSK may be taken for them."""
REPEATING = ("OOK", "FSK", "MSK")
"""Remote controls and sensors, which have no return channel, send each packet several times."""
MISTAKEN_FOR = {
    CARRIER: (*TONE_LIKE, "noise", "OOK", "FSK", "4FSK"),
    "OFDM": ("noise", "SSB"),
    "noise": ("OFDM",),
    "FSK": ("MSK",),
}
"""By the model, whose frames are too short to show a bare tone, a long prefix or a slow rate."""
