"""The training loop, for one process or for several under torchrun."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer
from tqdm import tqdm

from ..errors import JedError, SettingError
from .checkpoint import load_checkpoint, save_checkpoint
from .data import SignalBatches
from .networks import StreamingNetwork, build_network
from .pool import Pool, PooledBatches, Supply
from .recipe import Recipe

CHECKPOINT_SECONDS = 30
WARM_UP_STEPS = 50
DECAY_SHARE = 0.6  # of the run, over which the learning rate falls to zero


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
    return optimise(network, stages, recipe, checkpoint, device, progress)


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
    (rank, processes), stage = _place(), recipe.stages[stage_number]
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
    rank, processes = _place()
    hidden = rank > 0 or not progress
    optimisers = _optimisers(network.to(device), recipe)
    first = 0
    if checkpoint.exists():
        first = load_checkpoint(checkpoint, recipe, network, optimisers)
    elif is_new:
        network.prepare(stages[-1].sample().to(device))
    trained: nn.Module = DistributedDataParallel(network) if processes > 1 else network

    saved_at = time.monotonic()
    with tqdm(
        total=recipe.steps, initial=first, unit="step", mininterval=1, disable=hidden
    ) as progress_bar:
        smoothed = None
        for step, (iq, targets, *measures) in enumerate(_batches_from(stages, first), first):
            # Seeding each step makes dropout the same whether or not the run was interrupted.
            torch.manual_seed(hash((recipe.seed, step, rank)))
            logits = trained(*(each.to(device) for each in (iq, *measures)))
            loss = _loss(logits, targets.to(device), recipe.loss)
            _update(network, optimisers, loss, recipe, step)
            smoothed = loss.item() if smoothed is None else 0.99 * smoothed + 0.01 * loss.item()
            progress_bar.set_postfix_str(f"loss {smoothed:.3f}", refresh=False)
            progress_bar.update()
            due = step + 1 == recipe.steps or time.monotonic() > saved_at + CHECKPOINT_SECONDS
            if due and rank == 0:
                save_checkpoint(checkpoint, recipe, step + 1, network, optimisers)
                saved_at = time.monotonic()
    return network.cpu().eval()


def _place() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    if distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def _optimisers(network: nn.Module, recipe: Recipe) -> list[Optimizer]:
    # Muon gets an LSTM off chance far sooner than Adam does, but is for wide matrices only.
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for parameter in network.parameters():
        (matrices if parameter.ndim == 2 and min(parameter.shape) > 8 else others).append(parameter)
    optimisers: list[Optimizer] = [torch.optim.Adam(others)] if others else []
    if matrices:
        optimisers.append(
            torch.optim.Muon(
                matrices, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"
            )
        )
    return optimisers


def _stage_batches(recipe: Recipe, network: StreamingNetwork) -> list[SignalBatches]:
    rank, processes = _place()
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


def _batches_from(stages: Sequence[Batches], first: int) -> Iterator[tuple[Tensor, ...]]:
    for batches in stages:
        yield from (batches[index] for index in range(max(first, 0), len(batches)))
        first -= len(batches)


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


def _update(
    network: nn.Module, optimisers: list[Optimizer], loss: Tensor, recipe: Recipe, step: int
) -> None:
    network.zero_grad()
    loss.backward()
    if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise JedError(f"training diverged at step {step}; try a lower learning_rate")
    share = min(1, (step + 1) / WARM_UP_STEPS, (1 - step / recipe.steps) / DECAY_SHARE)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
        optimiser.step()
