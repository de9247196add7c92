"""What inspecting one signal gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model import Floats
from ..signal import Signal

Bits = NDArray[np.uint8]

AUDIO_RATE = 48_000
DIFFERENTIAL = "any differential coding is left on"
LONGEST_PATTERN, SHORTEST_PREAMBLE, LATEST_PREAMBLE = 8, 16, 4  # in bits


@dataclass(frozen=True, eq=False)
class Packet:
    start: int
    """The sample of the stream at which it starts."""
    bits: Bits
    repeats: int | None = None
    """The index of the first packet with the same bits, if this is a later one."""

    @property
    def text(self) -> str:
        return text_of(self.bits)

    @property
    def hex(self) -> str:
        """The first bit is the highest, and zeros fill the last digit."""
        return np.packbits(self.bits).tobytes().hex()[: -(-len(self.bits) // 4)]

    @cached_property
    def preamble(self) -> int:
        """How many bits at its start only repeat a short pattern. The first few may be spoilt."""
        bits, longest = self.bits[LATEST_PREAMBLE:], 0
        for period in range(1, min(LONGEST_PATTERN + 1, len(bits))):
            is_new = np.r_[bits[period:] != bits[:-period], True]
            length = LATEST_PREAMBLE + period + int(is_new.argmax())
            longest = max(longest, length * (length >= SHORTEST_PREAMBLE + period))
        return longest


@dataclass(frozen=True, eq=False)
class Inspection:
    """Frequencies are in Hz and times in seconds, or in cycles a sample and samples with no rate.

    Without a lock there are no `symbols`, `packets` or `bits`.
    """

    signal: Signal
    parameters: dict[str, Any] = field(default_factory=dict)
    locked: bool = False
    symbols: NDArray | None = field(default=None, repr=False)
    """Soft values: complex ones at unit power, FSK's tones at odd numbers, or OOK's 0 and 1."""
    packets: list[Packet] = field(default_factory=list, repr=False)
    audio: Floats | None = field(default=None, repr=False)
    """Of AM, FM and SSB, at AUDIO_RATE, if the sample rate is known."""
    evidence: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the plots and the flowgraph are made from."""

    @cached_property
    def bits(self) -> Bits | None:
        """Those of all the packets in turn, after their line code is taken off."""
        return np.concatenate([each.bits for each in self.packets]) if self.packets else None

    def to_fields(self) -> dict[str, Any]:
        """For JSON."""
        packets = [
            {
                "start": p.start,
                "bits": p.text,
                "hex": p.hex,
                "preamble": p.preamble,
                "repeats": p.repeats,
            }
            for p in self.packets
        ]
        bits = None if self.bits is None else text_of(self.bits)
        own = {"parameters": self.parameters, "locked": self.locked, "bits": bits}
        return vars(self.signal) | own | {"packets": packets}


def packets_of(rows: list[tuple[float, Bits]]) -> list[Packet]:
    firsts: dict[bytes, int] = {}
    packets = []
    for at, (start, bits) in enumerate(rows):
        first = firsts.setdefault(bits.tobytes(), at)
        packets.append(Packet(max(round(start), 0), bits, None if first == at else first))
    return packets


def text_of(bits: Bits) -> str:
    return (bits + ord("0")).tobytes().decode()


def bits_of(numbers: NDArray[np.integer], order: int) -> Bits:
    """Each number under `order`, highest bit first."""
    places = np.arange((order - 1).bit_length())[::-1]
    return (numbers[:, None] >> places & 1).astype(np.uint8).ravel()


def gray(numbers: NDArray[np.intp]) -> NDArray[np.intp]:
    return numbers ^ numbers >> 1
