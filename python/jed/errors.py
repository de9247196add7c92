"""The one family of errors that a user can cause and mend."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import SupportsIndex


class JedError(ValueError):
    """A problem whose message names its cause in one line."""


class SettingError(JedError):
    """A setting is impossible."""


class ModelError(JedError):
    """A model is missing, damaged or does not meet the contract."""


class NotStreamingError(ModelError):
    """A file is sound ONNX, but says nothing of being a gr-jed model."""


class RecordingError(JedError):
    """A recording is missing, damaged or of an unknown format."""


class RowError(SettingError):
    """One row of a table is impossible. `row` counts from 0."""

    def __init__(self, row: SupportsIndex, problem: str) -> None:
        self.row, self.problem = row.__index__(), problem
        super().__init__(f"row {self.row}: {problem}")


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or "out of memory"


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Make an OSError in the block name this file, which is the one that the user knows."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(file)) from None


def show_warnings_plainly() -> None:
    """One line each, for a command's user. PYTHONWARNINGS brings NumPy's back for a developer."""
    warnings.formatwarning = lambda message, *_: f"gr_jed: warning: {message}\n"  # type: ignore[assignment]
    warnings.filterwarnings("ignore", category=RuntimeWarning, append=True)


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    """Raise SettingError unless `value` is a number from `lowest` to `highest`."""
    try:
        allowed = lowest <= value <= highest
    except TypeError:
        allowed = False
    if not allowed:
        raise SettingError(f"{name} must be from {lowest:g} to {highest:g}, not {value!r}")


def check_count(name: str, value: int, lowest: int, highest: int = 2**62) -> None:
    """Raise SettingError unless `value` is a whole number from `lowest` to `highest`."""
    check_range(name, value, lowest, highest)
    if value != int(value):
        raise SettingError(f"{name} must be a whole number, not {value!r}")


def check_sample_rate(name: str, value: float) -> None:
    check_range(name, value, 1e-9, 1e15)
