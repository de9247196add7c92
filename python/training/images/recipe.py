"""Recipes for networks of images, and the tasks that they can name."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from ...errors import SettingError, check_count, check_range
from ...tiling import Pair
from ..recipe import recipe_keys
from .network import EncoderDecoder, Layer
from .windows import PixelLoss, Windows

TASKS = {"detector": "DetectorTask", "tracker": "TrackerTask", "relays": "RelayTask"}
"""Each is a class in the module of that name, made from a recipe's [data] table."""


class Task(Protocol):
    inputs: int
    outputs: int
    pixel_loss: PixelLoss
    window: Pair
    """The size of the output in training."""
    settings: dict[str, Any]
    """What a user of the model must know of how its images were drawn."""

    def batches(self, seed: tuple[int, ...], step: int, size: int, margin: Pair) -> list[Windows]:
        """A step's examples, which depend on nothing but the arguments."""


@dataclass(frozen=True)
class ImageRecipe:
    """The keys of a recipe file that has a `task`; docs/training.md explains each."""

    task: str
    network: dict[str, Any]
    steps: int
    batch: int
    data: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    learning_rate: float = 0.003
    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise SettingError(f"task must be one of {', '.join(TASKS)}, not {self.task!r}")
        check_count("steps", self.steps, 1, 10**9)
        check_count("batch", self.batch, 1, 4096)
        check_count("seed", self.seed, 0)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)
        check_range("weight_decay", self.weight_decay, 0, 1)
        self.build_network(self.build_task())

    def training_keys(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "settings"}

    def build_task(self) -> Task:
        return getattr(import_module(f".{self.task}", __package__), TASKS[self.task])(**self.data)

    def build_network(self, task: Task) -> EncoderDecoder:
        encoder = [Layer(**each) for each in self.network.get("encoder", [])]
        return EncoderDecoder(task.inputs, task.outputs, **{**self.network, "encoder": encoder})


def load_image_recipe(name: str | Path) -> ImageRecipe:
    with recipe_keys(name) as keys:
        return ImageRecipe(**keys)
