"""Stop rules: when has an observation seen just enough?

Lengths count the model's input samples and round up to whole frames. A rule sees one probability
vector a frame, so with a stride of 1 these are the definitions of the JED paper's section 6.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import SettingError, check_count, check_range
from .metadata import Metadata
from .stop_fit import COST_SAMPLES, HIGHEST_COST, LOWEST_COST, StopFit, look_cost, stop_features

__all__ = [
    "DeltaThreshold",
    "Fixed",
    "OptimalStop",
    "Rule",
    "Subset",
    "SubsetAboveThreshold",
    "Threshold",
]

LONGEST = 1 << 22  # samples in one observation
OPENING_RISK, LONGEST_OPENING = 0.01, 1000  # the second in samples

Probabilities = NDArray[np.floating]
Watch = Callable[[Probabilities], NDArray[np.bool_]]


def whole_frames(samples: float, stride: int) -> int:
    return int(-(-samples // stride))


@dataclass(frozen=True)
class Rule:
    """The base of every rule. A rule holds settings only, so one may serve many streams."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in ("samples", "duration", "max_samples"):
                check_count(name, value, 1, LONGEST)
            elif name in ("level", "delta"):
                check_range(name, value, 0, 1)

    def limit(self, model: Metadata) -> int:
        """The number of frames at which an observation is cut off."""
        return whole_frames(self.max_samples, model.stride)  # type: ignore[attr-defined]

    def earliest(self, model: Metadata) -> int:
        """The number of frames before which no output matters to it."""
        return 1

    def watch(self, model: Metadata) -> Watch:
        """Start an observation.

        The result is called with each new run of probabilities, [frames, labels], and says for
        each frame whether to stop there. [frames, examples, labels] watches many at once.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Fixed(Rule):
    """Stop after `samples`."""

    samples: int = 1024

    def limit(self, model: Metadata) -> int:
        return whole_frames(self.samples, model.stride)

    def earliest(self, model: Metadata) -> int:
        return self.limit(model)

    def watch(self, model: Metadata) -> Watch:
        seen, needed = 0, self.limit(model)

        def stops(probabilities: Probabilities) -> NDArray[np.bool_]:
            nonlocal seen
            reached = np.zeros(probabilities.shape[:-1], bool)
            reached[max(needed - seen - 1, 0) :] = True
            seen += len(probabilities)
            return reached

        return stops


@dataclass(frozen=True)
class Threshold(Rule):
    """Stop when the top probability reaches `level`."""

    level: float = 0.9
    max_samples: int = 2048

    def watch(self, model: Metadata) -> Watch:
        return lambda probabilities: probabilities.max(-1) >= self.level


@dataclass(frozen=True)
class Subset(Rule):
    """Stop when one class has been on top for `duration` samples in a row."""

    duration: int = 500
    max_samples: int = 2048

    def watch(self, model: Metadata) -> Watch:
        return _Series(whole_frames(self.duration, model.stride))


@dataclass(frozen=True)
class SubsetAboveThreshold(Rule):
    """Stop when one class has been on top, at `level` or more, for `duration` samples in a row."""

    level: float = 0.7
    duration: int = 500
    max_samples: int = 2048

    def watch(self, model: Metadata) -> Watch:
        return _Series(whole_frames(self.duration, model.stride), level=self.level)


@dataclass(frozen=True)
class DeltaThreshold(Rule):
    """Stop when the top class's probability has been steady for `duration` samples in a row.

    Steady is within `delta` both of the series' first value and of the value before. A sample
    that breaks a series, or that has another class on top, is the first of the next.
    """

    delta: float = 0.2
    duration: int = 500
    max_samples: int = 2048

    def watch(self, model: Metadata) -> Watch:
        return _Series(whole_frames(self.duration, model.stride), delta=self.delta)


@dataclass(frozen=True)
class OptimalStop(Rule):
    """Stop when waiting is not worth its cost, by the fit stored in the model.

    `cost` is the error probability that 1000 more samples are worth. A hopeless signal stops
    early too, since waiting would not save it. No observation outlasts the lengths fitted.

    A burst's opening can mislead, as a BPSK preamble to QPSK does, which a fit on generated signals
    cannot know. So it first spends as many samples as an error of OPENING_RISK is worth, up to
    LONGEST_OPENING.
    """

    cost: float = 0.02
    max_samples: int = LONGEST

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("cost", self.cost, LOWEST_COST, HIGHEST_COST)

    def limit(self, model: Metadata) -> int:
        return min(super().limit(model), self._fit(model).frames)

    def earliest(self, model: Metadata) -> int:
        opening = min(OPENING_RISK / self.cost * COST_SAMPLES, LONGEST_OPENING)
        return whole_frames(opening, model.stride)

    def watch(self, model: Metadata) -> Watch:
        fit, seen = self._fit(model), 0
        forms = fit.saving_forms(self.cost)
        too_soon = self.earliest(model) - 1

        def stops(probabilities: Probabilities) -> NDArray[np.bool_]:
            nonlocal seen
            checkpoints, rows = fit.checkpoints(seen, len(probabilities))
            ahead, barred = forms[rows], max(0, too_soon - seen)
            seen += len(probabilities)
            features = stop_features(probabilities[checkpoints][: len(ahead)], fit.ranked)
            result = np.zeros(probabilities.shape[:-1], bool)
            saving = np.einsum("t...i,tij,t...j->t...", features, ahead, features)
            result[checkpoints][: len(ahead)] = saving <= 0
            if fit.doubles:
                # Whatever the fit says, waiting cannot save more than all of the doubt.
                result |= 1 - probabilities.max(-1) < look_cost(self.cost, seen * model.stride)
            result[:barred] = False
            return result

        return stops

    @staticmethod
    def _fit(model: Metadata) -> StopFit:
        if model.stop is None:
            raise SettingError("this model has no fitted stop rule; choose another rule")
        return model.stop


class _Series:
    """Counts the frames in a row for which one class stays on top, high and steady."""

    def __init__(self, needed: int, level: float = 0.0, delta: float = 1.0) -> None:
        self._settings = needed, level, delta
        self._last: tuple[Any, ...] = (-1, 0.0, 0.0, 0)

    def __call__(self, probabilities: Probabilities) -> NDArray[np.bool_]:
        needed, level, delta = self._settings
        leader, previous, first, length = self._last
        tops: Iterable[Any] = probabilities.argmax(-1)
        values: Iterable[Any] = probabilities.max(-1).astype(float)
        if probabilities.ndim == 2:
            # The arithmetic below serves arrays and scalars alike, and Python's own are faster.
            tops, values = np.asarray(tops).tolist(), np.asarray(values).tolist()
        stops = []
        for top, value in zip(tops, values, strict=True):
            holds = (
                (top == leader) & (abs(value - first) <= delta) & (abs(value - previous) <= delta)
            )
            first = first * holds + value * (1 - holds)
            length = (length * holds + 1) * (value >= level)
            leader, previous = top, value
            stops.append(length >= needed)
        self._last = leader, previous, first, length
        return np.array(stops)


BY_NAME: dict[str, type[Rule]] = {
    "optimal": OptimalStop,
    "fixed": Fixed,
    "threshold": Threshold,
    "subset": Subset,
    "subset-above-threshold": SubsetAboveThreshold,
    "delta-threshold": DeltaThreshold,
}


def default_rule(model: Metadata) -> Rule:
    if model.rule:
        return parse_rule(model.rule)
    return OptimalStop() if model.stop else DeltaThreshold()


def as_rule(rule: Rule | str | None, model: Metadata) -> Rule:
    """A rule from itself or its text, or else the model's own."""
    if isinstance(rule, str):
        return parse_rule(rule)
    if not isinstance(rule, Rule | None):
        raise SettingError(f"rule must be one of jed.rules or its text, not {rule!r}")
    return rule or default_rule(model)


