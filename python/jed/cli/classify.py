"""Say what is in a recording, one row a burst."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import SettingError
from .options import add_classifier_options, add_tuning_options, make_engine
from .reading import MOST_PLOTTED, add_recording_options, feed, new_picture, open_given
from .saving import Saving, add_saving_options, saving

if TYPE_CHECKING:
    from ..engine import Engine
    from ..signal import Burst, Decision


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a recording, or - for standard input")
    add_recording_options(parser)
    add("--plot", type=Path, metavar="PNG", help="draw a spectrogram with the decisions")
    add_tuning_options(parser)
    add_classifier_options(parser)
    add_saving_options(parser)
    add("--bursts", action="store_true", help="with --json, write each burst and not each decision")
    output = parser.add_mutually_exclusive_group().add_argument
    output("--decisions", action="store_true", help="a row for each decision, not each burst")
    output("--json", action="store_true", help="write each decision as a line of JSON")


def run(options: Namespace) -> None:
    if options.bursts and options.decisions:
        raise SettingError("give --bursts or --decisions, not both")
    with saving(options, options.file) as saver:
        _classify(options, saver)


def _classify(options: Namespace, saver: Saving) -> None:
    from ..files import atomic_write

    recording, count = open_given(options.file, options)
    rate = recording.sample_rate
    engine = make_engine(options, rate or 1.0, options.center, options.start)
    consumer = saver.around(engine, rate or 1.0)
    if options.plot is None:
        for _ in _report(feed(recording, consumer, count), engine, options, rate):
            pass
        return

    picture = new_picture(options.plot, options.file, options.start, count)
    with atomic_write(options.plot) as file:
        decisions = map(picture.note, feed(recording, consumer, count, picture))
        bursts = _report(decisions, engine, options, rate)
        kept = [burst for number, burst in enumerate(bursts) if number < MOST_PLOTTED]
        picture.save(file, kept, rate, recording.is_real, Path(options.file).name)


def _report(
    decisions: Iterable[Decision], engine: Engine, options: Namespace, rate: float | None
) -> Iterator[Burst]:
    """Print what the options ask for as it comes, and yield the bursts."""
    from ..classification.fusion import pool_bursts
    from ..reports.table import Table, write_line
    from ..signal import to_json

    table = Table(rate, with_reason=options.decisions)

    def printed() -> Iterator[Decision]:
        for decision in decisions:
            if options.json and not options.bursts:
                write_line(to_json(vars(decision)))
            elif options.decisions:
                table.add(decision)
            yield decision

    by_burst = not (options.json or options.decisions)
    for burst in pool_bursts(printed(), engine.model, options.labels, engine.tuning.sample_rate):
        if by_burst:
            table.add(burst)
        elif options.bursts:
            write_line(to_json(vars(burst) | {"sample_rate": rate}))
        yield burst
    if by_burst and not table.rows:
        print("No signal was found.")
    if table.rows and not (engine.model.metadata.self_tuning or options.symbol_rate):
        print("The samples were taken as they are; a real signal needs --center and --symbol-rate.")
