"""Say what is in a recording, one row a burst."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import SettingError
from .options import add_classifier_options, add_tuning_options, make_engine, number, whole_number

if TYPE_CHECKING:
    from ..bursts import Burst
    from ..decision import Decision
    from ..engine import Engine
    from ..recordings import Source
    from ..spectrogram import Spectrogram

PROGRESS_AFTER_S = 1.0
MOST_PLOTTED = 2000  # bursts


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a recording, or - for standard input")
    add("--format", help="cf32, cs16, cs8, cu8, wav, sigmf, npy, ... (default: from the name)")
    add("--rate", type=number, metavar="HZ", help="sample rate (default: the file's, or else 1)")
    add("--freq", type=number, metavar="HZ", help="RF at the stream's middle (default: the file's)")
    add("--channel", type=int, metavar="N", help="of a SigMF file that has several, from 0")
    add("--start", type=whole_number, default=0, metavar="N", help="the first sample to read")
    add("--count", type=whole_number, metavar="N", help="how many samples to read")
    add("--plot", type=Path, metavar="PNG", help="draw a spectrogram with the decisions")
    add_tuning_options(parser)
    add_classifier_options(parser)
    output = parser.add_mutually_exclusive_group().add_argument
    output("--decisions", action="store_true", help="a row for each decision, not each burst")
    output("--json", action="store_true", help="write each decision as a line of JSON")


def run(options: Namespace) -> None:
    from ..files import atomic_write
    from ..recordings import open_source

    recording = open_source(
        options.file,
        options.format,
        sample_rate=options.rate,
        frequency=options.freq,
        channel=options.channel,
    )
    count, rate = recording.count_from(options.start, options.count), recording.sample_rate
    engine = make_engine(options, rate or 1.0, options.center, options.start)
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
    if count is None:
        raise SettingError("a pipe has no length, so --plot needs --count")
    with atomic_write(options.plot) as file:
        picture = Spectrogram(options.start, count)
        bursts = _report(_decisions(recording, engine, count, picture), engine, options, rate)
        kept = [burst for number, burst in enumerate(bursts) if number < MOST_PLOTTED]
        figure = picture.draw(kept, rate, recording.is_real, Path(options.file).name)
        figure.savefig(file, format="png", dpi=110)


def _decisions(
    recording: Source, engine: Engine, count: int | None, picture: Spectrogram | None = None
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
                anchor = recording.anchor_at(first)
                batch = engine.reset() if anchor.start == first else []
                engine.anchor = anchor
                batch += engine.push(chunk)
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
        sys.stdout.flush()  # a pipe may be live


def _report(
    decisions: Iterable[Decision], engine: Engine, options: Namespace, rate: float | None
) -> Iterator[Burst]:
    """Print what the options ask for as it comes, and yield the bursts."""
    from ..bursts import pool_bursts
    from ..decision import to_json
    from .table import Table

    table = Table(rate, with_reason=options.decisions)

    def printed() -> Iterator[Decision]:
        for decision in decisions:
            if options.json:
                table.write(to_json(vars(decision)))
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