def parse_rule(text: str) -> Rule:
    """Read a rule's name and its settings, in order or by name.

    >>> parse_rule("delta-threshold:0.1,duration=800")
    DeltaThreshold(delta=0.1, duration=800, max_samples=2048)
    """
    name, _, settings = text.strip().lower().replace(" ", "").partition(":")
    kind = BY_NAME.get(name.replace("_", "-"))
    if kind is None:
        raise SettingError(f"there is no rule '{name}'; choose from {', '.join(BY_NAME)}")
    names = [field.name for field in fields(kind)]
    try:
        values: dict[str, Any] = {}
        for position, setting in enumerate(filter(None, settings.split(","))):
            key, _, number = setting.rpartition("=")
            value = float(number)
            values[key.replace("-", "_") or names[position]] = (
                int(value) if value.is_integer() else value
            )
        return kind(**values)
    except SettingError:
        raise
    except (ValueError, TypeError, IndexError):
        raise SettingError(f"write the rule as {name}:{','.join(names)}, not {text}") from None


def format_rule(rule: Rule) -> str:
    """The text that `parse_rule` reads back."""
    name = next(name for name, kind in BY_NAME.items() if kind is type(rule))
    return f"{name}:{','.join(map(str, astuple(rule)))}".removesuffix(f",{LONGEST}")
