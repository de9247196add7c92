"""Trains the residual CNN peer on the `nuisance` recipe's data, for as long as `nuisance` takes.

Usage: peer.py OUTPUT.onnx. It resumes. Then `gr_jed evaluate nuisance OUTPUT.onnx` compares the
two on identical examples, and `speed.py OUTPUT.onnx` times both in one run.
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
from gnuradio.jed.training.recipe import Recipe, load_recipe
from residual_cnn import WINDOW


def with_steps(recipe: Recipe, steps: int) -> Recipe:
    return replace(recipe, stages=[replace(recipe.stages[-1], steps=steps)])


def seconds_a_step(recipe: Recipe) -> float:
    def seconds(steps: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            fit(with_steps(recipe, steps), Path(folder) / "trial.npz", torch.device("cpu"), False)
            return time.perf_counter() - began

    seconds(6)  # loads the libraries
    return (seconds(132) - seconds(12)) / 120


def main(output: Path) -> None:
    torch.set_num_threads(1)
    ours = load_recipe("nuisance")
    stage = replace(ours.stages[-1], batch=32, lengths=[WINDOW])
    network = {"name": "residual_cnn:ResidualCNN"}
    peer = replace(ours, network=network, stages=[stage], validation_examples=10_000)
    plan = output.with_suffix(".steps")
    if not plan.exists():
        seconds = ours.steps * seconds_a_step(ours)
        plan.write_text(str(round(seconds / seconds_a_step(peer))))
        print(f"{seconds / 60:.0f} minutes allow {plan.read_text()} steps")
    train(with_steps(peer, int(plan.read_text())), output, device="cpu")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
