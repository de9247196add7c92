"""Training a classifier: its batches, stage by stage, and its loss."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, distributed, nn

from ..errors import SettingError
from .data import SignalBatches
from .descent import descend, place
from .networks import StreamingNetwork, build_network
from .pool import Pool, PooledBatches, Supply
from .recipe import Recipe


class Batches(Protocol):
    """Each is IQ, targets for the whole or for each frame, and perhaps the network's measures."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> tuple[Tensor, ...]: ...
    def sample(self) -> Tensor: ...


def fit(
    recipe: Recipe,
    checkpoint: Path,
    device: torch.device,
    progress: bool = True,
    pool: Path | None = None,
) -> StreamingNetwork:
    """Train the recipe's network, resuming from `checkpoint` if it exists.

    A recipe's pool of tuned examples is kept in the folder `pool`, or else beside the checkpoint.
    """
    torch.manual_seed(recipe.seed)
    network = build_network(len(recipe.labels), **recipe.network)
    if not recipe.pool:
        return optimise(
            network, _stage_batches(recipe, network), recipe, checkpoint, device, progress
        )
    stages = [
        pooled_batches(
            Supply.generated(recipe, stage),
            recipe,
            number,
            network,
            pool or pool_beside(checkpoint),
            progress,
        )
        for number, stage in enumerate(recipe.stages)
    ]
    if not recipe.blend:
        return optimise(network, stages, recipe, checkpoint, device, progress)
    earlier = replace(recipe, stages=recipe.stages[:-1], blend=0)
    before = deepcopy(optimise(network, stages[:-1], earlier, checkpoint, device, progress))
    last = replace(earlier, stages=recipe.stages[-1:], learning_rate=recipe.learning_rate / 2)
    optimise(
        network.train(),
        stages[-1:],
        last,
        checkpoint.with_suffix(".last.npz"),
        device,
        progress,
        False,
    )
    # Weights part of the way back keep most of the new skills, and regain the old ones.
    for new, old in zip(network.parameters(), before.parameters(), strict=True):
        new.data.lerp_(old.data, 1 - recipe.blend)
    return network


def pool_beside(checkpoint: Path) -> Path:
    return checkpoint.with_suffix("").with_suffix(".pool")


def pooled_batches(
    supply: Supply,
    recipe: Recipe,
    stage_number: int,
    network: StreamingNetwork,
    folder: Path,
    progress: bool,
) -> PooledBatches:
    """Fill a pool, with each process making its share, and draw a stage's batches from it."""
    (rank, processes), stage = place(), recipe.stages[stage_number]
    pool = Pool(folder, supply, recipe, network)
    pool.fill(range(rank, pool.shards, processes), progress and not rank)
    if processes > 1:
        distributed.barrier()
    batch, seed = -(-stage.batch // processes), (recipe.seed, stage_number, rank)
    return PooledBatches(
        pool, network, steps=stage.steps, batch=batch, longest=recipe.max_samples, seed=seed
    )


def optimise(
    network: StreamingNetwork,
    stages: Sequence[Batches],
    recipe: Recipe,
    checkpoint: Path,
    device: torch.device,
    progress: bool,
    is_new: bool = True,
) -> StreamingNetwork:
    """Take the recipe's steps. A new network is first prepared on the last stage's data."""
    network.to(device)
    if is_new and not checkpoint.exists():
        network.prepare(stages[-1].sample().to(device))

    def loss_at(trained: nn.Module, step: int) -> Tensor:
        iq, targets, *measures = (each.to(device) for each in _batch_at(stages, step))
        return _loss(trained(iq, *measures), targets, recipe.loss)

    descend(network, recipe, checkpoint, loss_at, progress)
    return network.cpu().eval()


def _stage_batches(recipe: Recipe, network: StreamingNetwork) -> list[SignalBatches]:
    rank, processes = place()
    for stage in recipe.stages:
        if any(length % network.stride for length in stage.lengths):
            raise SettingError(f"lengths must be multiples of the stride, {network.stride}")
    return [
        SignalBatches(
            recipe.mixture(stage.data),
            steps=stage.steps,
            batch=-(-stage.batch // processes),
            lengths=stage.lengths,
            labels=recipe.labels,
            context=network.context,
            seed=(recipe.seed, number, rank),
        )
        for number, stage in enumerate(recipe.stages)
    ]


def _batch_at(stages: Sequence[Batches], step: int) -> tuple[Tensor, ...]:
    return (
        stages[0][step] if step < len(stages[0]) else _batch_at(stages[1:], step - len(stages[0]))
    )


def _loss(logits: Tensor, targets: Tensor, kind: str) -> Tensor:
    by_frame = (
        -(logits.log_softmax(2) * (targets if targets.ndim == 3 else targets[:, None]))
        .sum(2)
        .mean(0)
    )
    if kind == "last":
        return by_frame[-1]
    if kind == "ramp":
        weights = torch.arange(1, len(by_frame) + 1, device=by_frame.device)
        return (by_frame * weights).sum() / weights.sum()
    return by_frame.mean()
