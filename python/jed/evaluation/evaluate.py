"""The full evaluation of one or more models on identical examples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import rules
from ..errors import SettingError, check_count
from ..metadata import Metadata
from ..synthesis.scenario import Scenario
from . import metrics
from .trial import Classifier, Outcomes, run_trial

FORMAT_VERSION = 1
REFERENCE = rules.Fixed(1024)
LONGEST = 4096
LENGTHS = (64, 128, 256, 384, 512, 768, 1024, 1280, 1536, 2048, 3072, LONGEST)
TARGETS = (0.75, 0.8)
SWEEPS: dict[str, Sequence[float]] = {
    "snr_db": (-10, -5, 0, 2.5, 5, 7.5, 10, 15, 20, 30),
    "carrier_offset": (-0.05, -0.02, -0.01, -0.005, 0, 0.005, 0.01, 0.02, 0.05),
    "samples_per_symbol": (2, 3, 4, 5, 6, 8, 12, 16),
}
SIDE_SHARE = 10  # each point of a sweep gets one in this many of the examples
MOST_EXAMPLES = 200_000


def evaluate(
    models: Sequence[Classifier],
    scenario: Scenario,
    examples: int = 10_000,
    seed: int = 0,
    on_progress: Callable[[str], object] = lambda _: None,
) -> dict[str, Any]:
    """Return the results as plain values; docs/evaluation.md describes them."""
    check_count("examples", examples, 20, MOST_EXAMPLES)
    for model in models:
        if missing := [label for label in scenario.labels if label not in model.metadata.labels]:
            raise SettingError(
                f"{model.name} has no label {', '.join(missing)}; "
                "evaluate on the modulations that it has, with --modulations"
            )
    results = []
    for model in models:
        on_progress(f"{model.name}: lengths and rules")
        result = _in_scenario(model, scenario, examples, seed)
        few = max(20, examples // SIDE_SHARE)
        result["long_observations"] = _long_observations(model, scenario, 2 * few, seed)
        for name in SWEEPS:
            on_progress(f"{model.name}: {name}")
            result[f"by_{name}"] = sweep(model, scenario, name, SWEEPS[name], few, seed)
        results.append(result)
    return {
        "format_version": FORMAT_VERSION,
        "examples": examples,
        "seed": seed,
        "labels": scenario.labels,
        "scenario": scenario.as_text(),
        "models": results,
    }


def rule_settings(model: Metadata, longest: int = LONGEST) -> dict[str, list[rules.Rule]]:
    """For each kind of rule, settings from hasty to patient, for observations up to `longest`."""

    def scaled(*lengths: int) -> list[int]:
        return sorted({max(each * longest // LONGEST, 1) for each in lengths})

    levels = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9, 0.99)
    durations = scaled(100, 200, 300, 500, 800, 1100, 1600)
    frames = {rules.whole_frames(length, model.stride) for length in scaled(*LENGTHS)}
    families: dict[str, list[rules.Rule]] = {
        "fixed": [rules.Fixed(each * model.stride) for each in sorted(frames)],
        "threshold": [rules.Threshold(level, longest) for level in levels],
        "subset": [rules.Subset(each, longest) for each in durations],
        "subset-above-threshold": [
            rules.SubsetAboveThreshold(each, scaled(200)[0], longest) for each in levels
        ],
        "delta-threshold": [rules.DeltaThreshold(0.2, each, longest) for each in durations],
    }
    if model.stop:
        lowest, highest = model.stop.costs[[0, -1]].tolist()
        costs = [float(f"{each:.2g}") for each in np.geomspace(highest, lowest, 18)]
        families["optimal"] = [rules.OptimalStop(cost) for cost in costs]
    return families


def sweep(
    model: Classifier,
    scenario: Scenario,
    name: str,
    values: Sequence[float],
    examples: int,
    seed: int,
    rule: rules.Rule | None = None,
) -> list[dict[str, Any]]:
    """Hold one setting at each value, with the others drawn as usual."""
    rule = rule or rules.default_rule(model.metadata)
    points = []
    for value in values:
        held = Scenario(**{**scenario.as_text(), "modulations": scenario.labels, name: value})
        outcomes = run_trial(model, held, [REFERENCE, rule], examples, seed).outcomes
        points.append(
            {
                "value": value,
                "in_training_range": _is_trained_on(model.metadata, name, value),
                "fixed": metrics.summary(outcomes[REFERENCE]),
                "stop": metrics.summary(outcomes[rule]),
            }
        )
    return points


def _in_scenario(model: Classifier, scenario: Scenario, examples: int, seed: int) -> dict[str, Any]:
    families, default = rule_settings(model.metadata), rules.default_rule(model.metadata)
    every = [REFERENCE, default, *(rule for family in families.values() for rule in family)]
    outcomes = run_trial(model, scenario, every, examples, seed).outcomes
    return {
        "name": model.name,
        "default_rule": rules.format_rule(default),
        "fixed": _details(outcomes[REFERENCE], scenario.labels),
        "stop": _details(outcomes[default], scenario.labels),
        "by_length": [metrics.summary(outcomes[rule]) for rule in families["fixed"]],
        "rules": {
            name: {
                "settings": [
                    {"rule": rules.format_rule(rule), **metrics.summary(outcomes[rule])}
                    for rule in family
                ],
                "samples_for": {
                    str(target): metrics.samples_for(target, [outcomes[rule] for rule in family])
                    for target in TARGETS
                },
            }
            for name, family in families.items()
        },
    }


def _details(outcomes: Outcomes, labels: Sequence[str]) -> dict[str, Any]:
    return {
        **metrics.summary(outcomes),
        "by_modulation": metrics.by_modulation(outcomes, labels),
        "confusion": metrics.confusion(outcomes, labels),
        "f1": metrics.f1_scores(outcomes, labels),
        "calibration": metrics.calibration(outcomes),
    }


def _long_observations(
    model: Classifier, scenario: Scenario, examples: int, seed: int
) -> list[dict[str, Any]]:
    """Accuracy at 1 to 8 times the longest training length, if the model says what that was."""
    if not (lengths := model.metadata.training.get("lengths")):
        return []
    fixed = [rules.Fixed(times * max(lengths)) for times in (1, 2, 4, 8)]
    outcomes = run_trial(model, scenario, fixed, examples, seed).outcomes
    return [metrics.summary(outcomes[rule]) for rule in fixed]


def _is_trained_on(model: Metadata, name: str, value: float) -> bool | None:
    """Whether the value is in the range of the model's largest share of training data."""
    if not (data := model.training.get("data")):
        return None
    main = max(data.values(), key=lambda each: each["weight"])
    return any(low <= value <= high for low, high in Scenario(**main["ranges"]).ranges[name])
