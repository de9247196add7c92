"""Test signals from the C++ synthesiser."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _synthesiser
from ..errors import SettingError, check_count

Values = float | str | Collection[float] | Collection[str]

_NAMES = {each.name: each.names for each in _synthesiser.settings() if each.names}


class Scenario(_synthesiser.Scenario):
    """The population that bursts are drawn from: a preset, with any changes.

    A setting is a number (fixed), a tuple ``(low, high)`` (uniform, drawn for each burst), a set
    (one of its members for each burst), or the same as text: ``"5"``, ``"0:10"``, ``"2,4,8"``.
    Some settings take names, as in ``pulse="rrc,gaussian"``. None keeps the preset's value.

    >>> Scenario("nuisance", modulations=["BPSK", "QPSK"], snr_db=(5, 20)).ranges["snr_db"]
    [(5.0, 20.0)]
    """

    def __init__(self, preset: str = "nuisance", **settings: Any) -> None:
        try:
            super().__init__(str(preset).lower())
            for name, values in settings.items():
                if values is None:
                    continue
                if name == "modulations":
                    self.set_labels(spell_labels(values))
                elif name in _NAMES:
                    self.set(name, _positions(name, values))
                else:
                    self.set(name, _intervals(name, values))
        except ValueError as error:
            raise SettingError(str(error)) from None

    def as_text(self) -> dict[str, str]:
        """Each setting but the modulations, in the form that the constructor reads."""
        return {
            name: ",".join(_interval_text(name, low, high) for low, high in each)
            for name, each in self.ranges.items()
        }


@dataclass(frozen=True)
class Bursts:
    """Bursts as the rows of `iq`. `truth` has arrays of `label`, `bandwidth` and each setting."""

    iq: NDArray[np.complex64]
    truth: dict[str, NDArray[Any]]


def generate(
    scenario: Scenario | str, count: int, length: int, *, seed: int = 0, first: int = 0
) -> Bursts:
    """Make bursts number `first` to `first + count - 1` of a seed, each `length` samples long.

    They are the bursts that `signal_source` gives for that seed. The GIL is released meanwhile.
    """
    check_count("count", count, 1)
    check_count("length", length, 1)
    check_count("seed", seed, 0, 2**64 - 1)
    check_count("first", first, 0)
    population = Scenario(scenario) if isinstance(scenario, str) else scenario
    iq = np.empty((int(count), int(length)), np.complex64)
    truth = _synthesiser.fill(population, int(seed), int(first), iq)
    columns = {name: np.array(column) for name, column in truth.items()}
    named = {name: np.array(names)[columns[name].astype(int)] for name, names in _NAMES.items()}
    return Bursts(iq, columns | named)


def spell_labels(names: str | Iterable[str]) -> list[str]:
    """Split text into labels, and give those that the synthesiser knows their usual case."""
    spellings = {label.lower(): label for label in _synthesiser.modulations()}
    words = names.replace(",", " ").split() if isinstance(names, str) else names
    return [spellings.get(str(word).lower(), str(word)) for word in words]


def _interval_text(name: str, low: float, high: float) -> str:
    if name in _NAMES:
        return _NAMES[name][int(low)]
    return f"{low:g}" if low == high else f"{low:g}:{high:g}"


def _positions(name: str, values: Values) -> list[tuple[float, float]]:
    text = ",".join(sorted(map(str, values))) if isinstance(values, set | list | tuple) else values
    words = [word.strip().replace("-", "_") for word in str(text).lower().split(",")]
    for word in set(words) - set(_NAMES[name]):
        raise SettingError(f"there is no {name} '{word}'; choose from {', '.join(_NAMES[name])}")
    return [(at, at) for at in map(_NAMES[name].index, words)]


def _intervals(name: str, values: Values) -> list[tuple[float, float]]:
    if isinstance(values, list) and len(values) == 2:
        low, high = values
        raise SettingError(
            f"{name}={values} is ambiguous: write '{low}:{high}' for a range "
            f"or '{low},{high}' for a choice"
        )
    choices: list[Any]
    try:
        if isinstance(values, str):
            choices = [choice.split(":") for choice in values.split(",")]
        elif isinstance(values, tuple) and len(values) == 2:
            choices = [values]
        elif isinstance(values, Collection):
            choices = [[value] for value in sorted(values)]
        else:
            choices = [[values]]
        ends = [choice * 2 if len(choice) == 1 else choice for choice in choices]
        return [(float(low), float(high)) for low, high in ends]
    except (TypeError, ValueError):
        raise SettingError(
            f"{name} must be a number, a range such as 0:10 or a choice such as 2,4,8, "
            f"not {values!r}"
        ) from None
