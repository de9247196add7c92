"""The processes or the cluster that scan pieces of recordings ahead of `gr_jed scan`."""

from __future__ import annotations

import warnings
from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

from .. import __version__
from ..errors import JedError, RecordingError
from ..pieces import HelpedScanner, Memo, Piece, memo_of, pieces_of
from ..pipeline import Scanner
from .options import make_scanner
from .reading import open_given


class Helpers:
    """It works through the files in their order, and must be asked about them in that order."""

    def __init__(self, files: list[str], options: Namespace) -> None:
        self._pieces = {file: _pieces(file, options) for file in files}
        tasks = [(file, piece) for file, own in self._pieces.items() for piece in own]
        work = partial(_work, _for_elsewhere(options))
        if options.cluster:
            from ..cluster import map_on_cluster

            memos = map_on_cluster(work, tasks, options.cluster, Memo())
        else:
            from ..workers import map_in_workers

            memos = map_in_workers(work, tasks, options.jobs, lambda *_: Memo())
        self._memos, self._owners = memos, (file for file, _ in tasks)

    def help(self, file: str, scanner: Scanner) -> HelpedScanner:
        # Those that are left of an earlier file, which failed, are passed over.
        pairs = zip(self._owners, self._memos, strict=False)
        return HelpedScanner(scanner, self._pieces[file], (m for own, m in pairs if own == file))

    def close(self) -> None:
        self._memos.close()


def _pieces(file: str, options: Namespace) -> list[Piece]:
    """None of a pipe, or of a bad file, whose own scan says what is wrong."""
    if not Path(file).is_file():
        return []
    with warnings.catch_warnings(), suppress(JedError, OSError):
        warnings.simplefilter("ignore")
        recording, count = open_given(file, options)
        pieces = pieces_of(recording, options.start, count or 0)
        return pieces if options.cluster or len(pieces) > 1 else []
    return []


def _for_elsewhere(options: Namespace) -> Namespace:
    """A worker of a cluster has a working folder of its own."""
    given = {name: getattr(options, name) for name in ("model", "detector")}
    paths = {name: str(Path(p).resolve()) for name, p in given.items() if p and Path(p).is_file()}
    return Namespace(**vars(options) | paths, folder=Path.cwd(), version=__version__)


def _work(options: Namespace, task: tuple[str, Piece]) -> Memo:
    file, piece = task
    if options.version != __version__:
        raise JedError(f"it has gr-jed {__version__}, and this is {options.version}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the scan that gives the rows gives them too
        recording, count = open_given(str(options.folder / file), options)
    if options.start + (count or 0) < piece.stretch.stop:
        raise RecordingError(f"{recording.name} is shorter there")
    rate, first = recording.sample_rate or 1.0, piece.stretch.start
    return memo_of(piece, recording, make_scanner(options, rate, first_sample=first, may_lag=False))
