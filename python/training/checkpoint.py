"""Checkpoints: plain arrays in an .npz file, so that resuming never unpickles anything."""

from __future__ import annotations

import json
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from ..errors import JedError
from ..files import atomic_write

FORMAT_VERSION = 1


class Plan(Protocol):
    """What any recipe says about its training."""

    @property
    def steps(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def weight_decay(self) -> float: ...
    def training_keys(self) -> dict[str, Any]:
        """The keys that must not change between a run and its resumption."""


def save_checkpoint(
    path: Path, plan: Plan, step: int, network: nn.Module, optimisers: Sequence[Optimizer]
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, moments in optimiser.state_dict()["state"].items():
            for name, value in moments.items():
                tensors[f"optimiser{number}/{parameter}/{name}"] = value
    header = {"format_version": FORMAT_VERSION, "step": step, "recipe": plan.training_keys()}
    arrays: dict[str, Any] = {name: value.cpu().numpy() for name, value in tensors.items()}
    with atomic_write(path) as file:
        np.savez(file, header=json.dumps(header), **arrays)


def load_checkpoint(
    path: Path, plan: Plan, network: nn.Module, optimisers: Sequence[Optimizer]
) -> int:
    """Restore the network and its optimisers, and return the number of steps already taken."""
    groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    try:
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format_version"] > FORMAT_VERSION:
                raise JedError(f"{path} is from a newer gr-jed; upgrade to resume it")
            if header["recipe"] != json.loads(json.dumps(plan.training_keys())):
                raise JedError(f"{path} is from another recipe; remove it or use another output")
            for key in set(arrays) - {"header"}:
                group, name = key.rsplit("/", 1)
                groups[group][name] = torch.from_numpy(arrays[key])
        network.load_state_dict(groups["network"])
    except JedError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile):
        raise JedError(
            f"{path} is damaged or is not a checkpoint of this network, as one of the earlier "
            "general is not; remove it to start again"
        ) from None
    for number, optimiser in enumerate(optimisers):
        prefix = f"optimiser{number}/"
        state = {
            int(group.removeprefix(prefix)): moments
            for group, moments in groups.items()
            if group.startswith(prefix)
        }
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return int(header["step"])
