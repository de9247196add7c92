"""Measure models on identical fresh examples, or on your own data, and write a report."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import NotStreamingError, SettingError
from ..files import atomic_write, refuse_existing
from .options import add_data_options, add_signal_options, signal_settings, whole_number

if TYPE_CHECKING:
    from ..evaluation.trial import Classifier


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="general, nuisance, paper, or an .onnx file")
    add_data_options(parser)
    add(
        "--examples",
        type=whole_number,
        metavar="N",
        help="default 10000, or 1000 if they must be tuned; with --data, the most",
    )
    add("--output", default="evaluation", metavar="STEM", help="writes STEM.json and STEM.html")
    add("--force", action="store_true", help="replace an earlier report")
    add("--json", action="store_true", help="print the JSON in place of the table")
    add = parser.add_argument_group(
        "fixed-window models, which have no gr-jed metadata"
    ).add_argument
    add("--labels", metavar="A,B,...", help="in the order of the model's outputs")
    add("--window", type=int, metavar="N", help="samples a window")
    add("--layout", default="NCT", help="batch N, I and Q C, time T: NCT (default), NTC, N1CT, ...")
    add_signal_options(parser, scenario=None)


def run(options: Namespace) -> None:
    from ..evaluation import evaluate, recorded, recorded_report, report
    from ..synthesis.scenario import Scenario

    models = [_load(name, options) for name in options.models]
    names = [model.name for model in models]
    for model, given, name in zip(models, options.models, names, strict=True):
        if names.count(name) > 1:
            model.name = given
    is_general = models[0].metadata.self_tuning and not options.data
    usual_scenario, usual_examples = ("general", 1000) if is_general else ("nuisance", 10_000)
    scenario = Scenario(options.scenario or usual_scenario, **signal_settings(options))
    examples = usual_examples if options.examples is None else options.examples
    if options.data and any(signal_settings(options).values()):
        raise SettingError(
            "--data takes the place of generated signals, so leave out their options"
        )
    if options.map and not options.data:
        raise SettingError("--map goes with --data")
    style = recorded_report if options.data else report
    stem = options.output.removesuffix(".html").removesuffix(".json")
    data, page = Path(f"{stem}.json"), Path(f"{stem}.html")
    if not options.force:
        refuse_existing(data, page)

    # Opened first, so that a folder that cannot be written fails before the work is done.
    with atomic_write(page, replace=options.force) as page_file:
        if options.data:
            results = recorded.evaluate_on(
                models, options.data, examples, options.seed, dict(options.map)
            )
        else:
            say = partial(print, file=sys.stderr)
            results = evaluate(models, scenario, examples, options.seed, say)
        with atomic_write(data, replace=options.force) as file:
            file.write(json.dumps(results, indent=1).encode())
        page_file.write(style.html_report(results))
    if options.json:
        print(json.dumps(results))
        return
    rows = style.headlines(results)
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for row in rows:
        print("".join(map(str.ljust, row, widths)).rstrip())
    print(f"Wrote {data} and {page}")


def _load(name: str, options: Namespace) -> Classifier:
    from ..evaluation import WindowModel
    from ..model import load_model

    try:
        return load_model(name)
    except NotStreamingError as error:
        if options.labels is None or options.window is None:
            raise SettingError(
                f"{error}; for a fixed-window one, give --labels and --window"
            ) from None
        return WindowModel(name, options.labels, options.window, options.layout)
