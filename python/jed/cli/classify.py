"""Classify a recording."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .options import add_classifier_options

if TYPE_CHECKING:
    from ..decision import Decision
    from ..engine import Engine
    from ..recordings import Recording

ROW = "{:>12}{:>9}  {:<9}{:>10}  {:<7}{:>12}"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("--format", help="cf32, cs16, cs8, cu8, wav or sigmf (default: from the extension)")
    add("--rate", type=float, metavar="HZ", help="sample rate (default: the file's, or else 1)")
    add("--center", type=float, metavar="HZ", help="from the stream's middle, or audio frequency")
    add("--symbol-rate", type=float, metavar="HZ", help="nominal; may be up to 2%% off")
    add("--bandwidth", type=float, metavar="HZ", help="narrows the filter, to keep neighbours out")
    add("--start", type=int, default=0, metavar="N", help="the first sample to read")
    add("--count", type=int, metavar="N", help="how many samples to read")
    add("--holdoff", type=int, default=0, metavar="N", help="samples to skip after each decision")
    add_classifier_options(parser)
    add("--json", action="store_true", help="write each decision as a line of JSON")


def run(options: Namespace) -> None:
    from ..engine import Engine
    from ..errors import check_count
    from ..recordings import open_recording

    recording = open_recording(options.file, options.format)
    check_count("start", options.start, 0)
    engine = Engine(
        options.model,
        options.rule,
        (recording.sample_rate or 1.0) if options.rate is None else options.rate,
        options.center,
        options.bandwidth,
        options.symbol_rate,
        holdoff=options.holdoff,
        first_sample=options.start,
    )
    decisions = _decisions(recording, engine, options.count)
    if options.json:
        for decision in decisions:
            print(json.dumps(vars(decision)))
    else:
        _print_table(decisions, tuned=options.symbol_rate is not None)


def _decisions(recording: Recording, engine: Engine, count: int | None) -> Iterator[Decision]:
    for first, chunk in recording.chunks(engine.position, count):
        if first in recording.breaks:
            yield from engine.reset()
        yield from engine.push(chunk)
    yield from engine.finish()


def _print_table(decisions: Iterator[Decision], tuned: bool) -> None:
    covered: Counter[str] = Counter()
    for each in decisions:
        if not covered:
            heading = "symbol rate" if tuned else ""
            print(ROW.format("start", "count", "label", "confidence", "reason", heading).rstrip())
        covered[each.label] += each.count
        confidence, rate = f"{each.confidence:.0%}", f"{each.symbol_rate:.6g}" if tuned else ""
        print(
            ROW.format(each.start, each.count, each.label, confidence, each.reason, rate).rstrip()
        )
    shares = (f"{label} {count / covered.total():.0%}" for label, count in covered.most_common())
    print("Share of samples:", ", ".join(shares))
    if not tuned:
        print("The samples were taken as they are; a real signal needs --center and --symbol-rate.")
