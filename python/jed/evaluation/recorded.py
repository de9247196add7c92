"""Measuring models on a user's own labelled data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from tqdm import tqdm

from ..datasets import Dataset, Example, Split, open_dataset, split_path
from ..datasets.split import TEST
from ..engine import classify
from ..errors import JedError, check_count
from ..metadata import UNKNOWN
from ..model import Model
from . import metrics
from .evaluate import FORMAT_VERSION, MOST_EXAMPLES
from .plots import Results, literal, panels
from .report import page, with_interval
from .trial import Classifier

LONGEST_EXAMPLE = 1 << 20  # samples that are read of each
SNR_STEP_DB = 2


def evaluate_on(models: Sequence[Classifier], path: Path, examples: int, seed: int) -> Results:
    """On the examples that none of the models was trained on, as their saved splits tell."""
    check_count("examples", examples, 1, MOST_EXAMPLES)
    check_count("seed", seed, 0)
    data = open_dataset(path, [label for model in models for label in model.metadata.labels])
    numbers = np.arange(len(data))
    for model in models:
        if isinstance(model, Model) and "recordings" in model.metadata.training:
            if not split_path(model.path).is_file():
                raise JedError(
                    f"{split_path(model.path)} is missing, "
                    f"so what {model.name} was trained on cannot be left out"
                )
            numbers = np.intersect1d(
                numbers, Split.load(split_path(model.path)).examples(data, TEST)
            )
        if not set(data.names) & {*model.metadata.labels, UNKNOWN}:
            raise JedError(f"{model.name} has none of the data's labels: {', '.join(data.names)}")
    if not len(numbers):
        raise JedError(f"every recording in {path} was used in training; give others")
    numbers = np.sort(np.random.default_rng(seed).permutation(numbers)[:examples])
    return {
        "format_version": FORMAT_VERSION,
        "data": str(path),
        "examples": len(numbers),
        "of": len(data),
        "labels": data.names,
        "models": [_measure(model, data, numbers) for model in models],
    }


def headlines(results: Results) -> list[list[str]]:
    def cell(figures: dict[str, Any]) -> str:
        return with_interval(figures["accuracy"], figures["interval"], ".1%")

    models = results["models"]
    rows = [
        ["", *(model["name"] for model in models)],
        [f"All {results['examples']}", *map(cell, models)],
    ]
    for label, figures in models[0]["by_label"].items():
        rows.append(
            [
                f"{label} ({figures['examples']})",
                *(cell(model["by_label"][label]) for model in models),
            ]
        )
    return rows


def html_report(results: Results) -> str:
    method = (
        f"{results['examples']} of the {results['of']} examples in {results['data']}, none of them "
        "trained on. An example's answer is the label that covers most of its samples. Brackets "
        "are 95% confidence intervals, which take the examples to be independent."
    )
    return page(method, headlines(results), _plots(results))


def _measure(model: Classifier, data: Dataset, numbers: NDArray[np.intp]) -> Results:
    steps = tqdm(numbers, model.name, delay=1, leave=False, disable=None)
    answers = np.array([_answer(model, data.read(number, 0, LONGEST_EXAMPLE)) for number in steps])
    truths, snr_db = np.array(data.names)[data.labels[numbers]], data.snr_db[numbers]
    is_right, levels = answers == truths, np.round(snr_db / SNR_STEP_DB) * SNR_STEP_DB

    def figures(chosen: NDArray[np.bool_] | slice) -> dict[str, Any]:
        accuracy, count = float(is_right[chosen].mean()), len(is_right[chosen])
        return {
            "examples": count,
            "accuracy": accuracy,
            "interval": metrics.wilson_interval(accuracy, count),
        }

    present = np.unique(truths).tolist()
    return {
        "name": model.name,
        **figures(slice(None)),
        "by_label": {label: figures(truths == label) for label in present},
        "by_snr_db": [
            {"value": level, **figures(levels == level)}
            for level in np.unique(levels[np.isfinite(levels)]).tolist()
        ],
        "confusion": {
            label: dict(Counter(answers[truths == label].tolist()).most_common())
            for label in present
        },
    }


def _answer(model: Classifier, example: Example) -> str:
    if not isinstance(model, Model):
        if len(example.iq) < model.metadata.stride:
            return UNKNOWN
        return model.metadata.labels[int(model.predict(example.iq[None])[0, -1].argmax())]
    bandwidth = example.bandwidth if model.metadata.self_tuning else None
    covered: Counter[str] = Counter()
    for decision in classify(example.iq, model=model, center=example.center, bandwidth=bandwidth):
        covered[decision.label] += decision.count
    return covered.most_common(1)[0][0]


def _plots(results: Results) -> Iterator[tuple[str, Figure]]:
    models = results["models"]
    if len(models[0]["by_snr_db"]) > 1:
        figure, ((axes,),) = panels(1, 1, 7)
        for model in models:
            points = [(point["value"], point["accuracy"]) for point in model["by_snr_db"]]
            axes.plot(*zip(*points, strict=True), "o-", label=literal(model["name"]))
        axes.set(xlabel="SNR, dB", ylabel="accuracy", ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend()
        yield "Accuracy by SNR", figure
    for model in models:
        table = model["confusion"]
        answers = list(dict.fromkeys([*table, *(name for row in table.values() for name in row)]))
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
