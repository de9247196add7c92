"""Reading recordings in chunks, whatever their format."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from ..errors import RecordingError
from .raw import EXTENSIONS, RAW_FORMATS, RawRecording
from .recording import Recording
from .sigmf import SIGMF_SUFFIXES, open_sigmf
from .wav import open_wav

__all__ = ["FORMATS", "Recording", "open_recording"]

FORMATS = (*RAW_FORMATS, "wav", "sigmf")
_BY_SUFFIX = {**EXTENSIONS, ".wav": "wav", **dict.fromkeys(SIGMF_SUFFIXES, "sigmf")}


def open_recording(path: str | PathLike[str], format: str | None = None) -> Recording:
    """Open a file. Its extension gives the format unless `format` does; nothing is guessed."""
    file = Path(path)
    if not file.is_file():
        problem = "is not a regular file" if file.exists() else "does not exist"
        raise RecordingError(f"{file} {problem}")
    name = format.lower() if format else _BY_SUFFIX.get(file.suffix.lower())
    if name not in FORMATS:
        problem = f"there is no format '{format}'" if format else f"cannot tell {file}'s format"
        raise RecordingError(f"{problem}; give --format as one of {', '.join(FORMATS)}")
    if name == "wav":
        return open_wav(file)
    if name == "sigmf":
        return open_sigmf(file)
    return RawRecording(file, RAW_FORMATS[name])
