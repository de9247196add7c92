"""Labelled examples from a weighted mixture of scenarios, for training and for fitting."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..modulations import traits
from ..synthesis.scenario import Scenario, generate

Mixture = Sequence[tuple[Scenario, float]]


def as_mixture(data: Scenario | Mixture) -> Mixture:
    return [(data, 1.0)] if isinstance(data, Scenario) else data


def draw_examples(
    mixture: Mixture,
    labels: Sequence[str],
    count: int,
    length: int,
    context: int,
    random: np.random.Generator,
) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
    """Return IQ of [count, context + length] and target probabilities of [count, labels].

    A signal that is none of `labels` gets equal probabilities, which a model learns to mean that
    it cannot tell. Half of the examples have a silent context, as at the start of a stream.
    """
    weights = np.array([weight for _, weight in mixture], float)
    shares = random.multinomial(count, weights / weights.sum())
    parts = [
        generate(scenario, share, context + length, seed=int(random.integers(2**63)))
        for (scenario, _), share in zip(mixture, shares, strict=True)
        if share
    ]
    iq = np.concatenate([part.iq for part in parts])
    iq[random.random(count) < 0.5, :context] = 0
    return iq, as_targets(np.concatenate([part.truth["label"] for part in parts]), labels)


def as_targets(
    truths: Sequence[str] | NDArray[np.str_], labels: Sequence[str]
) -> NDArray[np.float32]:
    matches = np.asarray(truths)[:, None] == np.array(labels)
    return np.where(matches.any(1, keepdims=True), matches, 1 / len(labels)).astype(np.float32)


def as_family_targets(truths: Sequence[str], labels: Sequence[str]) -> NDArray[np.float32]:
    """As `as_targets`, but a signal with no label is spread over any family that it has."""
    targets, families = as_targets(truths, labels), np.array([traits(n).family for n in labels])
    for row, truth in zip(targets, truths, strict=True):
        family = None if truth in labels else traits(truth).family
        if family and (kin := families == family).sum() > 1:
            row[:] = kin / kin.sum()
    return targets


def pick_scenario(mixture: Mixture, random: np.random.Generator) -> Scenario:
    weights = np.array([weight for _, weight in mixture], float)
    return mixture[random.choice(len(mixture), p=weights / weights.sum())][0]
