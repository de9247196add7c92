"""Find and name every signal in one or more recordings."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import JedError, SettingError, check_count, describe
from .options import add_classifier_options, add_scanning_options, make_scanner
from .reading import MOST_PLOTTED, add_recording_options, feed, new_picture, open_given
from .saving import add_saving_options, saving

if TYPE_CHECKING:
    from ..recordings import Source
    from ..signal import Signal
    from .helpers import Helpers

SORTED_ROWS = 10_000
FAILURES = (JedError, MemoryError, OSError)


class _Result(NamedTuple):
    signals: list[Signal]
    sample_rate: float | None = None
    problem: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="recordings, or - for standard input")
    add_recording_options(parser)
    many = "; for several files, a folder"
    add("--plot", type=Path, metavar="PNG", help=f"draw a spectrogram with the signals{many}")
    add(
        "--annotate",
        type=Path,
        metavar="OUT",
        help=f"write a .sigmf-meta with the signals added, which may be the recording's own{many}",
    )
    add_scanning_options(parser)
    add_classifier_options(parser)
    add_saving_options(parser)
    helpers = parser.add_mutually_exclusive_group().add_argument
    helpers(
        "--jobs",
        type=int,
        default=1,
        metavar="N",
        help="processes, which share out the files or the pieces of one (default 1)",
    )
    helpers("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers see the files")
    add("--json", action="store_true", help="write each signal as a line of JSON")


def run(options: Namespace) -> None:
    check_count("jobs", options.jobs, 1, 256)
    with saving(options):
        make_scanner(options, 1.0)  # so that a bad setting is refused once, and not for each file
    files = _recordings(options.files)
    if not (options.cluster or options.jobs > len(files)):
        return _scan_all(files, options, None)
    from .helpers import Helpers

    with closing(Helpers(files, options)) as helpers:
        return _scan_all(files, options, helpers)


def _scan_all(files: list[str], options: Namespace, helpers: Helpers | None) -> None:
    if len(files) == 1 and len(options.files) == 1:
        recording, count = open_given(files[0], options)
        signals = _scan(
            files[0], recording, count, options, options.plot, options.annotate, helpers
        )
        _print(signals, recording.sample_rate, options.json, is_live=recording.is_live)
        return

    _check_folders(files, options)
    failures = 0
    for file, result in zip(files, _results(files, options, helpers), strict=True):
        if result.signals or not result.problem:
            if not options.json:
                print(f"{file}:")
            _print(result.signals, result.sample_rate, options.json, file=file)
        if result.problem:
            print(f"gr_jed: {result.problem}", file=sys.stderr)
            failures += 1
    if failures:
        raise JedError(f"{failures} of {len(files)} files could not be scanned")


def _recordings(files: list[str]) -> list[str]:
    """Without repeats. A pattern such as x.* gives both halves of a SigMF pair."""
    from ..recordings import SIGMF_PAIR

    found: dict[Path, str] = {}
    for file in files:
        path = Path(file).resolve() if Path(file).suffix.lower() not in SIGMF_PAIR else None
        found.setdefault(path or Path(file).absolute().with_suffix(SIGMF_PAIR[0]), file)
    return list(found.values())


def _check_folders(files: list[str], options: Namespace) -> None:
    if "-" in files:
        raise SettingError("standard input must be the only file")
    for name, folder in (("--plot", options.plot), ("--annotate", options.annotate)):
        if folder and not folder.is_dir() and (folder.exists() or folder.suffix):
            raise SettingError(f"for several files, {name} needs a folder, not {folder}")
        stem, uses = Counter(Path(file).stem for file in files).most_common(1)[0]
        if folder and uses > 1:
            raise SettingError(f"{uses} of the files are named {stem}, so {name} would mix them up")


def _results(files: list[str], options: Namespace, helpers: Helpers | None) -> Iterator[_Result]:
    scan_one = partial(_scan_one_of_many, options, helpers)
    if options.jobs == 1 or helpers:
        return map(scan_one, files)
    from ..workers import map_in_workers

    return map_in_workers(
        scan_one, files, options.jobs, lambda file, error: _Result([], problem=f"{file}: {error}")
    )


def _scan_one_of_many(options: Namespace, helpers: Helpers | None, file: str) -> _Result:
    plot, annotate = (
        folder and folder / (Path(file).stem + suffix)
        for folder, suffix in ((options.plot, ".png"), (options.annotate, ".sigmf-meta"))
    )
    signals: list[Signal] = []
    rate = None
    try:
        recording, count = open_given(file, options)
        rate = recording.sample_rate
        signals.extend(_scan(file, recording, count, options, plot, annotate, helpers))
    except FAILURES as error:
        return _Result(signals, rate, describe(error))
    return _Result(signals, rate)


def _scan(
    file: str,
    recording: Source,
    count: int | None,
    options: Namespace,
    plot: Path | None,
    annotate: Path | None,
    helpers: Helpers | None,
) -> Iterator[Signal]:
    from ..files import atomic_write, check_writable

    rate, is_alone = recording.sample_rate, options.jobs == 1 or bool(helpers)
    scanner = make_scanner(options, rate or 1.0, first_sample=options.start)
    picture = new_picture(plot, file, options.start, count) if plot else None
    if plot:
        check_writable(plot)
    if annotate:
        from ..recordings.annotating import Annotator

        annotator = Annotator(recording, annotate)
    kept: list[Signal] = []
    with saving(options, file) as saver:
        consumer = saver.around(helpers.help(file, scanner) if helpers else scanner, rate or 1.0)
        for signal in feed(recording, consumer, count, picture, is_alone):
            if annotate or len(kept) < MOST_PLOTTED:
                kept.append(signal)
            yield signal
    if annotate:
        annotator.write(kept)
    if picture and plot:
        with atomic_write(plot) as png:
            picture.save(png, kept[:MOST_PLOTTED], rate, recording.is_real, Path(file).name)


def _batches(signals: Iterable[Signal], size: int) -> Iterator[list[Signal]]:
    """What was found is given even if the scan then fails, as when an output cannot be written."""
    batch: list[Signal] = []
    try:
        for signal in signals:
            batch.append(signal)
            if len(batch) == size:
                yield batch
                batch = []
    except FAILURES:
        yield batch
        raise
    yield batch


def _print(
    signals: Iterable[Signal],
    rate: float | None,
    as_json: bool,
    is_live: bool = False,
    file: str | None = None,
) -> None:
    from ..reports.table import Table, write_line
    from ..signal import to_json

    table = Table(rate)
    # Signals come as they end, and are put in the order of their starts a batch at a time.
    for batch in _batches(signals, 1 if is_live else SORTED_ROWS):
        for signal in sorted(batch, key=lambda each: (each.start, each.center)):
            if as_json:
                write_line(
                    to_json(({"file": file} if file else {}) | vars(signal) | {"sample_rate": rate})
                )
            else:
                table.add(signal)
    if not (as_json or table.rows):
        print("No signal was found.")
