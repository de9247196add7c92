"""Training a classifier: its batches, stage by stage, and its loss."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, distributed, nn

from ..errors import SettingError
from .data import SignalBatches
from .descent import descend, place
from .networks import StreamingNetwork, build_network
from .pool import Pool, Supply
from .pooled_batches import PooledBatches
from .precision import has_bfloat16
from .recipe import Recipe


class Batches(Protocol):
    """Each is the network's first input, targets for the whole or for each frame, and any other."""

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
        if network.looks:
            raise SettingError("this network learns from tuned examples, so give the recipe a pool")
        return optimise(
            network, _stage_batches(recipe, network), recipe, checkpoint, device, progress
        )
    folder = pool or pool_beside(checkpoint)
    pools = [
        filled_pool(
            Pool(folder, Supply.generated(recipe, stage), recipe.seed, at), network, progress
        )
        for at, stage in enumerate(recipe.stages)
    ]
    # Examples are dear, so a stage also draws on those of the stages before it.
    stages = [pooled_batches(pools[: at + 1], recipe, at, network) for at in range(len(pools))]
    return optimise(network, stages, recipe, checkpoint, device, progress)


def pool_beside(checkpoint: Path) -> Path:
    return checkpoint.with_suffix("").with_suffix(".pool")


def filled_pool(pool: Pool, network: StreamingNetwork, progress: bool) -> Pool:
    """Each process makes its share."""
    rank, processes = place()
    pool.fill(range(rank, pool.shards, processes), network.looks, progress and not rank)
    if processes > 1:
        distributed.barrier()
    return pool


def pooled_batches(
    pools: Sequence[Pool], recipe: Recipe, stage_number: int, network: StreamingNetwork
) -> PooledBatches:
    (rank, processes), stage = place(), recipe.stages[stage_number]
    batch, seed = -(-stage.batch // processes), (recipe.seed, stage_number, rank)
    return PooledBatches(
        pools, network, steps=stage.steps, batch=batch, longest=recipe.max_samples, seed=seed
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
    # Measures need few digits, and a processor that has bfloat16 is then over twice as fast.
    is_halved = network.looks and has_bfloat16(device)

    def loss_at(trained: nn.Module, step: int) -> Tensor:
        first, targets, *others = (each.to(device) for each in _batch_at(stages, step))
        with torch.autocast("cpu", enabled=is_halved):
            logits = trained(first, *others)
        return _loss(logits, targets, recipe.loss)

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
