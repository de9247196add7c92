"""Trains the residual CNN peer on a shipped recipe's data, for as long as that recipe takes.

Our time includes the receivers' work on every example, which the CNN has no need of.

Usage: peer.py RECIPE OUTPUT.onnx [POOL]. It resumes. POOL is the folder of tuned examples that
training `general` left, so that the two learn from the same ones. Then
`gr_jed evaluate RECIPE OUTPUT.onnx` compares them on identical examples.
"""

from __future__ import annotations

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch
from gnuradio.jed.training.fit import fit
from gnuradio.jed.training.pipeline import train
from gnuradio.jed.training.pool import Pool, Supply
from gnuradio.jed.training.recipe import Recipe, load_recipe
from residual_cnn import WINDOW


def with_steps(recipe: Recipe, steps: int) -> Recipe:
    return replace(recipe, stages=[replace(recipe.stages[-1], steps=steps)])


def seconds_a_step(recipe: Recipe, pool: Path) -> float:
    def seconds(steps: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            began, trial = time.perf_counter(), Path(folder) / "trial.npz"
            fit(with_steps(recipe, steps), trial, torch.device("cpu"), False, pool)
            return time.perf_counter() - began

    seconds(6)  # loads the libraries
    return (seconds(312) - seconds(12)) / 300


def measuring_seconds(recipe: Recipe, pool: Path) -> float:
    """For all the examples of a network that looks, from timing one shard of each stage."""
    total = 0.0
    for number, stage in enumerate(recipe.stages):
        own = Pool(pool, Supply.generated(recipe, stage), recipe.seed, number)
        own.fill([0], with_looks=True, progress=False)
        began = time.perf_counter()
        own.measure(0)
        total += own.shards * (time.perf_counter() - began)
    return total


def main(name: str, output: Path, pool: Path) -> None:
    if output.exists():
        return print(f"{output} is trained already")
    torch.set_num_threads(1)
    ours = load_recipe(name)
    stage = replace(ours.stages[-1], batch=32)
    peer = replace(ours, network={"name": "residual_cnn:ResidualCNN"}, validation_examples=10_000)
    if ours.pool:
        peer = replace(peer, stages=[stage], max_samples=WINDOW, rule=None)
    else:
        peer = replace(peer, stages=[replace(stage, lengths=[WINDOW])])
    plan = output.with_suffix(".steps")
    if not plan.exists():
        seconds = ours.steps * seconds_a_step(ours, pool)
        seconds += measuring_seconds(ours, pool) if ours.pool else 0
        plan.write_text(str(round(seconds / seconds_a_step(peer, pool))))
        print(f"{seconds / 60:.0f} minutes allow {plan.read_text()} steps")
    steps = int(plan.read_text())
    train(with_steps(peer, steps), output, device="cpu", stop_rule=not ours.pool, pool=pool)


if __name__ == "__main__":
    recipe, model, *shared = sys.argv[1:]
    main(recipe, Path(model), Path(*shared) if shared else Path(model).with_suffix(".pool"))
