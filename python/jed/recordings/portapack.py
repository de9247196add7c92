"""The .TXT file of `key=value` lines that a PortaPack writes beside each .C16 or .C8 capture."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

from ..anchor import Anchor
from ..errors import SettingError, check_sample_rate
from ..units import si_number
from .names import find_beside

EXTENSIONS = (".c16", ".c8")
LARGEST_TEXT = 1 << 16


def read_sidecar(capture: Path) -> Anchor:
    if capture.suffix.lower() not in EXTENSIONS or not (
        path := find_beside(capture, capture.stem + ".TXT")
    ):
        return Anchor()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(LARGEST_TEXT)
    rate, frequency = (_number(path, text, key) for key in ("sample_rate", "center_frequency"))
    return Anchor(frequency=frequency, sample_rate=rate)


def _number(path: Path, text: str, key: str) -> float | None:
    """The samples are sound without it, so a bad one is only left out."""
    match = re.search(rf"^[^\S\n]*{key}[^\S\n]*=(.*)", text, re.MULTILINE | re.IGNORECASE)
    try:
        if match is None:
            raise SettingError("there is no such line")
        check_sample_rate("it", value := si_number(match[1].strip()))
    except SettingError as error:
        warnings.warn(f"{path} gives no {key}: {error}", stacklevel=2)
        return None
    return value
