"""The evaluation's plots, and the helpers that the study's share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

Results = dict[str, Any]

AXIS_NAMES = {
    "snr_db": "Es/N0, dB",
    "carrier_offset": "carrier offset, cycles a sample",
    "samples_per_symbol": "samples a symbol",
}


def panels(rows: int, columns: int, width: float = 4.4, height: float = 3.4) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
    return figure, grid


def literal(name: str) -> str:
    """Keep matplotlib from reading a user's text as mathematics, or hiding it from a legend."""
    return (" " if name.startswith("_") else "") + name.replace("$", r"\$")


def accuracy_line(axes: Any, x: Sequence[float], points: Sequence[Results], **style: Any) -> None:
    """Accuracy with its interval as a band."""
    (line,) = axes.plot(x, [each["accuracy"] for each in points], **{"marker": ".", **style})
    low, high = np.transpose([each["interval"] for each in points])
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("accuracy")


def against_samples(axes: Any, points: Sequence[Results], **style: Any) -> None:
    points = sorted(points, key=lambda each: each["mean_samples"])
    accuracy_line(axes, [each["mean_samples"] for each in points], points, **style)
    doubling_axis(axes)


def doubling_axis(axes: Any) -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def evaluation_plots(results: Results) -> Iterator[tuple[str, Figure]]:
    """Each plot with its heading."""
    models = results["models"]
    yield "Accuracy by length", _lengths(models)
    curves = {
        model["name"]: {name: family["settings"] for name, family in model["rules"].items()}
        for model in models
    }
    yield "Accuracy against mean samples, for every rule", rules_plot(curves)
    yield "One setting held, inside and outside the training range", _sweeps(models)
    yield "By modulation", _modulations(models, results["labels"])
    yield "Confusion with the default rule", _confusion(models, results["labels"])
    yield "Calibration", _calibration(models)


def _lengths(models: list[Results]) -> Figure:
    figure, ((usual, long),) = panels(1, 2, 6)
    for number, model in enumerate(models):
        against_samples(usual, model["by_length"], color=f"C{number}", label=literal(model["name"]))
        if model["long_observations"]:
            against_samples(long, model["long_observations"], color=f"C{number}")
    usual.set(xlabel="samples")
    usual.legend()
    long.set(xlabel="samples", title="1 to 8 times the longest training length")
    long.set_visible(long.has_data())
    return figure


def rules_plot(curves: dict[str, dict[str, list[Results]]]) -> Figure:
    """Each model's name has, for each kind of rule, a point for each of its settings."""
    figure, (row,) = panels(1, len(curves), 5, 4)
    for axes, (model, families) in zip(row, curves.items(), strict=True):
        for name, points in families.items():
            against_samples(axes, points, label=name)
        axes.set(xlabel="mean samples", title=literal(model))
        axes.legend(fontsize="small")
    for axis in ("xlim", "ylim"):
        limits = np.array([getattr(axes, f"get_{axis}")() for axes in row])
        for axes in row:
            axes.set(**{axis: (limits.min(), limits.max())})
    return figure


def _sweeps(models: list[Results]) -> Figure:
    figure, grid = panels(3, len(AXIS_NAMES), height=2.8)
    for (fixed, stop, samples), (name, title) in zip(grid.T, AXIS_NAMES.items(), strict=True):
        for number, model in enumerate(models):
            points, colour = model[f"by_{name}"], f"C{number}"
            values = [each["value"] for each in points]
            outside = [at for at, each in enumerate(points) if each["in_training_range"] is False]
            for axes, key in ((fixed, "fixed"), (stop, "stop")):
                series = [each[key] for each in points]
                accuracy_line(
                    axes, values, series, color=colour, marker="o", label=literal(model["name"])
                )
                hollow = [values[at] for at in outside], [series[at]["accuracy"] for at in outside]
                axes.plot(*hollow, "o", color=colour, markerfacecolor="white")
            samples.plot(
                values, [each["stop"]["mean_samples"] for each in points], ".-", color=colour
            )
        fixed.set(ylabel="accuracy at 1024")
        stop.set(ylabel="accuracy, default rule")
        samples.set(xlabel=title, ylabel="mean samples, default rule")
    grid[0, 0].legend(
        title="hollow: outside the main range", fontsize="small", title_fontsize="small"
    )
    return figure


def _modulations(models: list[Results], labels: list[str]) -> Figure:
    figure, (row,) = panels(1, 3)
    width = 0.8 / len(models)
    for number, model in enumerate(models):
        stop = model["stop"]
        classes = [stop["by_modulation"].get(label, {}) for label in labels]
        heights = [[each.get(key, 0) for each in classes] for key in ("accuracy", "mean_samples")]
        for axes, height in zip(row, [*heights, list(stop["f1"].values())], strict=True):
            places = np.arange(len(labels)) - 0.4 + (number + 0.5) * width
            axes.bar(places, height, width, label=literal(model["name"]))
    for axes, title in zip(row, ("accuracy", "mean samples", "F1"), strict=True):
        axes.set_xticks(range(len(labels)), labels)
        axes.set(title=f"{title}, default rule")
    row[1].legend()
    return figure


def _confusion(models: list[Results], labels: list[str]) -> Figure:
    figure, (row,) = panels(1, len(models), 4.8, 3.9)
    for axes, model in zip(row, models, strict=True):
        counts = np.array(model["stop"]["confusion"])
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (y, x), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 else "black"
            axes.text(x, y, f"{share:.0%}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(labels) + 1), [*labels, "unknown\nor other"], fontsize="small")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel="decision", ylabel="truth", title=literal(model["name"]))
        axes.grid(False)
    return figure


def _calibration(models: list[Results]) -> Figure:
    figure, (row,) = panels(1, 2, 5)
    for axes, (key, title) in zip(
        row, {"fixed": "at 1024", "stop": "at the stop"}.items(), strict=True
    ):
        axes.plot([0.2, 1], [0.2, 1], ":", color="grey")
        for model in models:
            figures = model[key]["calibration"]
            bins = [each for each in figures["bins"] if each["examples"] >= 20]
            label = f"{literal(model['name'])}, error {figures['error']:.3f}"
            axes.plot(
                *([each[k] for each in bins] for k in ("confidence", "accuracy")), ".-", label=label
            )
        axes.set(xlabel="confidence", ylabel="share right", title=title)
        axes.legend()
    return figure
