"""The sizes of a study, and the networks that they call for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..recipe import Recipe, Stage


@dataclass(frozen=True)
class Candidate:
    """One network to train: a scenario, a training length and a random architecture."""

    scenario: str
    length: int
    number: int

    @property
    def name(self) -> str:
        return f"{self.scenario}-{self.length}-{self.number}"


@dataclass(frozen=True)
class Preset:
    """`lengths` and `examples` are by scenario; `layers`, `hidden` and `dense` are ranges."""

    name: str
    lengths: dict[str, list[int]]
    examples: dict[str, int]
    architectures: int
    layers: list[int]
    hidden: list[int]
    dense: list[int]
    batch: int
    learning_rate: float
    warm_up_steps: int
    test_examples: int
    seed: int = 0

    def candidates(self) -> list[Candidate]:
        return [
            Candidate(scenario, length, number)
            for scenario, lengths in self.lengths.items()
            for length in lengths
            for number in range(self.architectures)
        ]

    def architecture(self, number: int) -> dict[str, Any]:
        """Every scenario and length gets the same draws, so that they differ in nothing else."""
        random = np.random.default_rng([self.seed, number])
        ranges = {"layers": self.layers, "hidden": self.hidden, "dense": self.dense}
        return {name: int(random.integers(low, high + 1)) for name, (low, high) in ranges.items()}

    def recipe(self, candidate: Candidate) -> Recipe:
        scenario = {"preset": candidate.scenario}
        easy = {"samples_per_symbol": 2} if candidate.scenario == "nuisance" else {}
        steps = self.examples[candidate.scenario] // self.batch
        return Recipe(
            network={"name": "paper", **self.architecture(candidate.number)},
            data={
                "easy": {**scenario, **easy, "snr_db": "8:20"},
                "strong": {**scenario, "snr_db": "5:16"},
                "paper": scenario,
            },
            stages=[
                Stage(self.warm_up_steps, 64, [32], {"easy": 1}),
                Stage(self.warm_up_steps, 64, [64], {"strong": 1}),
                Stage(steps, self.batch, [candidate.length], {"paper": 1}),
            ],
            seed=1000 * self.seed + candidate.number,
            learning_rate=self.learning_rate,
            loss="ramp",
        )


SAMPLE_LENGTHS = [128, 256, 512, 1024]
PASSES = 24  # the paper's 30 epochs over 80% of its examples

PRESETS = {
    "small": Preset(
        name="small",
        lengths={"symbol": [64, 512], "sample": [128, 1024], "nuisance": SAMPLE_LENGTHS},
        examples={"symbol": 64_000, "sample": 64_000, "nuisance": 96_000},
        architectures=2,
        layers=[1, 2],
        hidden=[32, 64],
        dense=[15, 64],
        batch=32,
        learning_rate=0.004,
        warm_up_steps=800,
        test_examples=6000,
    ),
    "full": Preset(
        name="full",
        lengths={
            "symbol": [64, 128, 256, 512],
            "sample": SAMPLE_LENGTHS,
            "nuisance": SAMPLE_LENGTHS,
        },
        examples={
            "symbol": PASSES * 10**6,
            "sample": PASSES * 10**6,
            "nuisance": 2 * PASSES * 10**6,
        },
        architectures=5,
        layers=[1, 4],
        hidden=[15, 512],
        dense=[15, 512],
        batch=256,
        learning_rate=0.001,
        warm_up_steps=5000,
        test_examples=55_000,
    ),
}
