"""Measure and demodulate the signals in a recording, and show the evidence."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ..errors import JedError, SettingError, check_count
from .options import add_classifier_options, add_hints, add_scanning_options, make_scanner
from .reading import add_recording_options, feed, open_given

if TYPE_CHECKING:
    from ..inspection.inspector import Inspector
    from ..inspection.result import Inspection
    from ..recordings.recording import Recording
    from ..reports.plot import Spectrogram
    from ..signal import Signal

SUFFIXES = {"html": (".html", ".htm"), "grc": (".grc",), "audio": (".wav",)}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a recording")
    add("--signal", type=int, metavar="N", help="only this one, counting from 1 in order of start")
    add("--html", type=Path, metavar="OUT", help="write a page with the evidence")
    add("--grc", type=Path, metavar="OUT", help="write a flowgraph that demodulates the signal")
    add("--audio", type=Path, metavar="OUT", help="write AM, FM or SSB as a new .wav file")
    add("--json", action="store_true", help="write each signal as a line of JSON")
    add_recording_options(parser)
    add_hints(parser)
    add_scanning_options(parser)
    add_classifier_options(parser, "take every signal to be one of these, whatever it is named")


def run(options: Namespace) -> None:
    from ..files import atomic_write
    from ..inspection.inspector import Inspector
    from ..recordings.recording import Recording

    if options.signal is not None:
        check_count("--signal", options.signal, 1)
    inspector = Inspector(options.model, options.rule, options.labels)
    recording, count = open_given(options.file, options)
    if not isinstance(recording, Recording) or count is None:
        raise SettingError("inspect reads a recording twice, so it needs a file and not a pipe")
    if options.audio and not recording.sample_rate:
        raise SettingError("--audio needs the sample rate; give --rate")
    with ExitStack() as stack:
        files = {}
        for name, suffixes in SUFFIXES.items():
            if path := getattr(options, name):
                if (
                    path.suffix.lower() not in suffixes
                    or path.resolve() == recording.path.resolve()
                ):
                    raise SettingError(f"--{name} needs a new name that ends in {suffixes[0]}")
                # A .wav may be a recording, and a flowgraph may have been edited.
                files[name] = stack.enter_context(atomic_write(path, replace=name == "html"))
        _inspect(recording, count, inspector, files, options)


def _inspect(
    recording: Recording,
    count: int,
    inspector: Inspector,
    files: dict[str, BinaryIO],
    options: Namespace,
) -> None:
    from ..reports.findings import describe
    from ..reports.table import write_line
    from ..signal import to_json

    page, rate, readable = None, recording.sample_rate, range(options.start, options.start + count)
    if options.html:
        from ..reports.evidence import EvidencePage

        page = EvidencePage(recording, readable)
    signals = _signals(recording, count, page.picture if page else None, options)
    if (options.signal or 0) > len(signals):
        raise SettingError(f"there is no signal {options.signal}; {len(signals)} were found")
    wanted = range(options.signal - 1, options.signal) if options.signal else range(len(signals))
    excerpts = inspector.excerpts(signals, rate or 1.0, recording.read, readable, wanted)
    chosen: dict[str, tuple[int, Inspection]] = {}
    for at, excerpt in zip(wanted, excerpts, strict=True):
        found = inspector(excerpt)
        if options.json:
            write_line(to_json({"number": at + 1} | found.to_fields()))
        else:
            write_line(describe(at + 1, found, recording))
        if page:
            page.add(at + 1, found, partial(inspector.trace, excerpt), inspector.model.labels)
        for name in _uses(found):
            if name not in chosen or found.signal.count > chosen[name][1].signal.count:
                chosen[name] = at + 1, found
    if not (signals or options.json):
        print("No signal was found.")
    if page:
        page.write(files["html"], signals)
    _write_longest(chosen, files, recording, len(wanted), options)


def _signals(
    recording: Recording, count: int, picture: Spectrogram | None, options: Namespace
) -> list[Signal]:
    from ..classification.fusion import pool_bursts
    from ..engine import Engine
    from ..signal import plain

    rate, hints = (
        recording.sample_rate or 1.0,
        (options.center, options.bandwidth, options.symbol_rate),
    )
    if hints == (None, None, None):
        scanner = make_scanner(options, rate, first_sample=options.start, labels=None)
        found = feed(recording, scanner, count, picture)
        return sorted(found, key=lambda each: (each.start, each.center))
    engine = Engine(options.model, options.rule, rate, *hints, first_sample=options.start)
    decisions = feed(recording, engine, count, picture)
    return list(map(plain, pool_bursts(decisions, engine.model, None, rate)))


def _uses(found: Inspection) -> list[str]:
    from ..reports.flowgraph import has_flowgraph

    return ["audio"] * (found.audio is not None) + ["grc"] * has_flowgraph(found)


def _write_longest(
    chosen: dict[str, tuple[int, Inspection]],
    files: dict[str, BinaryIO],
    recording: Recording,
    signals: int,
    options: Namespace,
) -> None:
    import soundfile

    from ..inspection.result import AUDIO_RATE
    from ..reports.flowgraph import write_flowgraph

    kinds = {"audio": "AM, FM or SSB", "grc": "AM, FM, or locked BPSK, QPSK, 8PSK, FSK or OOK"}
    for name in (each for each in kinds if each in files):
        if name not in chosen:
            raise JedError(f"--{name} needs a signal that is {kinds[name]}, and there is none")
        number, found = chosen[name]
        if name == "audio":
            soundfile.write(files[name], found.audio, AUDIO_RATE, "PCM_16", format="WAV")
        else:
            write_flowgraph(files[name], options.grc, found, recording)
        if signals > 1:
            print(
                f"gr_jed: --{name} is of signal {number}, the longest that suits", file=sys.stderr
            )
