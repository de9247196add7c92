"""A data set: the labelled examples of one file, or of every file under a folder."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import RecordingError
from ..metadata import UNKNOWN
from ..recordings import SIGMF_ARCHIVES, SIGMF_PAIR
from .annotated import AnnotatedRecording
from .arrays import open_hdf5, open_npz
from .part import Example, Part, digest

HDF5 = (".h5", ".hdf5")
MOST_LABELS = 1000


class Dataset:
    """Examples are numbered through all `parts`. Example n has the label `names[labels[n]]`.

    Labels that differ only in case are one, and are spelt as in `known` if they are there.
    """

    def __init__(self, parts: list[Part], known: Iterable[str] = ()) -> None:
        self.parts = parts
        spellings = {name.lower(): name for name in (UNKNOWN, *known)}
        found = [
            [spellings.setdefault(name.lower(), name) for name in part.names] for part in parts
        ]
        self.names = sorted({name for names in found for name in names})
        if len(self.names) > MOST_LABELS:
            raise RecordingError(
                f"the data has {len(self.names)} labels; the limit is {MOST_LABELS}"
            )
        self.labels = np.concatenate(
            [
                np.searchsorted(self.names, names)[part.labels]
                for names, part in zip(found, parts, strict=True)
            ]
        )
        self.snr_db = np.concatenate([part.snr_db for part in parts])
        self.firsts = np.cumsum([0, *(len(part.labels) for part in parts)])
        self.fingerprints = [part.fingerprint() for part in parts]

    def __len__(self) -> int:
        return len(self.labels)

    def identity(self) -> str:
        return digest(np.array(self.fingerprints), np.array(self.names), self.labels)

    def length(self, number: int) -> int:
        part, within = self._find(number)
        return part.length(within)

    def read(self, number: int, first: int, count: int) -> Example:
        part, within = self._find(number)
        return part.read(within, first, count)

    def _find(self, number: int) -> tuple[Part, int]:
        at = int(np.searchsorted(self.firsts, number, "right")) - 1
        return self.parts[at], int(number - self.firsts[at])


def open_dataset(path: str | PathLike[str], known: Iterable[str] = ()) -> Dataset:
    """Open annotated SigMF, .npz or RadioML HDF5: one file, or all that are under a folder."""
    where = Path(path)
    if not where.exists():
        raise RecordingError(f"{where} does not exist")
    files = [where]
    if where.is_dir():
        endings = (".sigmf-meta", *SIGMF_ARCHIVES, ".npz", *HDF5)
        files = [
            file
            for file in sorted(where.rglob("*"))
            if file.name.lower().endswith(endings)
            and file.is_file()
            and not (file.name.startswith(".") or file.name.endswith(".checkpoint.npz"))
        ]
    parts = [part for part in map(_open_part, files) if len(part.labels)]
    if not parts:
        raise RecordingError(
            f"{where} has no labelled examples: SigMF annotations with core:label, .npz or HDF5"
        )
    return Dataset(parts, known)


def _open_part(file: Path) -> Part:
    name = file.name.lower()
    if name.endswith(".npz"):
        return open_npz(file)
    if name.endswith(HDF5):
        return open_hdf5(file)
    if name.endswith(SIGMF_PAIR + SIGMF_ARCHIVES):
        return AnnotatedRecording(file)
    raise RecordingError(f"{file} is not a folder, SigMF, .npz or HDF5")
