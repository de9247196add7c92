"""Figures of merit, as plain values for JSON. Every interval is at 95% confidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .trial import Outcomes

Z = 1.96
CALIBRATION_BINS = 15
RESAMPLES = 200


def wilson_interval(share: float, count: int) -> list[float]:
    middle = share + Z**2 / (2 * count)
    reach = Z * np.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return [float((middle + sign * reach) / (1 + Z**2 / count)) for sign in (-1, 1)]


def summary(outcomes: Outcomes) -> dict[str, Any]:
    accuracy, count = float(outcomes.right.mean()), len(outcomes.truth)
    return {
        "examples": count,
        "accuracy": accuracy,
        "interval": wilson_interval(accuracy, count),
        "mean_samples": float(outcomes.samples.mean()),
    }


def by_modulation(outcomes: Outcomes, labels: Sequence[str]) -> dict[str, Any]:
    present = [label for label in labels if label in outcomes.truth]
    return {label: summary(outcomes.where(outcomes.truth == label)) for label in present}


def confusion(outcomes: Outcomes, labels: Sequence[str]) -> list[list[int]]:
    """Counts by truth (rows) and decision. The last column is `unknown` and any other label."""
    rows = []
    for truth in labels:
        decided = outcomes.label[outcomes.truth == truth]
        counts = [int(np.sum(decided == label)) for label in labels]
        rows.append([*counts, len(decided) - sum(counts)])
    return rows


def f1_scores(outcomes: Outcomes, labels: Sequence[str]) -> dict[str, float]:
    counts = np.array(confusion(outcomes, labels))
    scores = 2 * counts.diagonal() / np.maximum(counts.sum(1) + counts.sum(0)[:-1], 1)
    return dict(zip(labels, scores.tolist(), strict=True))


def calibration(outcomes: Outcomes) -> dict[str, Any]:
    """The expected calibration error over equal bins, and the bins' confidence and accuracy."""
    bins = np.minimum(outcomes.confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    right = outcomes.leader == outcomes.truth

    def error(weights: NDArray[Any] | int) -> float:
        gaps = np.bincount(bins, weights * (right - outcomes.confidence))
        return float(np.abs(gaps).sum() / len(bins))

    # Resampling inflates an absolute error, so only its spread is taken.
    reach = Z * float(np.std([error(weights) for weights in _resamples(len(bins))]))
    return {
        "error": error(1),
        "interval": [max(0.0, error(1) - reach), error(1) + reach],
        "bins": [
            {
                "examples": int(np.sum(bins == each)),
                "confidence": float(outcomes.confidence[bins == each].mean()),
                "accuracy": float(right[bins == each].mean()),
            }
            for each in np.unique(bins)
        ],
    }


def samples_for(accuracy: float, curve: Sequence[Outcomes]) -> dict[str, Any] | None:
    """The mean samples at which a rule's settings first reach an accuracy, or None if none does.

    It interpolates between two settings, which is what using each part of the time would give.
    """
    curve = sorted(curve, key=lambda outcomes: outcomes.samples.mean())
    table = np.array([[each.right, each.samples] for each in curve], float)

    def crossing(weights: NDArray[Any]) -> float:
        reached, samples = (table @ weights / len(weights)).T
        if reached.max() < accuracy:
            return np.inf
        after = int(np.argmax(reached >= accuracy))
        pair = slice(max(after - 1, 0), after + 1)
        return float(np.interp(accuracy, reached[pair], samples[pair]))

    count = table.shape[2]
    if np.isinf(estimate := crossing(np.ones(count))):
        return None
    ends = np.quantile(
        [crossing(each) for each in _resamples(count)], [0.025, 0.975], method="nearest"
    )
    return {
        "samples": estimate,
        "interval": [None if np.isinf(end) else float(end) for end in ends],
    }


def _resamples(count: int) -> Iterator[NDArray[np.intp]]:
    """How often each example is drawn, for each bootstrap resample."""
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(count, size=count), minlength=count)
