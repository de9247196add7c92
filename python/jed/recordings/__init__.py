"""Reading recordings in chunks, whatever their format."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import RecordingError, check_range, check_sample_rate
from .file_meta import find_headers, open_file_meta
from .names import format_in_name, read_name
from .npy import open_npy
from .pipe import STANDARD_INPUT, Pipe
from .portapack import read_sidecar
from .raw import EXTENSIONS, RAW_FORMATS, RawRecording, sigmf_datatype, warn_of_partial_sample
from .recording import Recording, Source
from .riff import is_wave
from .sdriq import open_sdriq
from .wav import open_wav

__all__ = ["FORMATS", "Recording", "Source", "open_recording", "open_source"]

FORMATS = (*RAW_FORMATS, "wav", "sigmf", "npy", "sdriq")
SIGMF_PAIR = (".sigmf-meta", ".sigmf-data")
SIGMF_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_BY_ENDING = {
    **EXTENSIONS,
    **dict.fromkeys([".wav", ".wave", ".rf64"], "wav"),
    **dict.fromkeys(SIGMF_PAIR + SIGMF_ARCHIVES, "sigmf"),
    ".npy": "npy",
    ".sdriq": "sdriq",
}
_OPENERS = {"wav": open_wav, "npy": open_npy, "sdriq": open_sdriq}
_NUMBERS = {"f": "floats", "s": "signed integers", "u": "unsigned integers"}


def open_recording(
    path: str | PathLike[str],
    format: str | None = None,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    channel: int | None = None,
) -> Recording:
    """Open a file. Its header or its extension gives the format, unless `format` does.

    Without `format`, samples that are plainly of another type are refused.
    `sample_rate` and `frequency` override its header, which overrides its name.
    """
    file = Path(path)
    if not file.is_file():
        problem = "is not a regular file" if file.exists() else "does not exist"
        raise RecordingError(f"{file} {problem}")
    name = _format_of(file, format) if format else None
    recording = _open(file, name, channel)
    if channel and not recording.sigmf:
        raise RecordingError(f"{file} has one channel; only SigMF files may have more")
    if isinstance(recording, RawRecording) and recording.has_partial_sample:
        warn_of_partial_sample(recording.path)
    recording.notice_audio()
    _settle(recording, "" if recording.sigmf else file.name, sample_rate, frequency)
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
    _settle(pipe, file.name, sample_rate, frequency)
    return pipe


def is_recording(file: Path) -> bool:
    """Whether its name says what format it has."""
    return bool(_by_ending(file) or format_in_name(file.name))


def _open(file: Path, given: str | None, channel: int | None) -> Recording:
    by_ending, part_type = _by_ending(file), RAW_FORMATS.get(given or "")
    if opener := _OPENERS.get(given or by_ending or ""):
        return opener(file)
    # A raw format for a .sigmf-data file means its bytes alone, whatever is beside it.
    if (given or by_ending) == "sigmf" or (
        by_ending == "sigmf" and file.suffix.lower() != SIGMF_PAIR[1]
    ):
        from .sigmf import open_sigmf  # its package is slow to load

        recording = open_sigmf(file, channel, part_type and sigmf_datatype(part_type))
    elif headers := find_headers(file):
        recording = open_file_meta(headers, part_type)
    else:
        with file.open("rb") as opened:
            if not given and is_wave(opened):
                return open_wav(file)
        recording = RawRecording(file, RAW_FORMATS[_format_of(file, given)])
        recording.anchors = (read_sidecar(file),)
    if not given:
        _check_type(file, recording)
    return recording


def _check_type(file: Path, recording: RawRecording) -> None:
    if not (formats := recording.wrong_type()):
        return
    claimed, found = (f"{each[2:]}-bit {_NUMBERS[each[1]]} ({each})" for each in formats)
    advice = f"give --format {formats[1]}, or --format {formats[0]} to insist"
    if recording.sigmf:
        file = recording.sigmf.path
        advice = (
            f"correct its core:datatype, give it --format {formats[1]}, or --format sigmf to insist"
        )
    raise RecordingError(f"{file}: its samples are not {claimed}, but look like {found}; {advice}")


def _by_ending(file: Path) -> str | None:
    endings = (kind for ending, kind in _BY_ENDING.items() if file.name.lower().endswith(ending))
    return next(endings, None)


def _format_of(file: Path, given: str | None) -> str:
    name = given.strip().lower() if given else _by_ending(file) or format_in_name(file.name) or ""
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
    rates = [each for each in source.anchors if each.sample_rate]
    changes = [each.start for each in rates if each.sample_rate != rates[0].sample_rate]
    if changes and sample_rate is None:
        raise RecordingError(
            f"{source.path} changes its sample rate at sample {changes[0]}; "
            "choose a part with --start and --count, and give its --rate"
        )
    stated = rates[0].sample_rate if rates else source.sample_rate
    source.sample_rate = sample_rate or stated or named.sample_rate
    source.anchors = tuple(
        replace(
            each,
            time=each.time or (None if each.start else named.time),
            frequency=next(
                (f for f in (frequency, each.frequency, named.frequency) if f is not None), None
            ),
            sample_rate=source.sample_rate,
        )
        for each in source.anchors
    )
