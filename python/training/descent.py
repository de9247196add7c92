"""Gradient descent with checkpoints, for one process or for several under torchrun."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer
from tqdm import tqdm

from ..errors import JedError
from .checkpoint import Plan, load_checkpoint, save_checkpoint
from .precision import SingleMuon, has_bfloat16

CHECKPOINT_SECONDS = 30
WARM_UP_STEPS = 50
DECAY_SHARE = 0.6  # of the run, over which the learning rate falls to zero


def descend(
    network: nn.Module,
    plan: Plan,
    checkpoint: Path,
    loss_at: Callable[[nn.Module, int], Tensor],
    progress: bool,
) -> None:
    """Take the plan's steps, or those that `checkpoint` has not."""
    rank, processes = place()
    optimisers = _optimisers(network, plan)
    first = load_checkpoint(checkpoint, plan, network, optimisers) if checkpoint.exists() else 0
    trained = DistributedDataParallel(network) if processes > 1 else network

    saved_at, smoothed = time.monotonic(), None
    with tqdm(
        total=plan.steps,
        initial=first,
        unit="step",
        mininterval=1,
        disable=rank > 0 or not progress,
    ) as progress_bar:
        for step in range(first, plan.steps):
            # Seeding each step makes dropout the same whether or not the run was interrupted.
            torch.manual_seed(hash((plan.seed, step, rank)))
            loss = loss_at(trained, step)
            _update(network, optimisers, loss, plan, step)
            smoothed = loss.item() if smoothed is None else 0.99 * smoothed + 0.01 * loss.item()
            progress_bar.set_postfix_str(f"loss {smoothed:.4g}", refresh=False)
            progress_bar.update()
            due = step + 1 == plan.steps or time.monotonic() > saved_at + CHECKPOINT_SECONDS
            if due and rank == 0:
                save_checkpoint(checkpoint, plan, step + 1, network, optimisers)
                saved_at = time.monotonic()


def place() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    if distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def _optimisers(network: nn.Module, plan: Plan) -> list[Optimizer]:
    # Muon gets an LSTM off chance far sooner than Adam does, but is for wide matrices only.
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for parameter in network.parameters():
        (matrices if parameter.ndim == 2 and min(parameter.shape) > 8 else others).append(parameter)
    optimisers: list[Optimizer] = [torch.optim.Adam(others)] if others else []
    if matrices:
        muon = torch.optim.Muon if has_bfloat16(matrices[0].device) else SingleMuon
        optimisers.append(
            muon(matrices, weight_decay=plan.weight_decay, adjust_lr_fn="match_rms_adamw")
        )
    return optimisers


def _update(
    network: nn.Module, optimisers: list[Optimizer], loss: Tensor, plan: Plan, step: int
) -> None:
    network.zero_grad()
    loss.backward()
    if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise JedError(f"training diverged at step {step}; try a lower learning_rate")
    share = min(1, (step + 1) / WARM_UP_STEPS, (1 - step / plan.steps) / DECAY_SHARE)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = plan.learning_rate * share
        optimiser.step()
