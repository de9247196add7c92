"""Training on a user's own data, from scratch or from a finished model."""

from __future__ import annotations

import copy
import hashlib
import os
import shutil
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from ..datasets import Dataset, Split, open_dataset, split_path
from ..datasets.split import TRAINING, VALIDATION
from ..errors import SettingError
from ..metadata import UNKNOWN, Metadata
from ..model import Model, load_model
from ..stop_fit import StopFit
from .exporting import export
from .fine_tuning import Rehearsal, network_of
from .fit import Batches, filled_pool, optimise, pool_beside, pooled_batches
from .mixture import as_targets
from .networks import build_network
from .networks.general import GeneralNetwork
from .pipeline import check_output, finishing, refuse_taken, training_on
from .pool import FRAME, LEAD, SHARD, Pool, Supply
from .pooled_batches import PooledBatches
from .recipe import Recipe, Stage, load_recipe
from .recorded_examples import recorded_examples
from .stopping import checkpoints_for, fit_looks, fit_stop_rule, with_stop_fit

VERSIONS = 100  # of each example, each cut and disturbed another way
MOST_EXAMPLES = 400_000
PASSES = 8
BATCH = 64
# Adding to a model: its rate, its least steps, and the generated examples that it rehearses on.
GENTLE_RATE, FEWEST_STEPS, REHEARSED = 8e-4, 1200, 16_000
STOP_EXAMPLES, LONGEST_FITTED = 2000, 1 << 14


def train_on(
    data: str | PathLike[str],
    output: Path | str,
    *,
    parent: str | PathLike[str] | None = None,
    recipe: Recipe | None = None,
    steps: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = True,
) -> Model | None:
    """Train on labelled recordings, and save beside `output` which of them were held out.

    With a `parent`, the model is that one with the data's labels added. Otherwise `recipe` gives
    the network, and the data gives all the labels. It resumes, as `train` does.
    """
    output, base = Path(output), recipe or load_recipe("general")
    check_output(output)
    start = None if parent is None else load_model(parent)
    network_before = network_of(start) if start else None
    known = start.labels if start else base.labels
    examples = open_dataset(data, known)
    new = [name for name in examples.names if name != UNKNOWN and not (start and name in known)]
    labels = [*known, *new] if start else new
    if len(labels) < 2:
        raise SettingError(
            f"{data} has only the label {', '.join(examples.names)}; "
            "give more, or add it with --from general"
        )
    split = Split.draw(examples, base.seed, validates=start is None)
    numbers = split.examples(examples, TRAINING)
    size = int(np.clip(VERSIONS * len(numbers), 2 * SHARD, MOST_EXAMPLES))
    own = Supply(
        (examples.identity(), labels),
        size,
        labels,
        partial(recorded_examples, examples, numbers, LEAD, True),
    )
    steps = max(FEWEST_STEPS, PASSES * size // BATCH) if steps is None else steps
    plan = _plan(base, start, labels, examples, steps)

    checkpoint = output.with_suffix(".checkpoint.npz")
    # Its batches are small, so more threads gain little and stall a busy machine.
    with training_on(device, 1 if threads is None else threads) as chosen:
        torch.manual_seed(plan.seed)
        network = copy.deepcopy(network_before) or build_network(len(labels), **plan.network)
        if network.context > LEAD:
            raise SettingError(f"a network for --data may have a context of at most {LEAD} samples")

        def draw(supply: Supply) -> PooledBatches:
            pool = Pool(pool_beside(checkpoint), supply, plan.seed)
            return pooled_batches([filled_pool(pool, network, progress)], plan, 0, network)

        batches: Batches = draw(own)
        if network_before:
            assert isinstance(network, GeneralNetwork)
            network.add_classes(len(new))
            batches = Rehearsal(draw(own), draw(_rehearsal(labels, new)), network_before)
        network = optimise(
            network.train(), [batches], plan, checkpoint, chosen, progress, start is None
        )
    if int(os.environ.get("RANK", 0)) > 0:
        return None

    about = (
        start.metadata
        if start
        else Metadata(
            tuple(labels),
            network.stride,
            network.context,
            self_tuning=True,
            least_confidence=plan.least_confidence,
            rule=plan.rule,
            looks=network.looks,
            training={"network": plan.network},
        )
    )
    taught = {
        "labels": examples.names,
        "examples": len(numbers),
        "steps": steps,
        "from": start and start.name,
    }
    about = replace(about, labels=tuple(labels), training=about.training | {"recordings": taught})
    with finishing(output) as draft:
        # A fit that goes by rank suits any labels, so a parent's is kept.
        stop = about.stop if about.stop and about.stop.ranked else None
        model = export(network, draft, replace(about, stop=stop))
        with_stop_fit(draft, draft, stop or _fit_stop(model, examples, split, plan.seed))
        refuse_taken(output)  # before its split is replaced
        split.save(split_path(output))
    shutil.rmtree(pool_beside(checkpoint))
    return load_model(output)


def _plan(
    base: Recipe, start: Model | None, labels: list[str], data: Dataset, steps: int
) -> Recipe:
    origin = hashlib.sha256(start.path.read_bytes()).hexdigest()[:16] if start else ""
    return replace(
        base,
        captures=0.0,
        network=start.metadata.training["network"] if start else base.network,
        labels=labels,
        recordings=data.identity() + origin,
        data={},
        stages=[Stage(steps, BATCH, [FRAME], {"recordings": 1})],
        learning_rate=GENTLE_RATE if start else base.learning_rate,
        weight_decay=0 if start else base.weight_decay,
    )


def _rehearsal(labels: list[str], new: list[str]) -> Supply:
    """The general recipe's signals, less any that the user is now giving a name to."""
    general = load_recipe("general")
    supply, taken = Supply.generated(general, general.stages[-1]), {name.lower() for name in new}
    return Supply(
        (*supply.key, labels),
        REHEARSED,
        labels,
        lambda random: (each for each in supply.make(random) if each[1].lower() not in taken),
    )


def _fit_stop(model: Model, data: Dataset, split: Split, seed: int) -> StopFit:
    numbers = split.examples(data, VALIDATION)
    numbers = numbers if len(numbers) else split.examples(data, TRAINING)
    # A few recordings must stand for many, so they are disturbed.
    source = recorded_examples(
        data, numbers, 0, len(numbers) < STOP_EXAMPLES, np.random.default_rng([seed, 1])
    )
    rows, truths = zip(
        *((row[:LONGEST_FITTED].copy(), label) for row, label in islice(source, STOP_EXAMPLES)),
        strict=True,
    )
    longest = max(int(np.percentile([len(row) for row in rows], 90)), 2 * model.stride)
    if model.metadata.looks:
        return fit_looks(model, zip(rows, truths, strict=True), longest)
    spacing, length = checkpoints_for(longest, model.stride)
    outputs = model.predict_ragged(rows, length // model.stride, calibrated=False)
    return fit_stop_rule(
        outputs[:, spacing - 1 :: spacing], as_targets(truths, model.labels), model.stride, spacing
    )
