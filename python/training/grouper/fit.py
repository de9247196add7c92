"""From a recipe to the grouper's file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import optimize, special
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ...blas import one_blas_thread
from ...classification.naming import Naming
from ...classification.observation import Classifier
from ...classification.schedule import OUTCOMES
from ...detection.cues import ENVELOPE_CUES
from ...detection.grouping import MOST_RIVALS, Grouper
from ...errors import SettingError, check_count, check_range
from ...files import atomic_write, refuse_existing
from ...model import load_model
from ...rules import default_rule
from ...synthesis.scenes import Scene
from ..recipe import recipe_keys
from .examples import SCENE_KINDS, Example, box_examples, draw_scene, outcome_examples

BATCH = 512
CUE_NOISE = 0.05  # in standard deviations, since real captures are not quite like generated ones
OUTCOME_SPREAD = 3.0  # of the prior on what an outcome adds, in log odds


@dataclass(frozen=True)
class GrouperRecipe:
    """The keys of a recipe file whose `task` is `grouper`; docs/training.md explains each."""

    task: str
    scenes: dict[str, int]
    rounds: int = 2
    hidden: tuple[int, ...] = (48, 24)
    steps: int = 6000
    learning_rate: float = 0.01
    weight_decay: float = 0.05
    threshold: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.scenes or not set(self.scenes) <= set(SCENE_KINDS):
            raise SettingError(f"scenes must be counts of {', '.join(SCENE_KINDS)}")
        for name, count in (*self.scenes.items(), ("rounds", self.rounds), ("steps", self.steps)):
            check_count(name, count, 1, 10**7)
        check_count("seed", self.seed, 0)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)

    def draw(self, round_number: int, share: float, progress: bool) -> Iterator[Scene]:
        kinds = [kind for kind, count in self.scenes.items() for _ in range(int(share * count))]
        for number, kind in enumerate(tqdm(kinds, "scenes", disable=not progress)):
            yield draw_scene(kind, np.random.default_rng([self.seed, round_number, number]))


def load_grouper_recipe(name: str | Path) -> GrouperRecipe:
    with recipe_keys(name) as keys:
        return GrouperRecipe(**keys)


@one_blas_thread
def train_grouper(recipe: GrouperRecipe, output: Path, progress: bool = True) -> Grouper:
    """The first round's examples follow the truth, and each later one's the fit so far."""
    refuse_existing(output)
    examples, grouper = list[Example](), None
    for number in range(recipe.rounds):
        for scene in recipe.draw(number, 1, progress):
            examples += box_examples(scene, grouper)
        fields = {"layers": fit_layers(examples, recipe), "outcomes": {}, "threshold": 0}
        grouper = Grouper(fields)
    assert grouper
    model = load_model()
    classifier = Classifier(model, default_rule(model.metadata), Naming(model.metadata))
    tracks = [
        each
        for scene in recipe.draw(recipe.rounds, 0.5, progress)
        for each in outcome_examples(scene, grouper, classifier)
    ]
    fields |= {"outcomes": fit_outcomes(tracks), "threshold": recipe.threshold}
    with atomic_write(output, replace=False) as file:
        file.write(json.dumps(fields | {"training": asdict(recipe)}).encode() + b"\n")
    return Grouper(fields)


def fit_layers(examples: list[Example], recipe: GrouperRecipe) -> list[dict[str, Any]]:
    torch.manual_seed(recipe.seed)
    # An example with fewer rivals repeats them, which leaves the least of its log odds as it is.
    rows, is_part, is_own = (
        torch.tensor(np.array(column), dtype=torch.float32)
        for column in zip(*map(_padded, examples), strict=True)
    )
    mean, spread = rows.mean((0, 1)), rows.std((0, 1)) + 0.05
    sizes = [rows.shape[2], *recipe.hidden]
    linear = [*map(nn.Linear, sizes, [*recipe.hidden, 2])]
    network = nn.Sequential(*[part for each in linear for part in (each, nn.Tanh())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, recipe.steps)
    for _ in range(recipe.steps):
        chosen = torch.randint(len(rows), (BATCH,))
        batch = rows[chosen]
        # It must also judge without the dearer cues, to know when they are needed.
        batch[:, :, -ENVELOPE_CUES:] *= torch.rand(BATCH, 1, 1) > 0.3
        noise = CUE_NOISE * torch.randn(BATCH, 1, rows.shape[2])
        own, part = network((batch - mean) / spread + noise).unbind(2)
        loss = _loss(own.amin(1), is_own[chosen]) + _loss(part, is_part[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        linear[0].weight.div_(spread)
        linear[0].bias.sub_(linear[0].weight @ mean)
    return [{"weight": _rounded(each.weight.T), "bias": _rounded(each.bias)} for each in linear]


def fit_outcomes(tracks: list[tuple[str, int, float, bool]]) -> dict[str, list[float]]:
    """What each outcome adds to the log odds, at its likeliest."""

    def addition(answer: str, kind: int) -> float:
        own = [each[2:] for each in tracks if each[:2] == (answer, kind)]
        log_odds, is_real = np.reshape(own, (-1, 2)).T

        def slope(added: float) -> float:
            return np.sum(is_real - special.expit(log_odds + added)) - added / OUTCOME_SPREAD**2

        return round(optimize.brentq(slope, -1000, 1000), 2)

    return {answer: [addition(answer, kind) for kind in range(4)] for answer in OUTCOMES}


def _padded(example: Example) -> tuple[np.ndarray, np.ndarray, float]:
    is_part = np.full(MOST_RIVALS, np.nan)
    is_part[: len(example.is_part)] = example.is_part
    return example.rows[np.arange(MOST_RIVALS) % len(example.rows)], is_part, example.is_own


def _loss(log_odds: Tensor, truth: Tensor) -> Tensor:
    is_known = ~truth.isnan()
    losses = functional.binary_cross_entropy_with_logits(
        log_odds[is_known], truth[is_known], reduction="sum"
    )
    return losses / BATCH


def _rounded(table: Tensor) -> list[Any]:
    return table.detach().double().numpy().round(4).tolist()
