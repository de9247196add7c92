"""A Companion flowgraph of stock blocks that demodulates one signal of one recording."""

from __future__ import annotations

import math
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from ..excerpts import READ_SAMPLES
from ..files import atomic_write
from ..inspection.result import AUDIO_RATE, Inspection
from ..recordings.raw import RawRecording
from ..recordings.recording import Recording

Block = tuple[str, str, dict[str, Any]]
"""Its name, Companion's id for its kind, and its parameters."""

PSK_ORDERS = {"BPSK": 2, "QPSK": 4, "8PSK": 8}
SAMPLES_A_SYMBOL, TAIL = 8, 64  # the second in symbols, which push the last ones through
ACROSS, SPACING = 4, (290, 210)


def has_flowgraph(found: Inspection) -> bool:
    label = _label(found)
    if label in ("AM", "FM"):
        return bool(found.parameters)
    return found.locked and label in (*PSK_ORDERS, "OOK", "FSK", "MSK", "4FSK")


def write_flowgraph(file: BinaryIO, path: Path, found: Inspection, recording: Recording) -> None:
    signal, label, measured = found.signal, _label(found), found.parameters
    rate, width = recording.sample_rate or 1.0, signal.bandwidth or 0.5
    symbol_rate = measured.get("symbol_rate") or width
    tones = measured.get("tones", [measured.get("carrier_offset", signal.center or 0)])
    cutoff = max(0.7 * width, (2 if label == "OOK" else 0.7) * symbol_rate)
    wanted_rate = max(SAMPLES_A_SYMBOL * symbol_rate * found.locked, 3.5 * cutoff)
    variables = {
        "samp_rate": rate,
        "center": (tones[0] + tones[-1]) / 2,
        "cutoff": min(cutoff, 0.49 * rate),
        "decimation": max(int(rate / wanted_rate), 1),
        "channel_rate": "samp_rate / decimation",
    }
    channel = {
        "type": "ccf",
        "decim": "decimation",
        "taps": "firdes.low_pass(1, samp_rate, cutoff, cutoff / 2)",
        "center_freq": "center",
        "samp_rate": "samp_rate",
    }
    end = min(signal.start + signal.count + int(TAIL * rate / symbol_rate), recording.length)
    first = max(signal.start - int(TAIL / 8 * rate / symbol_rate), 0)
    chain = [
        *_source(recording, first, end, path),
        ("channel", "freq_xlating_fir_filter_xxx", channel),
    ]
    stem = path.resolve().with_suffix("")
    if label in ("AM", "FM"):
        chain += _audio(label, found, variables, ascii(f"{stem}.audio.wav"))
    else:
        variables |= {"symbol_rate": symbol_rate, "sps": "channel_rate / symbol_rate"}
        chain += (
            _psk(label, found, variables)
            if label in PSK_ORDERS
            else _keyed(label, found, variables)
        )
        sink = {"type": "byte", "file": ascii(f"{stem}.bits"), "comment": "One bit in each byte"}
        chain.append(("bits", "blocks_file_sink", sink))
    file.write(yaml.safe_dump(_document(label, variables, chain), sort_keys=False).encode())


def _label(found: Inspection) -> str:
    return str(found.parameters.get("demodulated_as", found.signal.label))


def _source(recording: Recording, first: int, end: int, flowgraph: Path) -> list[Block]:
    datatype = recording.datatype if isinstance(recording, RawRecording) else None
    path = recording.path.resolve()
    if datatype not in ("cf32_le", "ci16_le", "ci8", "cu8"):
        # No stock block reads it, so the signal's stretch is copied to a file that one does.
        path, datatype = flowgraph.resolve().with_suffix(".cf32"), "cf32_le"
        with atomic_write(path, replace=False) as file:
            for at in range(first, end, READ_SAMPLES):
                file.write(recording.read(at, min(READ_SAMPLES, end - at)).tobytes())
        first, end = 0, end - first
    kind, parts = {"cf32_le": ("complex", 1), "ci16_le": ("short", 2)}.get(datatype, ("byte", 2))
    place = {"offset": parts * first, "length": parts * (end - first), "repeat": False}
    source = "recording", "blocks_file_source", {"file": ascii(str(path)), "type": kind, **place}
    signed = {"vector_input": False, "scale_factor": 1 << (15 if kind == "short" else 7)}
    converters: dict[str, list[Block]] = {
        "ci16_le": [("to_complex", "blocks_interleaved_short_to_complex", signed)],
        "ci8": [("to_complex", "blocks_interleaved_char_to_complex", signed)],
        "cu8": [
            ("to_signed", "blocks_add_const_vxx", {"type": "byte", "const": 128}),
            ("to_complex", "blocks_interleaved_char_to_complex", signed),
        ],
    }
    return [source, *converters.get(datatype, [])]


def _clock(kind: str, detector: str, gain: float) -> Block:
    settings = {"type": kind, "ted_type": f"digital.TED_{detector}", "sps": "sps", "osps": 1}
    loop = {"loop_bw": 0.045, "damping": 1.5, "ted_gain": gain, "max_dev": "0.01 * sps"}
    return "clock", "digital_symbol_sync_xx", settings | loop


def _scale(name: str, kind: str, factor: object) -> Block:
    return name, "blocks_multiply_const_vxx", {"type": kind, "const": factor}


