"""From a recipe to a finished model file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed

from ..errors import JedError, SettingError, check_count
from ..files import atomic_write, check_writable, refuse_existing
from ..metadata import Metadata
from ..model import Model
from .exporting import export
from .fit import fit
from .recipe import Recipe
from .stopping import add_stop_rule


def train(
    recipe: Recipe,
    output: Path | str,
    *,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = True,
    stop_rule: bool = True,
    pool: Path | None = None,
) -> Model | None:
    """Train, resuming from the checkpoint beside `output` if there is one, export, and fit
    the stop rule.

    Under torchrun the processes share each batch; the first writes the model and returns it.
    """
    output = Path(output)
    check_output(output)
    with training_on(device, threads) as chosen:
        network = fit(recipe, output.with_suffix(".checkpoint.npz"), chosen, progress, pool)
    if int(os.environ.get("RANK", 0)) > 0:
        return None
    metadata = Metadata(
        labels=tuple(recipe.labels),
        stride=network.stride,
        context=network.context,
        samples_per_symbol=recipe.samples_per_symbol,
        unknown_level=recipe.unknown_level,
        self_tuning=recipe.pool > 0,
        least_confidence=recipe.least_confidence,
        rule=recipe.rule if stop_rule else None,
        looks=network.looks,
        training=_training_ranges(recipe),
    )
    with finishing(output) as draft:
        export(network, draft, metadata)
        if stop_rule:
            add_stop_rule(
                draft,
                draft,
                recipe.mixture(recipe.validation_data),
                max_samples=recipe.max_samples,
                examples=recipe.validation_examples,
                seed=recipe.seed,
                progress=progress,
            )
    return Model(output)


def check_output(output: Path) -> None:
    refuse_existing(output)
    check_writable(output)


@contextmanager
def finishing(output: Path) -> Iterator[Path]:
    """Give a path for the model, and copy it to `output` once it is complete.

    A run that is interrupted, or finds that `output` has been taken, resumes from its checkpoint.
    """
    with tempfile.TemporaryDirectory() as folder:
        yield (draft := Path(folder) / output.name)
        refuse_taken(output)
        with atomic_write(output, replace=False) as file:
            file.write(draft.read_bytes())


def refuse_taken(output: Path) -> None:
    if os.path.lexists(output):
        raise JedError(
            f"{output} appeared during training and was left alone; "
            "move it, and run this again to finish from the checkpoint"
        )


@contextmanager
def training_on(device: str, threads: int | None) -> Iterator[torch.device]:
    if threads is not None:
        check_count("threads", threads, 1, 4096)
        torch.set_num_threads(threads)
    cuda = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not cuda:
        raise SettingError("PyTorch finds no CUDA device here; use --device cpu")
    if cuda:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        distributed.init_process_group("nccl" if cuda else "gloo")
    # An LSTM's fading gradients become denormal numbers, which are many times slower.
    # NumPy warns if it first looks at them after they are turned off.
    np.finfo(np.float32), np.finfo(np.float64)
    torch.set_flush_denormal(True)
    try:
        yield torch.device("cuda" if cuda else "cpu")
    finally:
        torch.set_flush_denormal(False)
        if distributed.is_initialized():
            distributed.destroy_process_group()


def _training_ranges(recipe: Recipe) -> dict[str, Any]:
    last = recipe.stages[-1]
    return {
        "network": recipe.network,
        "seed": recipe.seed,
        "examples": sum(stage.steps * stage.batch for stage in recipe.stages),
        "lengths": sorted({length for stage in recipe.stages for length in stage.lengths}),
        "pool": recipe.pool,
        "data": {
            name: {"weight": weight, "labels": scenario.labels, "ranges": scenario.as_text()}
            for name, (scenario, weight) in zip(last.data, recipe.mixture(last.data), strict=True)
        },
    }
