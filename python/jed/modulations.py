"""The one table of labels: each one's family, its receiver and what the pipeline must allow for."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Modulation:
    family: str | None = None
    receiver: str | None = None
    """The one whose clock gives its symbol rate."""
    is_tone_like: bool = False
    """It has no symbol rate, and a preamble, a spur or one tone of FSK may be taken for it."""
    repeats: bool = False
    """Remote controls and sensors, which have no return channel, send each packet several times."""
    has_carrier: bool = False
    is_noise_like: bool = False
    """While it is faint, nothing but a prefix tells it from a hump in the receiver's noise."""
    is_dense: bool = False
    """Its grid is so fine that noise leaves it just like the other such."""


MODULATIONS = {
    "BPSK": Modulation("PSK", "linear"),
    "QPSK": Modulation("PSK", "linear"),
    "8PSK": Modulation("PSK", "linear"),
    "OQPSK": Modulation("PSK", "oqpsk"),
    "PI4DQPSK": Modulation("PSK", "linear"),
    "16QAM": Modulation("QAM", "linear"),
    "64QAM": Modulation("QAM", "linear", is_dense=True),
    "256QAM": Modulation("QAM", "linear", is_dense=True),
    "16APSK": Modulation("APSK", "linear"),
    "32APSK": Modulation("APSK", "linear"),
    "OOK": Modulation("ASK", "ook", repeats=True, has_carrier=True),
    "FSK": Modulation("FSK", "fsk", repeats=True),
    "MSK": Modulation("FSK", "msk", repeats=True),
    "4FSK": Modulation("FSK", "fsk"),
    "OFDM": Modulation("OFDM", is_noise_like=True),
    "LoRa": Modulation("chirp", is_tone_like=True),
    "AM": Modulation("analogue", is_tone_like=True, has_carrier=True),
    "SSB": Modulation("analogue", is_tone_like=True, is_noise_like=True),
    "FM": Modulation("analogue", is_tone_like=True),
    "CW": Modulation("carrier", is_tone_like=True, has_carrier=True),
    "noise": Modulation(),
    "32QAM": Modulation("QAM", "linear"),
    "128QAM": Modulation("QAM", "linear"),
    "64APSK": Modulation("APSK", "linear"),
    "ASK": Modulation("ASK", "linear"),
    "MFSK": Modulation("FSK", "fsk"),
    "PM": Modulation("PSK", "fsk", has_carrier=True),
    "chirp": Modulation("chirp", is_tone_like=True),
    # The synthesiser makes these too. A model that lacks the label is taught the family alone.
    "16PSK": Modulation("PSK", "linear"),
    "32PSK": Modulation("PSK", "linear"),
    "512QAM": Modulation("QAM", "linear"),
    "DSB": Modulation("analogue", is_tone_like=True),
    "keyed_chirp": Modulation("chirp", is_tone_like=True),
}

CARRIER = "CW"
TONE_LIKE = tuple(label for label, each in MODULATIONS.items() if each.is_tone_like)
MISTAKEN_FOR = {
    CARRIER: (*TONE_LIKE, "noise", "OOK", "FSK", "4FSK"),
    "OFDM": ("noise", "SSB"),
    "noise": ("OFDM",),
    "FSK": ("MSK",),
}
"""By a model whose view is too short to show a bare tone, a long prefix or a slow rate."""

_USERS_OWN = Modulation()


def traits(label: str) -> Modulation:
    return MODULATIONS.get(label, _USERS_OWN)
