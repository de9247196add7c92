"""Data sets that are arrays with one example a row: .npz, and RadioML 2018's HDF5 layout."""

from __future__ import annotations

import re
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from ..errors import RecordingError
from .part import Example, Part, digest

if TYPE_CHECKING:
    from ..synthesis.scenario import Bursts

ROWS_AT_ONCE = 1 << 16
CLASS_FILES = ("classes-fixed.json", "classes-fixed.txt", "classes.json", "classes.txt")
# The order of RadioML 2018.01's columns. The classes.txt that comes with it has another.
RADIOML_2018 = (  # noqa: SIM905
    "OOK 4ASK 8ASK BPSK QPSK 8PSK 16PSK 32PSK 16APSK 32APSK 64APSK 128APSK 16QAM 32QAM 64QAM "
    "128QAM 256QAM AM-SSB-WC AM-SSB-SC AM-DSB-WC AM-DSB-SC FM GMSK OQPSK"
).split()


class Rows(Part):
    """`iq` is anything that can be sliced: complex [N, L], or real [N, L, 2] or [N, 2, L]."""

    is_one_recording = False

    def __init__(
        self, path: Path, iq: Any, labels: Any, snr_db: Any, names: list[str] | None = None
    ) -> None:
        self.path, self._iq = path, iq
        is_complex = iq.dtype.kind == "c" and len(iq.shape) == 2
        is_pairs = iq.dtype.kind in "fi" and len(iq.shape) == 3 and 2 in iq.shape[1:]
        if not (is_complex or is_pairs) or 0 in iq.shape:
            raise RecordingError(
                f"{path} has samples of {iq.dtype} and shape {iq.shape}; "
                "give complex [examples, length] or real [examples, length, 2]"
            )
        self._is_planar = is_pairs and iq.shape[2] != 2
        for name, column in (("labels", labels), ("SNRs", snr_db)):
            if column is not None and column.shape[:1] != iq.shape[:1]:
                raise RecordingError(
                    f"{path} has {iq.shape[0]} examples, but {name} of shape {column.shape}"
                )
        self.snr_db = (
            np.full(len(iq), np.nan) if snr_db is None else np.array(snr_db, float).reshape(len(iq))
        )
        self._read_labels(labels, names)

    def _read_labels(self, column: Any, names: list[str] | None) -> None:
        if len(column.shape) == 2 and column.shape[1] > 1:
            columns = column.shape[1]
            starts = range(0, len(column), ROWS_AT_ONCE)
            column = np.concatenate([column[at : at + ROWS_AT_ONCE].argmax(1) for at in starts])
            is_radioml = columns == len(RADIOML_2018) and set(names or RADIOML_2018) == set(
                RADIOML_2018
            )
            names = RADIOML_2018 if is_radioml else names
            if names and len(names) != columns:
                raise RecordingError(
                    f"{self.path} has {columns} classes, but {len(names)} names beside it"
                )
        else:
            names = None
        values, self.labels = np.unique(np.ravel(column), return_inverse=True)
        texts = [
            each.decode() if isinstance(each, bytes) else str(each) for each in values.tolist()
        ]
        self.names = (
            [names[value] for value in values] if names else [text.strip() for text in texts]
        )
        if not all(self.names):
            raise RecordingError(f"{self.path} has an empty label")

    def length(self, number: int) -> int:
        return int(self._iq.shape[2 if self._is_planar else 1])

    def read(self, number: int, first: int, count: int) -> Example:
        span = slice(first, first + count)
        row = self._iq[number, :, span].T if self._is_planar else self._iq[number, span]
        if row.dtype.kind != "c":
            row = np.ascontiguousarray(row, np.float32).view(np.complex64)[:, 0]
        return Example(np.array(row, np.complex64))

    def fingerprint(self) -> str:
        numbers = np.linspace(0, len(self._iq) - 1, 16, dtype=int).tolist()
        return digest(
            np.array(len(self._iq)), *(self.read(number, 0, 4096).iq for number in numbers)
        )


def open_npz(path: Path) -> Rows:
    try:
        with zipfile.ZipFile(path) as packed, np.load(path, allow_pickle=False) as arrays:
            keys = {key.lower(): key for key in arrays.files}
            if missing := {"iq", "label"} - keys.keys():
                raise RecordingError(
                    f"{path} has no array {min(missing)}; it needs iq, label and perhaps snr"
                )
            # An .npz cannot be mapped, so its samples are unpacked to a file that can.
            with tempfile.TemporaryDirectory() as folder:
                iq = np.load(packed.extract(f"{keys['iq']}.npy", folder), "r")
            return Rows(
                path, iq, arrays[keys["label"]], arrays[keys["snr"]] if "snr" in keys else None
            )
    except RecordingError:
        raise
    except Exception as error:  # a damaged archive or header raises nearly anything
        raise RecordingError(
            f"cannot read {path} as an .npz file of plain arrays: {error}"
        ) from None


def open_hdf5(path: Path) -> Rows:
    import h5py

    try:
        file = h5py.File(path, "r")
        if missing := {"X", "Y"} - file.keys():
            raise RecordingError(f"{path} has no array {min(missing)}; it needs X, Y and perhaps Z")
        return Rows(path, file["X"], file["Y"], file.get("Z"), _class_names(path.parent))
    except RecordingError:
        raise
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise RecordingError(
            f"cannot read {path} as HDF5 with arrays X, Y and Z: {error}"
        ) from None


def _class_names(folder: Path) -> list[str] | None:
    """From a list in quotes, as Python or JSON has it, or else from one name a line."""
    for name in CLASS_FILES:
        if (folder / name).is_file():
            text = (folder / name).read_text(encoding="utf-8-sig")
            return re.findall(r"['\"]([^'\"]+)['\"]", text) or text.replace(",", " ").split()
    return None


def write_npz(file: BinaryIO, shape: tuple[int, int], batches: Iterable[Bursts]) -> None:
    """Write iq, label and snr, holding only one batch of samples at a time."""
    columns: dict[str, list[np.ndarray]] = {"label": [], "snr": []}
    with zipfile.ZipFile(file, "w") as packed:
        with packed.open("iq.npy", "w", force_zip64=True) as member:
            header = {"descr": np.dtype(np.complex64).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            for bursts in batches:
                member.write(bursts.iq.tobytes())
                columns["label"].append(bursts.truth["label"])
                columns["snr"].append(bursts.truth["snr_db"])
        for name, parts in columns.items():
            with packed.open(f"{name}.npy", "w") as member:
                np.save(member, np.concatenate(parts))
