"""Train a model from a recipe. Run it again to resume."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="nuisance, paper, or a TOML file")
    add("--output", type=Path, metavar="ONNX", help="the model to write (default: RECIPE.onnx)")
    add("--seed", type=int, help="in place of the recipe's")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add("--threads", type=int, metavar="N", help="for PyTorch (default: its own choice)")


def run(options: Namespace) -> None:
    from dataclasses import replace

    from ..training.recipe import load_recipe

    recipe = load_recipe(options.recipe)
    if options.seed is not None:
        recipe = replace(recipe, seed=options.seed)
    # A recipe's own network may be in a module beside it.
    sys.path.append(str(Path(options.recipe).resolve().parent))

    from ..training.pipeline import train

    output = options.output or Path(f"{Path(options.recipe).stem}.onnx")
    if train(recipe, output, device=options.device, threads=options.threads):
        print(f"Wrote {output}")
