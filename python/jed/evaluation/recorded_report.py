"""An evaluation on a user's data, as a table of headlines and as an HTML page."""

from __future__ import annotations

from collections.abc import Iterator

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .plots import Results, accuracy_line, literal, panels, rules_plot
from .report import report_page, with_interval


def headlines(results: Results) -> list[list[str]]:
    models = results["models"]

    def row(name: str, figures: list[Results]) -> list[str]:
        cells = (with_interval(each["accuracy"], each["interval"], ".1%") for each in figures)
        return [f"{name} ({figures[0]['examples']})", *cells]

    rows = [["", *(model["name"] for model in models)], row("All", models)]
    rows.append(row("Forced choice", [model["forced"] for model in models]))
    for label in models[0]["by_label"]:
        known_as = " or ".join(models[0]["read_as"].get(label, []))
        name = f"{label}, as {known_as}" if known_as else label
        rows.append(row(name, [model["by_label"][label] for model in models]))
    for label in results["unmatched"]:
        given = [model["confusion"][label] for model in models]
        cells = (f"most often {next(iter(each))}" for each in given)
        rows.append([f"Not counted: {label} ({sum(given[0].values())})", *cells])
    for model in models:
        for each in model["false_alarms"]:
            name = f"False alarms of {each['label']} on {each['among']} ({each['examples']})"
            cell = with_interval(each["rate"], each["interval"], ".1%")
            rows.append([name, *(cell if other is model else "-" for other in models)])
    return rows


def html_report(results: Results) -> bytes:
    doubtful = [model["name"] for model in results["models"] if not model["knows_its_training"]]
    provenance = (
        f". It is not known whether {' or '.join(doubtful)} was trained on them"
        if doubtful
        else ", none of them trained on"
    )
    method = (
        f"{results['examples']} of the {results['of']} examples in {results['data']}{provenance}. "
        "An example's answer is its longest row from classify, and unknown is a miss. A forced "
        "choice is the likeliest of the data's labels at the end of one observation. A label that "
        "some model lacks is not counted. Brackets and bands are 95% confidence intervals, which "
        "take the examples to be independent."
    )
    return report_page(method, headlines(results), _plots(results["models"]))


def _plots(models: list[Results]) -> Iterator[tuple[str, Figure]]:
    if len(models[0]["by_snr_db"]) > 1:
        figure, (row,) = panels(1, 2, 5.5)
        for model in models:
            for axes, figures in zip(row, (model["forced"], model), strict=True):
                points = figures["by_snr_db"]
                levels = [each["value"] for each in points]
                accuracy_line(axes, levels, points, label=literal(model["name"]))
        for axes, title in zip(row, ("forced choice", "as classify answers"), strict=True):
            axes.set(xlabel="SNR, dB", ylim=(0, 1.02), title=title)
        row[0].legend()
        yield "Accuracy by SNR", figure
    curves = {model["name"]: model["rules"] for model in models}
    yield "Forced-choice accuracy against mean samples, for every rule", rules_plot(curves)
    for model in models:
        table = model["confusion"]
        answers = list(dict.fromkeys([*table, *(name for row in table.values() for name in row)]))
        answers = [name for name in answers if any(name in row for row in table.values())]
        shares = [
            [row.get(name, 0) / sum(row.values()) for name in answers] for row in table.values()
        ]
        figure, ((axes,),) = panels(
            1, 1, min(3.5 + 0.3 * len(answers), 30), min(2 + 0.3 * len(table), 30)
        )
        figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), format=PercentFormatter(1))
        axes.set_xticks(range(len(answers)), map(literal, answers), rotation=90)
        axes.set_yticks(range(len(table)), map(literal, table))
        axes.set(xlabel="answer", ylabel="truth", title=literal(model["name"]))
        axes.grid(False)
        yield "Confusion", figure
