"""The options with which `classify`, `scan` and `live` save each signal."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..errors import SettingError
from .options import number

if TYPE_CHECKING:
    from ..consumer import Consumer
    from ..excerpts import Excerpt
    from ..signal import Signal

Result = TypeVar("Result")


def add_saving_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("saving").add_argument
    add("--save", type=Path, metavar="DIR", help="write each signal there as a SigMF recording")
    add("--only", metavar="LABELS", help="save only these labels or families, or unknown")
    add("--file-limit", type=number, default=64e6, metavar="BYTES", help="of each (default 64M)")
    add("--folder-limit", type=number, default=4e9, metavar="BYTES", help="of all (default 4G)")


@dataclass(frozen=True)
class Saving:
    take: Callable[[Excerpt], object] | None = None
    is_wanted: Callable[[Signal], bool] = lambda _: False

    def around(self, consumer: Consumer[Result], sample_rate: float) -> Consumer[Result]:
        if self.take is None:
            return consumer
        from ..cutter import Cutting

        return Cutting(consumer, sample_rate, self.take, self.is_wanted)

    def keep(self, signal: Signal, cut: Callable[[int], Excerpt]) -> None:
        """Save a signal whose samples are all at hand. `cut` takes the most that it may have."""
        if self.take and self.is_wanted(signal):
            self.take(replace(cut(1 << 62), is_last=True))


@contextmanager
def saving(options: Namespace, file: str | None = None) -> Iterator[Saving]:
    """A file can wait for the disk, and a radio or a pipe cannot."""
    if options.save is None:
        if options.only is not None:
            raise SettingError("--only says which signals to save, so it needs --save")
        yield Saving()
        return
    from ..model import load_model
    from ..saving import Saver, Selection

    is_selected = Selection(options.only, load_model(options.model).labels)
    is_file, limits = file and Path(file).is_file(), (options.file_limit, options.folder_limit)
    saver = Saver(
        options.save, *limits, Path(str(file)).stem if is_file else "signal", bool(is_file)
    )
    try:
        yield Saving(saver.save, lambda signal: is_selected(signal) and not saver.has_stopped)
    finally:
        saver.flush()
