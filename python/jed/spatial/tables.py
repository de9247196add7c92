"""Columns of numbers, from arrays and from CSV files as people and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import JedError, RowError, SettingError
from .images import Points

LARGEST_FILE, LARGEST_VALUE = 1 << 30, 1e12
HEADER_LINES = 100
SEPARATORS = ",;\t| "
SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")
_HEADING = re.compile(r"(.*?)\s*(?:[(\[]\s*(\w+)\s*[)\]])?")
_UNITS = {"m": "m metres meters", "s": "s sec seconds", "rad": "rad radians"}
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"


def as_rows(values: ArrayLike, columns: int) -> Points:
    try:
        rows = np.asarray(values, float)
    except (ValueError, TypeError):
        raise SettingError(f"give rows of {columns} numbers") from None
    if rows.size and rows.shape[1:] != (columns,):
        raise SettingError(f"give rows of {columns} numbers, not an array of shape {rows.shape}")
    rows = rows.reshape(-1, columns)
    if (wrong := ~(np.abs(rows) < LARGEST_VALUE)).any():
        problem = f"{rows[wrong][0]:g} is not a finite number under {LARGEST_VALUE:g}"
        raise RowError(wrong.any(1).argmax(), problem)
    return rows


@contextmanager
def read_columns(path: Path, units: Mapping[str, str]) -> Iterator[Points]:
    """Give the columns that `units` names. A RowError within the block gets the file's row."""
    if path.stat().st_size > LARGEST_FILE:
        raise JedError(f"{path} is over the limit of {LARGEST_FILE >> 30} GB")
    lines, values = array("q"), array("d")
    try:
        try:
            _read(path, units, float, lines, values)
        except ValueError as error:
            if isinstance(error, JedError):
                raise
            lines, values = array("q"), array("d")
            _read(path, units, _number_reader(path, units), lines, values)
        if not lines:
            raise JedError(f"{path} has a header, but no rows")
        yield as_rows(np.reshape(values, (-1, len(units))), len(units))
    except RowError as error:
        raise JedError(f"{path}, row {lines[error.row]}: {error.problem}") from None
    except csv.Error as error:
        raise JedError(f"{path} is not CSV: {error}") from None


def _read(
    path: Path,
    units: Mapping[str, str],
    number: Callable[[str], float],
    lines: array,
    values: array,
) -> None:
    for line, cells in _rows(path, units):
        lines.append(line)
        try:
            values.extend(map(number, cells))
        except SettingError as error:
            name = list(units)[len(values) % len(units)]
            raise RowError(len(lines) - 1, f"{name} {error}") from None


def _rows(path: Path, units: Mapping[str, str]) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        before, separator, header, places = _find_header(path, file, units)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        for cells in reader:
            line = before + reader.line_num
            if (
                not "".join(cells).strip("\x1a \t\xa0")
                or cells[0].startswith("#")
                or cells == header
            ):
                continue
            if cells[0].strip(" :").lower() in SUMMARIES:
                continue
            if len(cells) <= max(places) or "".join(cells[len(header) :]).strip():
                raise JedError(f"{path}, row {line}: it has {len(cells)} cells, not {len(header)}")
            yield line, [cells[at] for at in places]


def _find_header(
    path: Path, file: Iterator[str], units: Mapping[str, str]
) -> tuple[int, str, list[str], list[int]]:
    """Its line number, its separator, its cells, and where each wanted column is."""
    nearest: set[str] = set()
    for number, line in enumerate(islice(file, HEADER_LINES), 1):
        if "\0" in line:
            raise JedError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
        line = line.lstrip("# ")
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            headings = [
                _HEADING.fullmatch(" ".join(each.lower().lstrip("#").split())) for each in cells
            ]
            names = [re.sub(r"[ -]", "_", each[1]) if each else "" for each in headings]
            # Words in a title are not a header.
            if separator == " " and set(names) - {"", *units}:
                continue
            nearest = max(nearest, units.keys() & names, key=len)
            if len(nearest) < len(units):
                continue
            for name, heading in zip(names, headings, strict=True):
                if name in units and names.count(name) > 1:
                    raise JedError(f"{path}, row {number}: there are two columns named {name}")
                if (
                    name in units
                    and heading
                    and heading[2] not in (None, *_UNITS[units[name]].split())
                ):
                    raise JedError(
                        f"{path}, row {number}: {name} must be in {units[name]}, not {heading[2]}"
                    )
            return number, separator, cells, [names.index(name) for name in units]
    missing = ", ".join(name for name in units if name not in nearest)
    raise JedError(f"{path} has no column named {missing}; its header row needs {','.join(units)}")


def _plain(cell: str) -> str:
    return re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d))", "", cell.strip()).replace("−", "-")  # noqa: RUF001


def _number_reader(path: Path, units: Mapping[str, str]) -> Callable[[str], float]:
    """Whether 1,234 is near one or over a thousand depends on the file's other numbers."""
    decimals = set()
    for _, cells in _rows(path, units):
        for cell in map(_plain, cells):
            found = re.fullmatch(r"[-+\d.,]*([.,])\d*(?:[eE][-+]?\d+)?", cell)
            if found and not re.fullmatch(_GROUPED % re.escape(found[1]), cell):
                decimals.add(found[1])
    decimal = next(iter(decimals)) if len(decimals) == 1 else "."
    grouping = "," if decimal == "." else "."

    def number(cell: str) -> float:
        text = _plain(cell)
        if grouping in text and re.fullmatch(r"[-+\d.,]+", text):
            if len(decimals) != 1 or not re.fullmatch(
                _GROUPED % re.escape(grouping), text.partition(decimal)[0]
            ):
                raise SettingError(
                    f"is {cell!r}, whose decimal mark is unclear; write numbers as 1234.5"
                )
            text = text.replace(grouping, "")
        try:
            return float(text.replace(decimal, "."))
        except ValueError:
            raise SettingError(f"is {cell[:40]!r}, not a number" if text else "is empty") from None

    return number