def _psk(label: str, found: Inspection, variables: dict[str, Any]) -> list[Block]:
    variables |= {
        "rolloff": max(found.parameters["rolloff"], 0.1),
        "level": found.evidence["level"],
    }
    taps = "firdes.root_raised_cosine(1, sps, 1, rolloff, int(12 * sps))"
    order, constellation = PSK_ORDERS[label], f"digital.constellation_{label.lower()}().base()"
    return [
        _scale("unit_level", "complex", "1 / level"),
        ("matched", "fir_filter_xxx", {"type": "ccf", "decim": 1, "taps": taps}),
        _clock("cc", "GARDNER", 1),
        ("carrier", "digital_costas_loop_cc", {"w": 0.05, "order": order}),
        ("decide", "digital_constellation_decoder_cb", {"constellation": constellation}),
        *[("i_then_q", "digital_map_bb", {"map": [0, 2, 1, 3]})] * (label == "QPSK"),
        ("unpack", "blocks_unpack_k_bits_bb", {"k": order.bit_length() - 1}),
    ]


def _keyed(label: str, found: Inspection, variables: dict[str, Any]) -> list[Block]:
    """It gives the symbols as they are on the air, with any line code still on."""
    length = "max(round(0.6 * sps), 1)"
    smooth = {"type": "float", "length": length, "scale": f"1 / {length}"}
    after = [("smooth", "blocks_moving_average_xx", smooth), _clock("ff", "GARDNER", 1.5)]
    if label == "OOK":
        variables["threshold"] = found.evidence["threshold"]
        front: list[Block] = [
            ("envelope", "blocks_complex_to_mag", {}),
            _scale("unit_level", "float", "1 / threshold"),
            ("about_zero", "blocks_add_const_vxx", {"type": "float", "const": -1}),
        ]
    else:
        variables["deviation"] = found.parameters["deviation"]
        front = [_discriminator()]
    if label != "4FSK":
        return [*front, *after, ("decide", "digital_binary_slicer_fb", {})]
    return [
        *front,
        *after,
        ("limit", "analog_rail_ff", {"lo": -1, "hi": 1}),
        ("from_zero", "blocks_add_const_vxx", {"type": "float", "const": 1}),
        ("decide", "blocks_float_to_char", {"scale": 1.5}),
        ("gray", "digital_map_bb", {"map": [0, 1, 3, 2]}),
        ("unpack", "blocks_unpack_k_bits_bb", {"k": 2}),
    ]


def _discriminator() -> Block:
    gain = f"channel_rate / ({2 * math.pi:.6f} * deviation)"
    return "discriminator", "analog_quadrature_demod_cf", {"gain": gain}


def _audio(label: str, found: Inspection, variables: dict[str, Any], output: str) -> list[Block]:
    if label == "FM":
        variables["deviation"], front = found.parameters["deviation"], [_discriminator()]
    else:
        variables["level"] = found.evidence["level"]
        front = [
            ("envelope", "blocks_complex_to_mag", {}),
            _scale("unit_level", "float", "1 / level"),
            (
                "no_carrier",
                "dc_blocker_xx",
                {"type": "ff", "length": "int(channel_rate / 100) + 64"},
            ),
        ]
    # With no sample rate, each of the channel's samples is one of the audio's.
    variables["audio_rate"] = "channel_rate" if variables["samp_rate"] == 1 else AUDIO_RATE
    highest = "min(0.3 * audio_rate, 0.4 * channel_rate)"
    taps = f"firdes.low_pass(0.7, channel_rate, {highest}, {highest} / 4)"
    ratio = {"type": "float", "phase_shift": 0, "resamp_ratio": "channel_rate / audio_rate"}
    sink = {"file": output, "nchan": 1, "samp_rate": AUDIO_RATE, "format": "FORMAT_WAV"}
    return [
        *front,
        ("audio_filter", "fir_filter_xxx", {"type": "fff", "decim": 1, "taps": taps}),
        ("resample", "mmse_resampler_xx", ratio),
        ("audio_file", "blocks_wavfile_sink", sink),
    ]


def _document(label: str, variables: dict[str, Any], chain: list[Block]) -> dict[str, Any]:
    def entry(name: str, kind: str, parameters: dict[str, Any], x: int, y: int) -> dict[str, Any]:
        texts = {k: f"{v:.9g}" if isinstance(v, float) else str(v) for k, v in parameters.items()}
        states = {"coordinate": [x, y], "rotation": 0, "state": "enabled"}
        return {"name": name, "id": kind, "parameters": texts, "states": states}

    settings = {"id": f"demodulate_{label.lower()}", "title": f"Demodulate {label}"}
    settings |= {"generate_options": "no_gui", "run_options": "run", "output_language": "python"}
    options = entry("", "", settings, 8, 8)
    blocks = [
        entry(name, "variable", {"value": value}, 220 + 190 * (at % 5), 8 + 80 * (at // 5))
        for at, (name, value) in enumerate(variables.items())
    ] + [
        entry(*each, 24 + SPACING[0] * (at % ACROSS), 190 + SPACING[1] * (at // ACROSS))
        for at, each in enumerate(chain)
    ]
    return {
        "options": {key: options[key] for key in ("parameters", "states")},
        "blocks": blocks,
        "connections": [[a[0], "0", b[0], "0"] for a, b in pairwise(chain)],
        "metadata": {"file_format": 1},
    }
