"""The study's plots, in the order of the paper's figures."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...evaluation.plots import AXIS_NAMES, against_samples, doubling_axis, panels
from . import published
from .experiments import COMBINATIONS, DELTAS, LABELS, POSTERIOR_COUNTS, SWEEPS, Results

SNR_BINS = (1, 3, 5, 7, 9)


def bound(results: Results) -> Figure:
    figure, (row,) = panels(1, 2, 5)
    for axes, symbols in zip(row, (64, 512), strict=True):
        axes.plot(
            SNR_BINS, results["bound"]["by_symbols"][str(symbols)]["by_snr"], "k", label="bound"
        )
        for scenario, rate, style in (("symbol", 1, ".-"), ("sample", 2, ".--")):
            for number, network in enumerate(results["best"][scenario]):
                curve = network["tested"][str(symbols * rate)]["by_snr"]
                label = f"trained on {network['length']} {scenario}s"
                axes.plot(SNR_BINS, curve, style, color=f"C{number}", label=label)
        axes.set(xlabel=AXIS_NAMES["snr_db"], ylabel="accuracy", title=f"{symbols} symbols seen")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    row[0].legend(fontsize="small")
    return figure


def lengths(results: Results) -> Figure:
    figure, ((axes,),) = panels(1, 1, 8, 4)
    limit = results["bound"]["nuisance"]
    axes.plot([int(length) for length in limit], list(limit.values()), "k", label="bound")
    for number, network in enumerate(results["best"]["nuisance"]):
        trained, colour = network["length"], f"C{number}"
        against_samples(
            axes, list(network["tested"].values()), color=colour, label=f"trained on {trained}"
        )
        if trained in published.BY_SYMBOLS:
            theirs = published.by_length(trained)
            axes.plot(
                list(theirs), list(theirs.values()), "--", color=colour, label=f"paper, {trained}"
            )
    axes.set(xlabel="samples tested on")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    return figure


def softmax(results: Results) -> Figure:
    figure, (row,) = panels(1, len(LABELS), 2.5, 3)
    for truth, axes in enumerate(row):
        for key, style in (("softmax", "-"), ("posterior", "--")):
            for number, curve in enumerate(np.transpose(results["softmax"][key][truth])):
                label = LABELS[number] if style == "-" else None
                axes.plot(POSTERIOR_COUNTS, curve, style, color=f"C{number}", label=label)
        axes.set(title=f"truth {LABELS[truth]}", xlabel="symbols", ylim=(-0.02, 1.02))
        doubling_axis(axes)
    row[0].set(ylabel="mean probability")
    row[0].legend(fontsize="small")
    return figure


def _trained_lengths(results: Results) -> list[int]:
    return [results["best"]["nuisance"][end]["length"] for end in (0, -1)]


def grid(results: Results) -> Figure:
    figure, (row,) = panels(1, 2, 5, 3.8)
    for axes, stopping, trained in zip(
        row, results["stopping"], _trained_lengths(results), strict=True
    ):
        curves = {
            f"delta {delta}": each for delta, each in zip(DELTAS, stopping["grid"], strict=True)
        }
        for label, points in {**curves, "fixed length": stopping["fixed"]}.items():
            columns = ([each[key] for each in points] for key in ("mean_samples", "accuracy"))
            axes.plot(*columns, "k:" if label == "fixed length" else ".-", label=label)
        if trained in published.BEST_STOP:
            axes.plot(*reversed(published.BEST_STOP[trained]), "k*", label="the paper's best")
        axes.set(xlabel="mean samples", ylabel="accuracy", title=f"trained on {trained}")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    row[0].legend(fontsize="small", loc="upper left")
    return figure


def breakdowns(results: Results) -> Figure:
    figure, rows = panels(2, 1 + len(SWEEPS), 3.3, 2.9)
    for number, (stopping, trained) in enumerate(
        zip(results["stopping"], _trained_lengths(results), strict=True)
    ):
        for parts, rule, style in zip(
            stopping["combinations"], COMBINATIONS, (".-", ".--"), strict=True
        ):
            series = {"modulation": parts["modulation"]}
            series |= {
                AXIS_NAMES[name]: {p["value"]: p["stop"] for p in parts[name]} for name in SWEEPS
            }
            label = f"{trained}: {rule.delta}, {rule.duration}"
            for column, (title, points) in zip(rows.T, series.items(), strict=True):
                for axes, key in zip(column, ("accuracy", "mean_samples"), strict=True):
                    values = [each[key] for each in points.values()]
                    axes.plot(list(points), values, style, color=f"C{number}", label=label)
                column[0].yaxis.set_major_formatter(PercentFormatter(1, 0))
                column[1].set(xlabel=title)
    rows[0, 0].set(ylabel="accuracy")
    rows[1, 0].set(ylabel="mean samples")
    rows[0, 0].legend(
        title="trained on: delta, duration", fontsize="x-small", title_fontsize="x-small"
    )
    return figure
