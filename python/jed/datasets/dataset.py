"""A data set: the labelled examples of one file, or of every file under a folder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from ..dsp.samples import sanitised
from ..errors import RecordingError
from ..metadata import UNKNOWN
from ..recordings import SIGMF_ARCHIVES, SIGMF_PAIR, is_recording, open_recording
from .annotated import AnnotatedRecording
from .arrays import open_hdf5, open_npz
from .bursts import find_bursts
from .part import Example, Part, digest

HDF5 = (".h5", ".hdf5")
MOST_LABELS = 1000
LONGEST_READ = 1 << 20  # samples
SHORT, CENTRED, PROBED = 4096, 0.03, 500  # samples, cycles a sample and rows


class Dataset:
    """Examples are numbered through all `parts`. Example n has the label `names[labels[n]]`.

    Labels that differ only in case are one, and are spelt as in `known` if they are there.
    """

    def __init__(self, parts: list[Part], known: Iterable[str], renamed: Mapping[str, str]) -> None:
        self.parts = parts
        spellings = {name.lower(): name for name in (UNKNOWN, *known)}
        new = {old.lower(): name for old, name in renamed.items()}
        own = {name.lower(): name for part in parts for name in part.names}
        for old in renamed:
            if old.lower() not in own:
                raise RecordingError(
                    f"the data has no label {old}; it has {', '.join(own.values())}"
                )
        given = [[new.get(name.lower(), name) for name in part.names] for part in parts]
        found = [[spellings.setdefault(name.lower(), name) for name in each] for each in given]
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

    def read(self, number: int, first: int = 0, count: int = LONGEST_READ) -> Example:
        part, within = self._find(number)
        return part.read(within, first, count)

    def is_short_and_centred(self) -> bool:
        """Whether it is rows like RadioML's, of which a tuner would lose many and centre none."""
        if any(part.is_one_recording or part.length(0) > SHORT for part in self.parts):
            return False
        numbers = np.random.default_rng(0).integers(len(self), size=PROBED).tolist()
        rows = (sanitised(self.read(number).iq).astype(complex) for number in numbers)
        # The turn from one sample to the next is small for noise, so that has little say.
        turns = np.array([np.vdot(row[:-1], row[1:]) / (np.vdot(row, row) or 1) for row in rows])
        weights = np.abs(turns) ** 2
        return bool(
            weights[np.abs(np.angle(turns)) < 2 * np.pi * CENTRED].sum() > weights.sum() / 2
        )

    def _find(self, number: int) -> tuple[Part, int]:
        at = int(np.searchsorted(self.firsts, number, "right")) - 1
        return self.parts[at], int(number - self.firsts[at])


def open_dataset(
    path: str | PathLike[str], known: Iterable[str] = (), renamed: Mapping[str, str] | None = None
) -> Dataset:
    """Open annotated SigMF, .npz or RadioML HDF5: one file, or all that are under a folder.

    Where a folder's files have no labels, the bursts in its recordings get the folder's name.
    """
    where = Path(path)
    if not where.exists():
        raise RecordingError(f"{where} does not exist")
    files = _files_under(where) if where.is_dir() else [where]
    parts = [part for file in files if (part := _labelled(file)) and len(part.labels)]
    # An unlabelled recording beside labelled ones could be of anything.
    labelled = {part.path.parent for part in parts}
    for file in files if where.is_dir() else ():
        folders = file.relative_to(where).parts[:-1]
        is_loose = not folders and any(each.parent != where for each in files)
        if is_recording(file) and not is_loose and labelled.isdisjoint(file.parents):
            recording = open_recording(file)
            bursts = find_bursts(recording, (folders or [where.resolve().name])[0].strip())
            parts += [AnnotatedRecording(file, recording, bursts)] if bursts else []
    if not parts:
        raise RecordingError(
            f"{where} has no labelled examples; give a folder with a subfolder of recordings for "
            "each label, or SigMF annotations with core:label, .npz or HDF5"
        )
    return Dataset(parts, known, renamed or {})


def _files_under(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and (is_recording(file) or file.name.lower().endswith((".npz", *HDF5)))
        and not any(name.startswith(".") for name in file.relative_to(folder).parts)
        and not file.name.lower().endswith((".checkpoint.npz", SIGMF_PAIR[1]))
        and file.parent.suffix != ".pool"
    ]


def _labelled(file: Path) -> Part | None:
    name = file.name.lower()
    if name.endswith(".npz"):
        return open_npz(file)
    if name.endswith(HDF5):
        return open_hdf5(file)
    if name.endswith(SIGMF_PAIR + SIGMF_ARCHIVES):
        recording = open_recording(file)
        return AnnotatedRecording(file, recording, recording.annotations())
    return None
