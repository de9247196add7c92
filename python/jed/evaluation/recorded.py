"""Measuring models on a user's own labelled data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..datasets import Dataset, Example, Split, open_dataset, split_path
from ..datasets.spellings import right_answers
from ..datasets.split import TEST
from ..errors import JedError, check_count
from ..metadata import Device
from ..model import Model
from ..rules import format_rule
from ..synthesis.scenario import Scenario, generate
from . import metrics
from .answers import answer_to, forced_choices
from .evaluate import FORMAT_VERSION, MOST_EXAMPLES
from .plots import Results
from .trial import Classifier

SNR_STEP_DB = 2
LOOK_ALIKES, LOOK_ALIKE_SYMBOLS, RATE_RATIO = 300, 600, 3

Flags = NDArray[np.bool_]


def evaluate_on(
    models: Sequence[Classifier],
    path: Path,
    examples: int,
    seed: int,
    renamed: Mapping[str, str] | None = None,
) -> Results:
    """On the examples that no model's saved split says that it was trained on.

    Figures are for the labels that every model has, under any of their usual spellings.
    """
    check_count("examples", examples, 1, MOST_EXAMPLES)
    check_count("seed", seed, 0)
    data = open_dataset(path, [label for each in models for label in each.metadata.labels], renamed)
    numbers, matched = np.arange(len(data)), data.names
    for model in models:
        numbers = np.intersect1d(numbers, _untrained(model, data))
        matched = [name for name in matched if right_answers(name, model.metadata.labels)]
    if not len(numbers):
        raise JedError(f"every recording in {path} was used in training; give others")
    numbers = np.sort(np.random.default_rng(seed).permutation(numbers)[:examples])
    truths = np.array(data.names)[data.labels[numbers]]
    if not np.isin(truths, matched).any():
        raise JedError(
            f"{' or '.join(each.name for each in models)} has none of the data's labels: "
            f"{', '.join(np.unique(truths))}; pair them with its own by --map"
        )
    return {
        "format_version": FORMAT_VERSION,
        "data": str(path),
        "examples": len(numbers),
        "of": len(data),
        "labels": data.names,
        "unmatched": sorted(set(truths.tolist()) - set(matched)),
        "models": [_measure(model, data, numbers, matched, seed) for model in models],
    }


def _untrained(model: Classifier, data: Dataset) -> NDArray[np.intp]:
    if not (isinstance(model, Model) and "recordings" in model.metadata.training):
        return np.arange(len(data))
    if not split_path(model.path).is_file():
        raise JedError(
            f"{split_path(model.path)} is missing, "
            f"so what {model.name} was trained on cannot be left out"
        )
    return Split.load(split_path(model.path)).examples(data, TEST)


def _measure(
    model: Classifier, data: Dataset, numbers: NDArray[np.intp], matched: list[str], seed: int
) -> Results:
    about, truths = model.metadata, np.array(data.names)[data.labels[numbers]]
    steps = tqdm(numbers, model.name, delay=1, leave=False, disable=None)
    answers = np.array([answer_to(data.read(number), model).label for number in steps])
    accepted = {name: right_answers(name, about.labels) for name in matched}

    def is_right(given: NDArray[np.str_], truths: NDArray[np.str_]) -> Flags:
        return np.array(
            [each in accepted[truth] for each, truth in zip(given, truths, strict=True)]
        )

    counted = np.isin(truths, matched)
    own, snr_db = truths[counted], data.snr_db[numbers[counted]]
    right = is_right(answers[counted], own)
    choices = [label for label in about.labels if any(label in each for each in accepted.values())]
    # Among fewer than two, a forced choice would mean nothing.
    choices = choices if len(choices) > 1 else list(about.labels)
    families, stops = forced_choices(model, map(data.read, numbers[counted]), choices)
    forced = {rule: is_right(labels, own) for rule, (labels, _) in stops.items()}
    last = families["fixed"][-1]
    return {
        "name": model.name,
        "knows_its_training": bool({"recordings", "data"} & about.training.keys()),
        "read_as": {name: each for name, each in accepted.items() if each != [name]},
        **_breakdown(right, own, snr_db),
        "forced": {
            "samples": float(stops[last][1].mean()),
            **_breakdown(forced[last], own, snr_db),
        },
        "rules": {
            name: [
                {
                    "rule": format_rule(rule),
                    "mean_samples": float(stops[rule][1].mean()),
                    **_figures(forced[rule]),
                }
                for rule in family
            ]
            for name, family in families.items()
        },
        "false_alarms": _false_alarms(model, truths, answers, seed),
        "confusion": {
            label: dict(Counter(answers[truths == label].tolist()).most_common())
            for label in np.unique(truths).tolist()
        },
    }


def _breakdown(right: Flags, truths: NDArray[np.str_], snr_db: NDArray[np.floating]) -> Results:
    levels = np.round(snr_db / SNR_STEP_DB) * SNR_STEP_DB
    return {
        **_figures(right),
        "by_label": {each: _figures(right[truths == each]) for each in np.unique(truths).tolist()},
        "by_snr_db": [
            {"value": level, **_figures(right[levels == level])}
            for level in np.unique(levels[np.isfinite(levels)]).tolist()
        ],
    }


def _figures(hits: Flags, name: str = "accuracy") -> dict[str, Any]:
    share, count = float(hits.mean()), len(hits)
    return {"examples": count, name: share, "interval": metrics.wilson_interval(share, count)}


def _false_alarms(
    model: Classifier, truths: NDArray[np.str_], answers: NDArray[np.str_], seed: int
) -> list[Results]:
    """How often each label that was added to a model is given to other signals."""
    about, found = model.metadata, []
    for label in about.labels[
        about.training.get("network", {}).get("untaught", len(about.labels)) :
    ]:
        device = about.devices.get(label)
        others = {
            f"generated {device.modulation if device else 'signals'}": np.array(
                [answer_to(each, model).label for each in _look_alikes(device, seed)]
            ),
            "the data's other labels": answers[truths != label],
        }
        found += [
            {"label": label, "among": among, **_figures(given == label, "rate")}
            for among, given in others.items()
            if len(given)
        ]
    return found


def _look_alikes(device: Device | None, seed: int) -> list[Example]:
    """Of a device's modulation, at up to three times its symbol rate or a third of it."""
    random, examples = np.random.default_rng(seed), []
    usual = 12.0
    if device and device.symbol_rates:
        usual = device.sample_rate / float(np.median(device.symbol_rates))
    # A slow signal is made at a lower sample rate, which is quicker and changes nothing else.
    rate = device.sample_rate * 12 / usual if device and device.sample_rate != 1 else 1.0
    usual = usual if rate == 1 else 12
    for number in range(LOOK_ALIKES):
        length = float(np.clip(usual * RATE_RATIO ** random.uniform(-1, 1), 2.5, 1000))
        kind: dict[str, Any] = {"modulations": device.modulation} if device else {}
        scenario = Scenario("general", samples_per_symbol=length, **kind)
        iq = generate(scenario, 1, int(LOOK_ALIKE_SYMBOLS * length), seed=seed, first=number).iq[0]
        examples.append(Example(iq, sample_rate=rate))
    return examples
