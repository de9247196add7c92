"""An evaluation as a table of headlines and as one self-contained HTML page."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure

from ..reports.page import element, image, page, png_of, table
from .evaluate import TARGETS
from .plots import Results, evaluation_plots


def headlines(results: Results) -> list[list[str]]:
    """Rows of text: a heading, then one figure a row, with a column for each model."""
    columns = [_headline_column(model) for model in results["models"]]
    return [[name, *(column[name] for column in columns)] for name in columns[0]]


def html_report(results: Results) -> bytes:
    settings = ", ".join(
        f"{name} {text}" for name, text in results["scenario"].items() if text != "0"
    )
    method = (
        f"{results['examples']} examples from seed {results['seed']}, the same for every model: "
        f"{', '.join(results['labels'])}; {settings}. Each is one observation from the start of a "
        "stream, and unknown counts as a miss. Brackets and bands are 95% confidence intervals."
    )
    return report_page(method, headlines(results), evaluation_plots(results))


def report_page(method: str, rows: list[list[str]], plots: Iterable[tuple[str, Figure]]) -> bytes:
    parts = [element("p", method), table(rows[1:], rows[0])]
    for title, figure in plots:
        parts += [element("h2", title), image(png_of(figure), title)]
    return page("gr-jed evaluation", parts)


def _headline_column(model: Results) -> dict[str, str]:
    column = {"": model["name"]}
    by_length = {point["mean_samples"]: point for point in model["by_length"]}
    for length in (1024, 2048):
        point = by_length.get(length)
        column[f"Accuracy at {length} samples"] = (
            with_interval(point["accuracy"], point["interval"], ".1%") if point else "-"
        )
    stop, calibration = model["stop"], model["stop"]["calibration"]
    column["Default rule"] = model["default_rule"]
    column["Its accuracy"] = with_interval(stop["accuracy"], stop["interval"], ".1%")
    column["Its mean samples"] = f"{stop['mean_samples']:.0f}"
    column["Its calibration error"] = with_interval(
        calibration["error"], calibration["interval"], ".3f"
    )
    for target in TARGETS:
        for name in ("optimal", "delta-threshold", "fixed"):
            found = name in model["rules"] and model["rules"][name]["samples_for"][str(target)]
            column[f"Mean samples for {target:.0%}, {name}"] = (
                with_interval(found["samples"], found["interval"], ".0f")
                if found
                else "not reached"
                if name in model["rules"]
                else "-"
            )
    return column


def with_interval(value: float, interval: list[Any], style: str) -> str:
    low, high = ("never" if end is None else format(end, style) for end in interval)
    return f"{value:{style}} ({low} to {high})"
