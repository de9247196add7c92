"""Opening the recording that the options name, and feeding it to an engine or a scanner."""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..errors import SettingError, naming
from .options import number, whole_number

if TYPE_CHECKING:
    from ..consumer import Consumer
    from ..recordings import Source
    from ..reports.plot import Spectrogram

PROGRESS_AFTER_S = 1.0
MOST_PLOTTED = 2000

Result = TypeVar("Result")


def add_recording_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", help="cf32, cs16, cs8, cu8, wav, sigmf, npy, ... (default: from the name)")
    add("--rate", type=number, metavar="HZ", help="sample rate (default: the file's, or else 1)")
    add("--freq", type=number, metavar="HZ", help="RF at the stream's middle (default: the file's)")
    add("--channel", type=int, metavar="N", help="of a SigMF file that has several, from 0")
    add("--start", type=whole_number, default=0, metavar="N", help="the first sample to read")
    add("--count", type=whole_number, metavar="N", help="how many samples to read")


def open_given(file: str, options: Namespace) -> tuple[Source, int | None]:
    """The recording, and how many of its samples are wanted if that is known."""
    from ..recordings import open_source

    recording = open_source(
        file,
        options.format,
        sample_rate=options.rate,
        frequency=options.freq,
        channel=options.channel,
    )
    return recording, recording.count_from(options.start, options.count)


def new_picture(plot: Path, file: str, first: int, count: int | None) -> Spectrogram:
    from ..reports.plot import Spectrogram

    if plot.suffix.lower() != ".png" or plot.resolve() == Path(file).resolve():
        raise SettingError(
            f"--plot needs a name that ends in .png and is not the recording's, not {plot}"
        )
    if count is None:
        raise SettingError("a pipe has no length, so --plot needs --count")
    return Spectrogram(first, count)


def feed(
    recording: Source,
    consumer: Consumer[Result],
    count: int | None,
    picture: Spectrogram | None = None,
    progress: bool = True,
) -> Iterator[Result]:
    from tqdm import tqdm

    from ..clipping import ClippingMeter

    meter, has_clipped = ClippingMeter(recording.full_scale, recording.is_real), False
    # It shows only on a terminal.
    hidden = None if progress else True
    with tqdm(
        total=count, unit="S", unit_scale=True, delay=PROGRESS_AFTER_S, leave=False, disable=hidden
    ) as bar:
        for first, chunk in recording.chunks(consumer.position, count):
            has_clipped = has_clipped or _warn_of_clipping(recording, meter.push(chunk))
            anchor = recording.anchor_at(first)
            if anchor.start == first:
                yield from consumer.reset()
            consumer.anchor = anchor
            yield from consumer.push(chunk)
            if picture:
                picture.push(chunk)
            bar.update(len(chunk))
            with naming("standard output"):
                sys.stdout.flush()  # a pipe may be live
    if not has_clipped:
        _warn_of_clipping(recording, meter.finish())
    yield from consumer.finish()


def _warn_of_clipping(recording: Source, share: float | None) -> bool:
    if share:
        warnings.warn(
            f"{share:.1%} of samples are clipping in a stretch of {recording.name}; "
            "record with less gain",
            stacklevel=1,
        )
    return bool(share)
