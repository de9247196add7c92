"""Train a model from a recipe, or on your own data. Run it again to resume."""

from __future__ import annotations

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import SettingError
from .options import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recipe",
        nargs="?",
        metavar="RECIPE",
        help="general, nuisance, paper, detector, grouper, tracker, relays, or a TOML file",
    )
    add("--data", type=Path, metavar="PATH", help="your own: annotated SigMF, .npz or RadioML HDF5")
    add(
        "--from",
        dest="parent",
        metavar="MODEL",
        help="with --data, add to this model, such as general",
    )
    add("--steps", type=whole_number, metavar="N", help="with --data (default: by its size)")
    add(
        "--output",
        type=Path,
        metavar="ONNX",
        help="the model to write (default: named as the data or recipe)",
    )
    add("--seed", type=int, help="in place of the recipe's")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add(
        "--threads",
        type=int,
        metavar="N",
        help="for PyTorch (default: its own choice; 1 with --data)",
    )


def run(options: Namespace) -> None:
    from dataclasses import replace

    if options.data is None and (options.recipe is None or options.parent or options.steps):
        raise SettingError("give a RECIPE, or --data; --from and --steps go with --data")
    if options.recipe and options.parent:
        raise SettingError("give a RECIPE or --from, not both: a model brings its own network")
    from ..training.recipe import load_recipe, recipe_keys

    name = options.recipe or "general"
    output = options.output or Path(f"{Path(options.data or name).resolve().stem}.onnx")
    machine = {"device": options.device, "threads": options.threads}
    changes = {} if options.seed is None else {"seed": options.seed}
    with recipe_keys(name) as keys:
        task = keys.get("task") if options.data is None else None
    if task == "grouper":
        from ..training.grouper import load_grouper_recipe, train_grouper

        output = options.output or output.with_suffix(".json")
        train_grouper(replace(load_grouper_recipe(name), **changes), output)
        print(f"Wrote {output}")
        return
    if task is not None:
        from ..training.images import load_image_recipe, train_on_windows

        if train_on_windows(replace(load_image_recipe(name), **changes), output, **machine):
            print(f"Wrote {output}")
        return
    recipe = replace(load_recipe(name), **changes)
    # A recipe's own network may be in a module beside it.
    sys.path.append(str(Path(name).resolve().parent))

    from ..training import train, train_on

    if options.data is None:
        if train(recipe, output, **machine):
            print(f"Wrote {output}")
    elif train_on(
        options.data, output, parent=options.parent, recipe=recipe, steps=options.steps, **machine
    ):
        print(f"Wrote {output}. To test it on the recordings that were held out:")
        print("   ", shlex.join(["gr_jed", "evaluate", str(output), "--data", str(options.data)]))
