"""Training on a user's own data, from scratch or from a finished model."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from ..datasets import Dataset, Split, open_dataset, split_path
from ..datasets.split import TRAINING, VALIDATION
from ..dsp.samples import sanitised
from ..errors import SettingError, check_count
from ..metadata import UNKNOWN, Metadata
from ..model import Model, load_model
from ..stop_fit import StopFit
from .exporting import export
from .fit import Batches, filled_pool, optimise, pool_beside, pooled_batches
from .mixture import as_targets
from .networks import build_network
from .pipeline import check_output, finishing, refuse_taken, training_on
from .pool import FRAME, LEAD, SHARD, Pool, Supply
from .pooled_batches import PooledBatches
from .reading_back import network_of
from .recipe import Recipe, Stage, load_recipe
from .recorded_examples import recorded_examples
from .row_batches import RowBatches
from .stopping import checkpoints_for, fit_looks, fit_stop_rule, with_stop_fit
from .teaching import Contrast, Teaching

VERSIONS = 100  # of each example that is tuned, each cut and disturbed another way
MOST_EXAMPLES = 400_000
PASSES, ROW_PASSES, BATCH, FEWEST_STEPS = 8, 12, 64, 1200
CONTRASTED = 12_000  # generated examples, that a model being added to must tell the user's from
STOP_EXAMPLES, LONGEST_FITTED = 2000, 1 << 14


def train_on(
    data: str | PathLike[str],
    output: Path | str,
    *,
    parent: str | PathLike[str] | None = None,
    recipe: Recipe | None = None,
    steps: int | None = None,
    seed: int | None = None,
    tuner: bool | None = None,
    renamed: Mapping[str, str] | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = True,
) -> Model | None:
    """Train on labelled recordings, and save beside `output` which of them were held out.

    With a `parent`, the model is that one with the data's labels added. Otherwise `recipe` gives
    the network, and the data gives all the labels. Examples go through the `tuner` unless they
    are short, centred rows. `renamed` replaces labels in the data. It resumes, as `train` does.
    """
    output = Path(output)
    check_output(output)
    if steps is not None:
        check_count("steps", steps, 1, 10**9)
    start = None if parent is None else load_model(parent)
    network_before = network_of(start) if start else None
    examples = open_dataset(data, (start or load_recipe("general")).labels, renamed)
    labels = [name for name in examples.names if name != UNKNOWN]
    if len(labels) < 2 and not start:
        raise SettingError(
            f"{data} has only the label {', '.join(examples.names)}; "
            "give more, or add it with --from general"
        )
    base, tunes = _recipe_for(examples, load_recipe("general") if start else recipe, tuner)
    seed = (recipe or base).seed if seed is None else seed
    base = replace(base, seed=seed)
    split = Split.draw(examples, base.seed, validates=start is None)
    numbers = split.examples(examples, TRAINING)
    size = int(np.clip(VERSIONS * len(numbers), SHARD * (1 if start else 2), MOST_EXAMPLES))
    usual = PASSES * size if tunes else min(ROW_PASSES * len(numbers), PASSES * MOST_EXAMPLES)
    batch = BATCH if tunes else base.stages[-1].batch
    steps = steps or max(FEWEST_STEPS, usual // batch)
    teaching = start and Teaching(start, examples, numbers)
    plan = replace(
        base,
        captures=0.0,
        network=teaching.options() if teaching else base.network,
        labels=teaching.labels if teaching else labels,
        recordings=examples.identity() + _origin(start, tunes),
        data={},
        stages=[Stage(steps, batch, [FRAME], {"recordings": 1})],
    )

    checkpoint = output.with_suffix(".checkpoint.npz")
    # Its batches are small, so more threads gain little and stall a busy machine.
    with training_on(device, 1 if threads is None else threads) as chosen:
        torch.manual_seed(plan.seed)
        network = (
            teaching.network(network_before)
            if teaching and network_before
            else build_network(len(labels), **plan.network)
        )
        if tunes and network.context > LEAD:
            raise SettingError(f"through the tuner, a network's context may be at most {LEAD}")

        def draw(supply: Supply) -> PooledBatches:
            # More examples than the steps would use are not worth making.
            needed = replace(supply, size=min(supply.size, steps * BATCH))
            pool = Pool(pool_beside(checkpoint), needed, plan.seed)
            return pooled_batches([filled_pool(pool, network, progress)], plan, 0, network)

        make = partial(recorded_examples, examples, numbers, LEAD, True)
        names = examples.names if teaching else labels
        own = Supply((examples.identity(), names), size, names, make)
        batches: Batches
        if teaching:
            batches = Contrast(draw(own), draw(teaching.others(CONTRASTED)))
        else:
            batches = draw(own) if tunes else RowBatches(examples, numbers, plan, network)
        network = optimise(network, [batches], plan, checkpoint, chosen, progress, start is None)
    if int(os.environ.get("RANK", 0)) > 0:
        return None

    about = (start and start.metadata) or Metadata(
        tuple(labels),
        network.stride,
        network.context,
        samples_per_symbol=4 if tunes else plan.samples_per_symbol,
        self_tuning=tunes,
        least_confidence=plan.least_confidence,
        rule=plan.rule,
        looks=network.looks,
    )
    taught = {
        "labels": examples.names,
        "examples": len(numbers),
        "steps": steps,
        "from": start and start.name,
    }
    about = replace(
        about,
        labels=tuple(plan.labels),
        training=about.training | {"network": plan.network, "recordings": taught},
        devices=teaching.devices if teaching else {},
    )
    with finishing(output) as draft:
        # A fit that goes by rank suits any labels, so a parent's is kept.
        stop = about.stop if about.stop and about.stop.ranked else None
        model = export(network, draft, replace(about, stop=stop))
        most = min(STOP_EXAMPLES, max(steps * BATCH // PASSES, 200))
        with_stop_fit(draft, draft, stop or _fit_stop(model, examples, split, plan.seed, most))
        refuse_taken(output)  # before its split is replaced
        if start and split_path(start.path).is_file():
            split = split.after(Split.load(split_path(start.path)))
        split.save(split_path(output))
    shutil.rmtree(pool_beside(checkpoint), ignore_errors=True)
    return load_model(output)


def _recipe_for(data: Dataset, given: Recipe | None, tuner: bool | None) -> tuple[Recipe, bool]:
    """And whether examples go through the tuner."""
    needs_tuner = given is not None and build_network(2, **given.network).looks
    if needs_tuner and tuner is False:
        raise SettingError("the general network needs the tuner; leave out --no-tuner")
    tunes = (needs_tuner or not data.is_short_and_centred()) if tuner is None else tuner
    return given or load_recipe("general" if tunes else "rows"), tunes


def _origin(start: Model | None, tunes: bool) -> str:
    """What else a checkpoint depends on."""
    if start:
        return hashlib.sha256(start.path.read_bytes()).hexdigest()[:16]
    return "" if tunes else "untuned"


def _fit_stop(model: Model, data: Dataset, split: Split, seed: int, most: int) -> StopFit:
    numbers = split.examples(data, VALIDATION)
    numbers = numbers if len(numbers) else split.examples(data, TRAINING)
    random = np.random.default_rng([seed, 1])
    # A few recordings must stand for many, so they are disturbed.
    source = recorded_examples(data, numbers, 0, len(numbers) < most, random)
    if not model.metadata.self_tuning:
        source = (
            (sanitised(data.read(number, 0, LONGEST_FITTED).iq), data.names[data.labels[number]])
            for number in random.permutation(numbers)
        )
    rows, truths = zip(
        *((row[:LONGEST_FITTED].copy(), label) for row, label in islice(source, most)), strict=True
    )
    longest = max(int(np.percentile([len(row) for row in rows], 90)), 2 * model.stride)
    if model.metadata.looks:
        return fit_looks(model, zip(rows, truths, strict=True), longest)
    spacing, length = checkpoints_for(longest, model.stride)
    outputs = model.predict_ragged(rows, length // model.stride, calibrated=False)
    return fit_stop_rule(
        outputs[:, spacing - 1 :: spacing], as_targets(truths, model.labels), model.stride, spacing
    )
