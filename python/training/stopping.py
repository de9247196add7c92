"""Fitting `OptimalStop` to a model: calibration, then backward induction."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from tqdm import tqdm

from ..evaluation.tuned import tuned_burst
from ..files import atomic_write
from ..metadata import KEY, NOISE
from ..model import Model, load_model
from ..rules import whole_frames
from ..stop_fit import (
    COST_SAMPLES,
    HIGHEST_COST,
    LOWEST_COST,
    Array,
    StopFit,
    sharpen,
    softmax,
    stop_features,
)
from ..synthesis.scenario import Scenario
from .mixture import Mixture, as_mixture, as_targets, draw_examples, pick_scenario

COSTS = np.geomspace(LOWEST_COST, HIGHEST_COST, 10)
EXPONENTS = np.geomspace(0.1, 3, 137)
MOST_CHECKPOINTS = 32
MOST_UNRANKED = 8  # labels
BATCH = 200
LEAST_PROBABILITY = 1e-3
RIDGE = 1e-6


def add_stop_rule(
    source: Path | str,
    output: Path | str,
    data: Scenario | Mixture,
    *,
    max_samples: int = 2048,
    examples: int = 20000,
    seed: int = 0,
    progress: bool = False,
) -> Model:
    """Copy any model that meets the contract to `output`, with a stop rule fitted on `data`."""
    model = load_model(Path(source))
    mixture = as_mixture(data)
    spacing, length = checkpoints_for(max_samples, model.stride)
    # No training batch has this key, so these examples are fresh.
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[0, 0]))
    outputs, targets = [], []
    for first in tqdm(range(0, examples, BATCH), "stop rule", mininterval=1, disable=not progress):
        predicted, wanted = _try_model(model, mixture, min(BATCH, examples - first), length, random)
        outputs.append(predicted[:, spacing - 1 :: spacing].copy())
        targets.append(wanted)
    fit = fit_stop_rule(np.concatenate(outputs), np.concatenate(targets), model.stride, spacing)

    return with_stop_fit(source, output, fit)


def checkpoints_for(max_samples: int, stride: int) -> tuple[int, int]:
    """The frames between checkpoints, and the samples up to the last."""
    frames = whole_frames(max_samples, stride)
    spacing = whole_frames(frames, MOST_CHECKPOINTS)
    return spacing, whole_frames(frames, spacing) * spacing * stride


def with_stop_fit(source: Path | str, output: Path | str, fit: StopFit) -> Model:
    model, graph = load_model(Path(source)), onnx.load(source)
    entries = {entry.key: entry.value for entry in graph.metadata_props}
    onnx.helper.set_model_props(
        graph, {**entries, KEY: replace(model.metadata, stop=fit).to_json()}
    )
    with atomic_write(Path(output)) as file:
        file.write(graph.SerializeToString())
    return load_model(Path(output))


def _try_model(
    model: Model, mixture: Mixture, count: int, length: int, random: np.random.Generator
) -> tuple[Array, Array]:
    if not model.metadata.self_tuning:
        iq, targets = draw_examples(mixture, model.labels, count, length, 0, random)
        return model.predict(iq, calibrated=False), targets
    seed = int(random.integers(2**63))
    bursts = [tuned_burst(pick_scenario(mixture, random), length, seed, n) for n in range(count)]
    outputs = model.predict_ragged(
        (each.samples for _, each in bursts), length // model.stride, False
    )
    # Where the tuner found nothing, the model was shown noise.
    truths = [NOISE if each.measured.center is None else label for label, each in bursts]
    return outputs, as_targets(truths, model.labels)


def fit_stop_rule(outputs: Array, targets: Array, stride: int, spacing: int = 1) -> StopFit:
    """Fit to a model's outputs, [examples, checkpoints, labels], given targets, [examples, labels].

    A checkpoint comes every `spacing` frames of `stride` samples.
    """
    by_checkpoint = outputs.swapaxes(0, 1).astype(float).clip(1e-12)
    exponents = np.array([_best_exponent(each, targets) for each in by_checkpoint])
    calibrated = sharpen(by_checkpoint, exponents[:, None, None])
    step_costs = COSTS * spacing * stride / COST_SAMPLES
    ranked = outputs.shape[2] > MOST_UNRANKED
    savings = _induce(calibrated, step_costs, ranked)
    return StopFit(spacing, exponents.astype(np.float32), COSTS, savings, ranked)


def _best_exponent(outputs: Array, targets: Array) -> float:
    # Bounded, or a few signals that the tuner got wrong would flatten every answer.
    logs = np.log(outputs, dtype=np.float32)
    losses = [
        -(np.log(softmax(each * logs) + LEAST_PROBABILITY) * targets).sum()
        for each in EXPONENTS.tolist()
    ]
    return EXPONENTS[np.argmin(losses)]


def _induce(probabilities: Array, step_costs: Array, ranked: bool) -> Array:
    """From the last checkpoint back, regress what waiting saved on the probabilities in hand.

    Calibrated doubt stands in for being wrong: it has the same mean and far less noise.
    """
    doubts = 1 - probabilities.max(2)
    rows, columns = np.triu_indices(stop_features(probabilities[0], ranked).shape[1])
    savings = np.zeros((len(step_costs), len(doubts) - 1, len(rows)))
    losses = np.tile(doubts[-1], (len(step_costs), 1))
    for checkpoint in reversed(range(len(doubts) - 1)):
        features = stop_features(probabilities[checkpoint], ranked)
        pairs = features[:, rows] * features[:, columns]
        for loss, cost, weights in zip(losses, step_costs, savings[:, checkpoint], strict=True):
            saved = doubts[checkpoint] - (loss + cost)
            weights[:] = _regress(pairs, saved, doubts[checkpoint] + cost)
            loss[:] = np.where(pairs @ weights > 0, loss + cost, doubts[checkpoint])
    return savings


def _regress(pairs: Array, saved: Array, spread: Array) -> Array:
    """Least squares, trusting each example by how little its outcome can vary."""
    weighted = pairs / spread[:, None]
    normal = weighted.T @ pairs
    ridge = RIDGE * len(pairs) * np.eye(len(normal))
    return np.linalg.solve(normal + ridge, weighted.T @ saved)
