"""Recipes: TOML files that say which network to train, on what, and for how long."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from itertools import accumulate
from operator import sub
from pathlib import Path
from typing import Any

import tomli

from ..errors import JedError, SettingError, check_count, check_range
from ..rules import parse_rule
from ..synthesis.scenario import Scenario

SHIPPED = Path(__file__).parent / "recipes"
LOSSES = ("every_step", "ramp", "last")
LONGEST, LONGEST_OBSERVATION = 1 << 16, 1 << 18
# The other keys only matter after the last step, so they may change between runs.
TRAINING_KEYS = "network data stages labels seed learning_rate weight_decay loss".split()  # noqa: SIM905


@dataclass(frozen=True)
class Stage:
    """Steps on one mixture of data. Each step takes one of `lengths`, in turn."""

    steps: int
    batch: int
    lengths: list[int]
    data: dict[str, float]
    pool: int = 0
    """In place of the recipe's."""

    def __post_init__(self) -> None:
        check_count("steps", self.steps, 1, 10**9)
        check_count("pool", self.pool, 0, 10**8)
        check_count("batch", self.batch, 1, 1 << 16)
        if not (isinstance(self.lengths, list) and self.lengths):
            raise SettingError("a stage's lengths must be a list such as [128, 256]")
        if not (isinstance(self.data, dict) and self.data):
            raise SettingError("a stage's data must be weights by name, such as {nuisance = 1}")
        for length in self.lengths:
            check_count("a training length", length, 1, LONGEST)
        for name, weight in self.data.items():
            check_range(f"the weight of {name}", weight, 1e-9, 1e9)


@dataclass(frozen=True)
class Recipe:
    """The keys of a recipe file; docs/training.md explains each."""

    network: dict[str, Any]
    data: dict[str, dict[str, Any]]
    stages: list[Stage]
    labels: list[str] = field(default_factory=lambda: Scenario().labels)
    seed: int = 0
    learning_rate: float = 0.003
    weight_decay: float = 0.01
    loss: str = "every_step"
    samples_per_symbol: float = 4
    unknown_level: float = 1.0
    max_samples: int = 2048
    validation: dict[str, float] | None = None
    validation_examples: int = 20000
    pool: int = 0
    captures: float = 0.0
    least_confidence: float = 0.0
    rule: str | None = None
    recordings: str | None = None
    """In place of generated data: the identity of a user's own, and of any model started from."""

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)
        check_range("weight_decay", self.weight_decay, 0, 1)
        check_range("samples_per_symbol", self.samples_per_symbol, 2, 16)
        check_range("captures", self.captures, 0, 1)
        check_range("unknown_level", self.unknown_level, 0, 1)
        check_count("max_samples", self.max_samples, 1, LONGEST_OBSERVATION)
        check_count("validation_examples", self.validation_examples, 100, 10**6)
        check_count("pool", self.pool, 0, 10**8)
        check_range("least_confidence", self.least_confidence, 0, 1)
        if self.rule is not None:
            parse_rule(self.rule)
        if self.loss not in LOSSES:
            raise SettingError(f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        if not self.recordings and Scenario(modulations=self.labels).labels != self.labels:
            raise SettingError(f"spell the labels as {Scenario(modulations=self.labels).labels}")
        if len(set(self.labels)) < max(2, len(self.labels)):
            raise SettingError("labels must be two or more different modulations")
        if not self.stages:
            raise SettingError("a recipe needs at least one [[stages]] table")
        for weights in [stage.data for stage in self.stages] + [self.validation_data]:
            if not self.recordings:
                self.mixture(weights)

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    @property
    def validation_data(self) -> dict[str, float]:
        return self.validation or self.stages[-1].data

    def with_steps(self, steps: int | None) -> Recipe:
        """Its stages keep their shares. It makes no more examples than they can use."""
        if steps is None:
            return self
        ends = [round(end * steps / self.steps) for end in accumulate(s.steps for s in self.stages)]
        stages = [
            replace(stage, steps=count, pool=min(stage.pool or self.pool, count * stage.batch))
            for stage, count in zip(self.stages, map(sub, ends, [0, *ends]), strict=True)
            if count
        ]
        seen = sum(stage.steps * stage.batch for stage in stages)
        fitted = min(self.validation_examples, max(seen // 8, 200))
        return replace(self, stages=stages, validation_examples=fitted)

    def training_keys(self) -> dict[str, Any]:
        keys = asdict(self)
        keys["stages"] = [
            {name: each for name, each in stage.items() if each} for stage in keys["stages"]
        ]
        names = TRAINING_KEYS + [name for name in ("pool", "captures", "recordings") if keys[name]]
        return {name: keys[name] for name in names}

    def mixture(self, weights: dict[str, float]) -> list[tuple[Scenario, float]]:
        """Pair each named scenario with its weight."""
        for name in weights.keys() - self.data.keys():
            raise SettingError(f"there is no [data.{name}] table")
        return [
            (Scenario(**{"modulations": self.labels, **self.data[name]}), weight)
            for name, weight in weights.items()
        ]


@contextmanager
def recipe_keys(name: str | Path) -> Iterator[dict[str, Any]]:
    """Read a shipped recipe by name, or a TOML file by path. Errors in its keys name the file."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise SettingError(f"there is no recipe {name}; give a file or one of {', '.join(shipped)}")
    try:
        yield tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (JedError, tomli.TOMLDecodeError, UnicodeError, TypeError, AttributeError) as error:
        # A table's keys are a class's arguments.
        said = str(error).replace(".__init__()", "")
        said = re.sub("(required positional|keyword) argument", "key", said)
        raise SettingError(f"{path}: {said}") from None


def load_recipe(name: str | Path) -> Recipe:
    """Read a classifier's recipe: a shipped one by name, or a TOML file by path."""
    with recipe_keys(name) as keys:
        if "recordings" in keys:
            raise SettingError("give recordings with --data, not in a recipe")
        if "task" in keys:
            raise SettingError(f"it is for a {keys['task']} model, not a classifier")
        return Recipe(**{**keys, "stages": [Stage(**stage) for stage in keys.get("stages", [])]})
