"""Train a model from a recipe, or on your own data. Run it again to resume."""

from __future__ import annotations

import shlex
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ..errors import SettingError, check_count
from .options import add_data_options, whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recipe",
        nargs="?",
        metavar="RECIPE",
        help="general, nuisance, paper, rows, detector, grouper, tracker, relays, or a TOML file",
    )
    add_data_options(parser)
    add(
        "--from",
        dest="parent",
        metavar="MODEL",
        help="with --data, add to this model, such as general",
    )
    add(
        "--tuner",
        action=BooleanOptionalAction,
        help="whether --data is tuned (default: unless it is short, centred rows)",
    )
    add(
        "--steps",
        type=whole_number,
        metavar="N",
        help="default: the recipe's, or by the data's size",
    )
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

    needs_data = not options.recipe or options.parent or options.map or options.tuner is not None
    if needs_data and options.data is None:
        raise SettingError("give a RECIPE, or --data; --from, --map and --tuner go with --data")
    if options.steps is not None:
        check_count("steps", options.steps, 1, 10**9)
    if options.recipe and options.parent:
        raise SettingError("give a RECIPE or --from, not both: a model brings its own network")
    from ..training.recipe import load_recipe, recipe_keys

    name = options.recipe or "general"
    output = options.output or Path(f"{Path(options.data or name).resolve().stem}.onnx")
    machine = {"device": options.device, "threads": options.threads}
    given = {"seed": options.seed, "steps": options.steps}
    changes = {key: value for key, value in given.items() if value is not None}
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
    # A recipe's own network may be in a module beside it.
    sys.path.append(str(Path(name).resolve().parent))

    from ..training import train, train_on

    if options.data is None:
        recipe = load_recipe(name).with_steps(changes.pop("steps", None))
        if train(replace(recipe, **changes), output, **machine):
            print(f"Wrote {output}")
    elif train_on(
        options.data,
        output,
        parent=options.parent,
        recipe=options.recipe and load_recipe(name),
        tuner=options.tuner,
        renamed=dict(options.map),
        **changes,
        **machine,
    ):
        print(f"Wrote {output}. To test it on the recordings that were held out:")
        pairs = [f"--map={old}={new}" for old, new in options.map]
        words = ["gr_jed", "evaluate", str(output), "--data", str(options.data), *pairs]
        print("   ", shlex.join(words))
