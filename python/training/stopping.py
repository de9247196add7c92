"""Fitting `OptimalStop` to a model: calibration, then backward induction."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
from tqdm import tqdm

from ..blas import one_blas_thread
from ..errors import SettingError
from ..evaluation.tuned import tuned_burst
from ..files import atomic_write
from ..metadata import KEY, NOISE
from ..model import Model, Samples, load_model
from ..rules import whole_frames
from ..stop_fit import (
    COST_SAMPLES,
    HIGHEST_COST,
    LOWEST_COST,
    Array,
    StopFit,
    look_cost,
    sharpen,
    softmax,
    stop_features,
)
from ..synthesis.scenario import Scenario
from .mixture import (
    Mixture,
    as_family_targets,
    as_mixture,
    as_targets,
    draw_examples,
    pick_scenario,
)
from .tuned_examples import tuned_examples

COSTS = np.geomspace(0.01, HIGHEST_COST, 10)
LOOK_COSTS = np.geomspace(LOWEST_COST, HIGHEST_COST, 12)
LOOK_LENGTHS = 2200, 4400, 4400, 8800, 18_000  # a faint signal is made longer
FEWEST_FITTED = 30  # examples that reach a checkpoint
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
    if model.metadata.looks:
        lengths = [min(each, max_samples) for each in LOOK_LENGTHS]
        rows = islice(tuned_examples(mixture, lengths, 0, random), examples)
        shown = tqdm(rows, "stop rule", examples, mininterval=1, disable=not progress)
        return with_stop_fit(source, output, fit_looks(model, shown, max_samples))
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


@one_blas_thread
def fit_looks(model: Model, examples: Iterable[tuple[Samples, str]], max_samples: int) -> StopFit:
    """Fit a model that looks, to examples of any lengths. Each counts for as far as it goes."""
    octaves = max(whole_frames(max_samples, model.stride).bit_length(), 2)
    outputs, truths = [], []
    for row, truth in examples:
        if reached := min((len(row) // model.stride).bit_length(), octaves):
            ends = 1 << np.arange(reached)
            own = model.predict(row[None, : ends[-1] * model.stride], calibrated=False)[0, ends - 1]
            outputs.append(np.pad(own, [(0, octaves - reached), (0, 0)], constant_values=np.nan))
            truths.append(truth)
    by_checkpoint = np.reshape(outputs, (-1, octaves, len(model.labels))).swapaxes(0, 1)
    counts = np.isfinite(by_checkpoint[..., 0]).sum(1)
    if not (usable := int((counts >= FEWEST_FITTED).sum())):
        raise SettingError(f"too few examples last {model.stride} tuned samples to fit a stop rule")
    step_costs = look_cost(LOOK_COSTS[:, None], model.stride << np.arange(usable))
    exponents, savings, ranked = _fit(
        by_checkpoint[:usable], as_family_targets(truths, model.labels), step_costs
    )
    # Lengths that too few examples reach are treated as the longest that enough do.
    if usable > 1:
        exponents = np.pad(exponents, (0, octaves - usable), "edge")
        savings = np.pad(savings, [(0, 0), (0, octaves - usable), (0, 0)], "edge")
    return StopFit(1, exponents, LOOK_COSTS, savings, ranked, doubles=True)


def fit_stop_rule(outputs: Array, targets: Array, stride: int, spacing: int = 1) -> StopFit:
    """Fit to a model's outputs, [examples, checkpoints, labels], given targets, [examples, labels].

    A checkpoint comes every `spacing` frames of `stride` samples.
    """
    step_costs = COSTS[:, None] * np.full(outputs.shape[1], spacing * stride / COST_SAMPLES)
    exponents, savings, ranked = _fit(outputs.swapaxes(0, 1), targets, step_costs)
    return StopFit(spacing, exponents, COSTS, savings, ranked)


def _fit(outputs: Array, targets: Array, step_costs: Array) -> tuple[Array, Array, bool]:
    """`outputs` are [checkpoints, examples, labels], and NaN where an example has ended."""
    outputs, is_there = outputs.astype(float).clip(1e-12), np.isfinite(outputs[..., 0])
    exponents = np.array(
        [
            _best_exponent(each[own], targets[own])
            for each, own in zip(outputs, is_there, strict=True)
        ]
    )
    ranked = outputs.shape[2] > MOST_UNRANKED
    savings = _induce(sharpen(outputs, exponents[:, None, None]), step_costs, ranked)
    return exponents.astype(np.float32), savings, ranked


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
        doubt, goes_on = doubts[checkpoint], np.isfinite(doubts[checkpoint + 1])
        costs = step_costs[:, checkpoint]
        for loss, cost, weights in zip(losses, costs, savings[:, checkpoint], strict=True):
            saved = doubt - (loss + cost)
            weights[:] = _regress(pairs[goes_on], saved[goes_on], doubt[goes_on] + cost)
            # An example that ends here is taken to save what others like it do.
            expected = pairs @ weights
            saved = np.where(goes_on, saved, np.minimum(expected, doubt))
            loss[:] = doubt - np.where(expected > 0, saved, 0)
    return savings


def _regress(pairs: Array, saved: Array, spread: Array) -> Array:
    """Least squares, trusting each example by how little its outcome can vary."""
    weighted = pairs / spread[:, None]
    normal = weighted.T @ pairs
    ridge = RIDGE * len(pairs) * np.eye(len(normal))
    return np.linalg.solve(normal + ridge, weighted.T @ saved)
