"""The measurements of the study, each as plain values that can be stored."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...evaluation import metrics
from ...evaluation.evaluate import sweep
from ...evaluation.trial import Outcomes, run_trial
from ...model import Model, load_model
from ...rules import DeltaThreshold, Fixed
from ...synthesis.scenario import Scenario, generate
from .likelihood import posteriors
from .presets import Candidate, Preset

Results = dict[str, Any]

LABELS = Scenario().labels
RATES = (2, 4, 8)
SYMBOL_COUNTS = (16, 32, 64, 128, 256, 512, 1024)
TEST_LENGTHS = {
    "symbol": (64, 128, 256, 512),
    "sample": (128, 256, 512, 1024),
    "nuisance": (64, 128, 256, 512, 1024, 2048),
}
DELTAS = (0.1, 0.2, 0.3, 0.4, 0.5)
DURATIONS = (100, 200, 300, 400, 500, 600, 700, 800)
COMBINATIONS = (DeltaThreshold(0.2, 500), DeltaThreshold(0.1, 800))
SWEEPS = {
    "snr_db": (-5, 0, 2.5, 5, 7.5, 10, 15),
    "carrier_offset": (-0.05, -0.02, -0.01, 0, 0.01, 0.02, 0.05),
    "samples_per_symbol": RATES,
}
POSTERIOR_COUNTS = SYMBOL_COUNTS[:-1]


def _test_seed(preset: Preset) -> int:
    return 2 * preset.seed + 1


def _by_snr(right: NDArray[np.bool_], snr_db: NDArray[np.floating]) -> list[float]:
    """Accuracy in the five 2 dB bins from 0 to 10 dB."""
    bins = (snr_db // 2).astype(int)
    return (np.bincount(bins, right, 5) / np.maximum(np.bincount(bins, minlength=5), 1)).tolist()


def measure_bound(preset: Preset) -> Results:
    """The likelihood classifier's accuracy by symbols seen, and by nuisance samples."""
    bursts = generate("symbol", preset.test_examples, max(SYMBOL_COUNTS), seed=_test_seed(preset))
    named = np.array(LABELS)[posteriors(bursts, LABELS, SYMBOL_COUNTS).argmax(2)]
    right = dict(zip(SYMBOL_COUNTS, bursts.truth["label"] == named.T, strict=True))
    return {
        "by_symbols": {
            count: {"accuracy": each.mean(), "by_snr": _by_snr(each, bursts.truth["snr_db"])}
            for count, each in right.items()
        },
        "nuisance": {
            length: np.mean([right[length // rate] for rate in RATES])
            for length in TEST_LENGTHS["nuisance"][1:]
        },
    }


def measure_network(preset: Preset, candidate: Candidate, model: Model) -> Results:
    """Accuracy at every test length, and on other examples at its own, to choose the best by."""
    scenario, examples = Scenario(candidate.scenario), preset.test_examples
    own = Fixed(candidate.length)
    validation = run_trial(model, scenario, [own], examples, _test_seed(preset) + 1).outcomes[own]
    fixed = [Fixed(length) for length in TEST_LENGTHS[candidate.scenario]]
    trial = run_trial(model, scenario, fixed, examples, _test_seed(preset))
    rates = trial.truth["samples_per_symbol"]

    def describe(outcomes: Outcomes) -> Results:
        return {
            **metrics.summary(outcomes),
            "f1": metrics.f1_scores(outcomes, LABELS),
            "by_snr": _by_snr(outcomes.right, trial.truth["snr_db"]),
            "by_rate": {
                int(rate): outcomes.right[rates == rate].mean() for rate in np.unique(rates)
            },
        }

    return {
        **vars(candidate),
        "name": candidate.name,
        "architecture": preset.architecture(candidate.number),
        "validation": validation.right.mean(),
        "tested": {rule.samples: describe(trial.outcomes[rule]) for rule in fixed},
    }


def measure_softmax(preset: Preset, model: Model) -> Results:
    """Figures 8 and 9: mean softmax and mean posterior, by truth, symbols seen and label."""
    bursts = generate(
        "symbol", preset.test_examples // 2, max(POSTERIOR_COUNTS), seed=_test_seed(preset)
    )
    exact = posteriors(bursts, LABELS, POSTERIOR_COUNTS)
    softmax = model.predict(bursts.iq)[:, np.array(POSTERIOR_COUNTS) - 1]
    truths = [bursts.truth["label"] == label for label in LABELS]
    return {
        "posterior": [exact[each].mean(0).tolist() for each in truths],
        "softmax": [softmax[each].mean(0).tolist() for each in truths],
    }


def measure_stopping(preset: Preset, model: Model) -> Results:
    """Figures 11 to 16: the delta-threshold grid, and two of its settings broken down."""
    scenario, examples, seed = Scenario(), preset.test_examples, _test_seed(preset)
    grid = [[DeltaThreshold(delta, duration) for duration in DURATIONS] for delta in DELTAS]
    fixed = [Fixed(length) for length in range(128, 2049, 128)]
    every = [*fixed, *(rule for row in grid for rule in row)]
    outcomes = run_trial(model, scenario, every, examples, seed).outcomes
    few = max(20, examples // 6)
    return {
        "grid": [[metrics.summary(outcomes[rule]) for rule in row] for row in grid],
        "fixed": [metrics.summary(outcomes[rule]) for rule in fixed],
        "combinations": [
            {
                "modulation": metrics.by_modulation(outcomes[rule], LABELS),
                **{
                    name: sweep(model, scenario, name, values, few, seed, rule)
                    for name, values in SWEEPS.items()
                },
            }
            for rule in COMBINATIONS
        ],
    }


def measure_shipped(preset: Preset) -> Results:
    """The shipped `paper` model, which has had far more training than a small study's."""
    model = load_model("paper")
    return {"examples": model.metadata.training["examples"], **measure_stopping(preset, model)}
