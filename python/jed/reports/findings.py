"""An inspection in words."""

from __future__ import annotations

import shlex

from ..inspection.result import Inspection, Packet
from ..recordings.raw import RawRecording
from ..recordings.recording import Recording
from .table import family_only, figures, quantity

UNITS = {
    **dict.fromkeys(
        ["carrier_offset", "tones", "deviation", "subcarrier_spacing", "bandwidth"], "Hz"
    ),
    **dict.fromkeys(["pulse_widths", "gap_widths", "repetition_interval"], "s"),
    **dict.fromkeys(["evm", "depth"], "%"),
    "symbol_rate": "Bd",
    "slope": "Hz/s",
}
NAMES = {"evm": "EVM", "bt": "BT", "rolloff": "roll-off", "inspected_to": "only up to sample"}
RTL_433_TYPES = {"cu8": "cu8", "ci8": "cs8", "ci16_le": "cs16", "cf32_le": "cf32"}
SHOWN_BITS, SHOWN_PACKETS, LINE_BITS = 2048, 40, 64


def describe(number: int, found: Inspection, recording: Recording) -> str:
    lines = [f"Signal {number}: {heading(found, recording.sample_rate)}"]
    lines += [f"  {name:21}{value}" for name, value in parameter_rows(found, recording)]
    return "\n".join([*lines, *(f"  {line}" for line in packet_lines(found)), ""])


def heading(found: Inspection, rate: float | None) -> str:
    signal = found.signal
    label, confidence, center, width, snr, _ = figures(signal, bool(rate))
    name = family_only(signal) or (
        f"{label} ({confidence})" if signal.confidence and confidence else label
    )
    start, length = (
        quantity(each / (rate or 1), "s", bool(rate)) for each in (signal.start, signal.count)
    )
    parts = name, center and f"at {center}", width and f"{width} wide", snr
    return ", ".join(
        [*filter(None, parts), f"from {start if rate else f'sample {signal.start}'} for {length}"]
    )


def parameter_rows(found: Inspection, recording: Recording) -> list[tuple[str, str]]:
    rows = []
    for name, value in found.parameters.items():
        if name == "rtl_433":
            rows.append(("next step", _rtl_433_command(value, recording)))
        elif value is not None:
            values = value if isinstance(value, list) else [value]
            shown = (
                quantity(each, UNITS.get(name), bool(recording.sample_rate)) for each in values
            )
            rows.append((NAMES.get(name, name.replace("_", " ")), ", ".join(shown)))
    if "pulse_widths" in found.parameters and found.locked and not recording.sample_rate:
        rows.append(("next step", "give --rate, for a line that rtl_433 can run"))
    has_symbols = found.signal.family not in ("analogue", "carrier", "chirp", "OFDM")
    return rows + [("locked", "yes" if found.locked else "no, so there are no bits")] * has_symbols


def packet_lines(found: Inspection) -> list[str]:
    lines = []
    for at, packet in enumerate(found.packets[:SHOWN_PACKETS], 1):
        title = f"Packet {at}: {len(packet.bits)} bit{'s' * (len(packet.bits) > 1)}"
        if packet.repeats is not None:
            lines.append(f"{title}, a repeat of packet {packet.repeats + 1}")
        else:
            preamble = f", with a preamble of {packet.preamble} in brackets" * bool(packet.preamble)
            lines += [title + preamble, *_bit_lines(packet)]
    left = len(found.packets) - SHOWN_PACKETS
    return lines + [f"and {left} more packets, which --json gives"] * (left > 0)


def _bit_lines(packet: Packet) -> list[str]:
    text, digits, lines = packet.text[:SHOWN_BITS], packet.hex, []
    for first in range(0, len(text), LINE_BITS):
        own, cut = text[first : first + LINE_BITS], packet.preamble - first
        marked = own[:cut] + "]" + own[cut:] if 0 < cut <= len(own) else own
        opening = "[" if packet.preamble and not first else " "
        lines.append(f"  {digits[first // 4 :][: LINE_BITS // 4]:16} {opening}{marked}")
    left = len(packet.bits) - SHOWN_BITS
    return lines + [f"  and {left} more bits, which --json gives"] * (left > 0)


def _rtl_433_command(decoder: str, recording: Recording) -> str:
    """It reads the recording itself if rtl_433 can, and otherwise a radio."""
    kind = (
        RTL_433_TYPES.get(recording.datatype or "") if isinstance(recording, RawRecording) else None
    )
    source = (
        ["-s", f"{recording.sample_rate:.0f}", "-r", f"{kind}.iq:{recording.path}"] if kind else []
    )
    return f"{shlex.join(['rtl_433', *source])} -R 0 -X '{decoder}'"
