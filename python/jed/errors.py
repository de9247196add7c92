"""The one family of errors that a user can cause and mend."""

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
