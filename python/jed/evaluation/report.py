"""An evaluation as a table of headlines and as one self-contained HTML page."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from html import escape
from typing import Any

from matplotlib.figure import Figure

from .evaluate import TARGETS
from .plots import Results, evaluation_plots, png

STYLE = (
    "body{font-family:sans-serif;max-width:76em;margin:2em auto;padding:0 1em}img{max-width:100%}"
    "table{border-collapse:collapse}td,th{border-bottom:1px solid #ccc;padding:.3em .9em;"
    "text-align:left}"
)


def headlines(results: Results) -> list[list[str]]:
    """Rows of text: a heading, then one figure a row, with a column for each model."""
    columns = [_headline_column(model) for model in results["models"]]
    return [[name, *(column[name] for column in columns)] for name in columns[0]]


def html_report(results: Results) -> str:
    settings = ", ".join(
        f"{name} {text}" for name, text in results["scenario"].items() if text != "0"
    )
    method = (
        f"{results['examples']} examples from seed {results['seed']}, the same for every model: "
        f"{', '.join(results['labels'])}; {settings}. Each is one observation from the start of a "
        "stream, and unknown counts as a miss. Brackets and bands are 95% confidence intervals."
    )
    return page(method, headlines(results), evaluation_plots(results))


def page(method: str, table: list[list[str]], plots: Iterable[tuple[str, Figure]]) -> str:
    heading, *rows = table
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>gr-jed evaluation</title>',
        f"<style>{STYLE}</style><h1>gr-jed evaluation</h1><p>{escape(method)}</p>",
        f"<table>{_row(heading, 'th')}{''.join(_row(row, 'td') for row in rows)}</table>",
    ]
    for title, figure in plots:
        picture = base64.b64encode(png(figure)).decode()
        parts.append(f'<h2>{title}</h2><img alt="{title}" src="data:image/png;base64,{picture}">')
    return "\n".join([*parts, "</html>"])


def _row(cells: list[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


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
