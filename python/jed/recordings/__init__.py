"""Reading recordings in chunks, whatever their format."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import RecordingError, check_range, check_sample_rate
from .names import is_from_gqrx, read_name
from .npy import open_npy
from .pipe import STANDARD_INPUT, Pipe
from .raw import EXTENSIONS, RAW_FORMATS, RawRecording
from .recording import Recording, Source
from .wav import open_wav

__all__ = ["FORMATS", "Recording", "Source", "open_recording", "open_source"]

FORMATS = (*RAW_FORMATS, "wav", "sigmf", "npy")
SIGMF_PAIR = (".sigmf-meta", ".sigmf-data")
SIGMF_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_BY_ENDING = {
    **EXTENSIONS,
    **dict.fromkeys([".wav", ".wave", ".rf64"], "wav"),
    **dict.fromkeys(SIGMF_PAIR + SIGMF_ARCHIVES, "sigmf"),
    ".npy": "npy",
}


def open_recording(
    path: str | PathLike[str],
    format: str | None = None,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    channel: int | None = None,
) -> Recording:
    """Open a file. Its extension gives the format unless `format` does; nothing is guessed.

    `sample_rate` and `frequency` override its header, which overrides its name.
    """
    file = Path(path)
    if not file.is_file():
        problem = "is not a regular file" if file.exists() else "does not exist"
        raise RecordingError(f"{file} {problem}")
    name = _format_of(file, format)
    if channel and name != "sigmf":
        raise RecordingError(f"{file} has one channel; only SigMF files may have more")
    if name == "sigmf":
        from .sigmf import open_sigmf  # its package is slow to load

        recording = open_sigmf(file, channel)
    elif name in RAW_FORMATS:
        recording = RawRecording(file, RAW_FORMATS[name])
    else:
        recording = open_wav(file) if name == "wav" else open_npy(file)
    recording.notice_audio(is_stereo=name == "wav")
    _settle(recording, "" if name == "sigmf" else file.stem, sample_rate, frequency)
    return recording


def open_source(
    path: str | PathLike[str],
    format: str | None = None,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    channel: int | None = None,
) -> Source:
    """As `open_recording`, but `path` may also be a named pipe, or "-" for standard input."""
    file = Path(path)
    if str(path) != STANDARD_INPUT and not file.is_fifo():
        return open_recording(
            path, format, sample_rate=sample_rate, frequency=frequency, channel=channel
        )
    name = _format_of(file, format)
    if name not in RAW_FORMATS:
        raise RecordingError(f"a pipe must carry raw samples: one of {', '.join(RAW_FORMATS)}")
    pipe = Pipe(file, RAW_FORMATS[name])
    _settle(pipe, file.stem, sample_rate, frequency)
    return pipe


def _format_of(file: Path, given: str | None) -> str:
    endings = (kind for ending, kind in _BY_ENDING.items() if file.name.lower().endswith(ending))
    name = given.strip().lower() if given else next(endings, "cf32" * is_from_gqrx(file.name))
    name = EXTENSIONS.get(f".{name}", name)
    if name not in FORMATS:
        what = "standard input" if str(file) == STANDARD_INPUT else file
        problem = f"there is no format '{given}'" if given else f"cannot tell {what}'s format"
        raise RecordingError(f"{problem}; give --format as one of {', '.join(FORMATS)}")
    return name


def _settle(source: Source, name: str, sample_rate: float | None, frequency: float | None) -> None:
    if sample_rate is not None:
        check_sample_rate("sample_rate", sample_rate)
    if frequency is not None:
        check_range("frequency", frequency, 0, 1e15)
    named = read_name(name)
    source.sample_rate = sample_rate or source.sample_rate or named.sample_rate
    source.anchors = tuple(
        replace(
            each,
            time=each.time or named.time,
            frequency=next(
                (f for f in (frequency, each.frequency, named.frequency) if f is not None), None
            ),
            sample_rate=source.sample_rate,
        )
        for each in source.anchors
    )
