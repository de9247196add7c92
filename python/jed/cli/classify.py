"""Say what is in a recording, one row a burst."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import SettingError, check_count
from .options import add_classifier_options

if TYPE_CHECKING:
    from ..bursts import Burst
    from ..decision import Decision
    from ..engine import Engine
    from ..recordings import Recording
    from ..spectrogram import Spectrogram

PROGRESS_AFTER_S = 1.0
MOST_PLOTTED = 2000  # bursts


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("--format", help="cf32, cs16, cs8, cu8, wav or sigmf (default: from the extension)")
    add("--rate", type=float, metavar="HZ", help="sample rate (default: the file's, or else 1)")
    add("--center", type=float, metavar="HZ", help="from the stream's middle, or audio frequency")
    add("--bandwidth", type=float, metavar="HZ", help="the width with 99%% of the signal's power")
    add("--symbol-rate", type=float, metavar="HZ", help="nominal; may be up to 2%% off")
    add("--start", type=int, default=0, metavar="N", help="the first sample to read")
    add("--count", type=int, metavar="N", help="how many samples to read")
    add("--holdoff", type=int, default=0, metavar="N", help="samples to skip after each decision")
    add_classifier_options(parser)
    add("--plot", type=Path, metavar="PNG", help="draw a spectrogram with the decisions")
    output = parser.add_mutually_exclusive_group().add_argument
    output("--decisions", action="store_true", help="a row for each decision, not each burst")
    output("--json", action="store_true", help="write each decision as a line of JSON")


def run(options: Namespace) -> None:
    from ..engine import Engine
    from ..files import atomic_write
    from ..recordings import open_recording

    recording = open_recording(options.file, options.format)
    check_count("start", options.start, 0)
    rate = recording.sample_rate if options.rate is None else options.rate
    engine = Engine(
        options.model,
        options.rule,
        1.0 if rate is None else rate,
        options.center,
        options.bandwidth,
        options.symbol_rate,
        labels=options.labels,
        holdoff=options.holdoff,
        first_sample=options.start,
    )
    count = recording.count_from(options.start, options.count)
    if options.plot is None:
        for _ in _report(_decisions(recording, engine, count), engine, options, rate):
            pass
        return

    from ..spectrogram import Spectrogram

    if (
        options.plot.suffix.lower() != ".png"
        or options.plot.resolve() == Path(options.file).resolve()
    ):
        raise SettingError(
            f"--plot needs a name that ends in .png and is not the recording's, not {options.plot}"
        )
    with atomic_write(options.plot) as file:
        picture = Spectrogram(options.start, count)
        bursts = _report(_decisions(recording, engine, count, picture), engine, options, rate)
        kept = [burst for number, burst in enumerate(bursts) if number < MOST_PLOTTED]
        figure = picture.draw(kept, rate, recording.is_real, Path(options.file).name)
        figure.savefig(file, format="png", dpi=110)


def _decisions(
    recording: Recording, engine: Engine, count: int, picture: Spectrogram | None = None
) -> Iterator[Decision]:
    from tqdm import tqdm

    def in_batches() -> Iterator[list[Decision]]:
        # It shows only on a terminal.
        with tqdm(
            total=count,
            unit="S",
            unit_scale=True,
            delay=PROGRESS_AFTER_S,
            leave=False,
            disable=None,
        ) as bar:
            for first, chunk in recording.chunks(engine.position, count):
                batch = (engine.reset() if first in recording.breaks else []) + engine.push(chunk)
                if picture:
                    picture.push(chunk)
                bar.update(len(chunk))
                yield batch
        yield engine.finish()

    for batch in in_batches():
        for decision in batch:
            if picture:
                picture.note(decision)
            yield decision


def _report(
    decisions: Iterable[Decision], engine: Engine, options: Namespace, rate: float | None
) -> Iterator[Burst]:
    """Print what the options ask for as it comes, and yield the bursts."""
    from ..bursts import pool_bursts
    from .table import Table

    table = Table(rate, with_reason=options.decisions)

    def printed() -> Iterator[Decision]:
        for decision in decisions:
            if options.json:
                table.write(json.dumps(vars(decision)))
            elif options.decisions:
                table.add(decision)
            yield decision

    by_burst = not (options.json or options.decisions)
    for burst in pool_bursts(printed(), engine.model, options.labels):
        if by_burst:
            table.add(burst)
        yield burst
    if by_burst and not table.rows:
        print("No signal was found.")
    if table.rows and not (engine.model.metadata.self_tuning or options.symbol_rate):
        print("The samples were taken as they are; a real signal needs --center and --symbol-rate.")
