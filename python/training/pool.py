"""A pool of tuned examples on disk.

Tuning an example costs ten times as much as learning from it, so each is used many times. Shards
are plain arrays and depend on the recipe's seed alone, so an interrupted run makes only the rest.
"""

from __future__ import annotations

import hashlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from ..files import atomic_write
from ..model import Samples
from .networks import StreamingNetwork
from .recipe import Recipe, Stage
from .tuned_examples import tuned_examples

SHARD = 2000  # examples
SAMPLE_EXAMPLES = 2048
LEAD = 64  # samples kept before each example, as its context
FRAME = 256
# Examples are cut to one of these numbers of frames, so that a batch needs no padding.
RUNGS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64])


Examples = Iterator[tuple[Samples, str]]


@dataclass(frozen=True)
class Supply:
    """`size` examples from `make`. They depend only on `key` and its random generator."""

    key: tuple[object, ...]
    size: int
    labels: Sequence[str]
    make: Callable[[np.random.Generator], Examples]

    @classmethod
    def generated(cls, recipe: Recipe, stage: Stage) -> Supply:
        data = {name: [weight, recipe.data[name]] for name, weight in stage.data.items()}
        make = partial(
            tuned_examples,
            recipe.mixture(stage.data),
            stage.lengths,
            LEAD,
            captures=recipe.captures,
        )
        return cls(
            (recipe.labels, data, stage.lengths, recipe.captures), recipe.pool, recipe.labels, make
        )


class Pool:
    """A supply's examples, in a folder that other networks may share."""

    def __init__(
        self, folder: Path, supply: Supply, recipe: Recipe, network: StreamingNetwork
    ) -> None:
        self._supply, self._seed, self._network = supply, recipe.seed, network
        self._stem = folder / _digest(recipe.seed, *supply.key)
        self._kept_for = _digest(recipe.network["name"])
        self.shards, self.classes = -(-supply.size // SHARD), len(supply.labels)

    def fill(self, numbers: Sequence[int], progress: bool) -> None:
        self._stem.parent.mkdir(parents=True, exist_ok=True)
        for number in tqdm(numbers, "examples", unit="shard", disable=not progress):
            if not self._path(number, "index").exists():
                self._make(number)
            if not self._path(number, self._kept_for).exists():
                self._measure(number)

    def read(self, number: int) -> tuple[NDArray, ...]:
        """A shard's samples and measures, and rows of first sample, first frame, frames, label."""
        return tuple(
            np.asarray(np.load(self._path(number, part), "r"))
            for part in ("iq", self._kept_for, "index")
        )

    def _path(self, number: int, part: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}-{number:04}-{part}.npy")

    def _save(self, number: int, part: str, values: NDArray) -> None:
        with atomic_write(self._path(number, part)) as file:
            np.save(file, values)

    def _make(self, number: int) -> None:
        labels = self._supply.labels
        random = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[0, 1, number]))
        rows, pieces = [], []
        for samples, label in itertools.islice(
            self._supply.make(random), min(SHARD, self._supply.size)
        ):
            needed = -(-(len(samples) - LEAD - FRAME // 4 + 1) // FRAME)
            frames = RUNGS[np.searchsorted(RUNGS, needed, "right") - 1]
            piece = np.zeros(LEAD + frames * FRAME, np.complex64)
            piece[: len(samples)] = samples[: len(piece)] / (np.abs(samples).max() + 1e-30) * 100
            pieces.append(piece.view(np.float32).reshape(-1, 2).astype(np.float16))
            rows.append([frames, labels.index(label) if label in labels else -1])
        counts = np.array(rows)[:, 0]
        before = np.cumsum(counts) - counts
        self._save(number, "iq", np.concatenate(pieces))
        self._save(
            number, "index", np.c_[before * FRAME + LEAD * np.arange(len(rows)), before, rows]
        )

    @torch.no_grad()
    def _measure(self, number: int) -> None:
        iq, index = (np.load(self._path(number, part)) for part in ("iq", "index"))
        network, kept = self._network, [np.zeros((0, 0), np.float16)] * len(index)
        if network.stride == FRAME:
            for rows in _alike(index[:, 2]):
                length = network.context + index[rows[0], 2] * FRAME
                batch = _stack(
                    [iq[at + LEAD - network.context :][:length] for at in index[rows, 0]]
                )
                for row, measures in zip(rows, network.measure(batch).half().numpy(), strict=True):
                    kept[row] = measures
        self._save(number, self._kept_for, np.concatenate(kept))


class PooledBatches:
    """Batches of IQ, targets and measures. A batch depends on the seed and its index alone."""

    def __init__(
        self,
        pool: Pool,
        network: StreamingNetwork,
        *,
        steps: int,
        batch: int,
        longest: int,
        seed: Sequence[int],
    ) -> None:
        self.steps, self._batch, self._longest, self._seed = steps, batch, longest, seed
        self._context, self._stride = network.context, network.stride
        self._iq, self._measures, indexes = zip(*map(pool.read, range(pool.shards)), strict=True)
        shards = np.repeat(np.arange(pool.shards), [len(index) for index in indexes])
        rows = np.c_[shards, np.concatenate(indexes)]
        self._rows = rows[np.argsort(rows[:, 3], kind="stable")]
        # An unfamiliar signal's label of -1 picks the last row.
        classes = pool.classes
        self._targets = torch.cat([torch.eye(classes), torch.full((1, classes), 1 / classes)])

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        random = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[index]))
        counts = self._rows[:, 3]
        frames = counts[random.integers(len(counts))]
        low, high = np.searchsorted(counts, [frames, frames + 1])
        return self._gather(self._rows[random.integers(low, high, self._batch)], frames)

    def sample(self) -> Tensor:
        """IQ from examples of every class and of middling length."""
        rows = self._rows[len(self._rows) // 2 :]
        chosen = rows[np.random.default_rng(0).integers(len(rows), size=SAMPLE_EXAMPLES)]
        return self._gather(chosen, rows[0, 3])[0]

    def _gather(self, rows: NDArray, frames: int) -> tuple[Tensor, ...]:
        length = min(frames * FRAME, self._longest)
        iq = _stack(
            [
                self._iq[shard][at + LEAD - self._context : at + LEAD + length]
                for shard, at in rows[:, :2].tolist()
            ]
        )
        iq = torch.nn.functional.pad(iq, (0, 0, 0, -length % self._stride))
        if not self._measures[0].size:
            return iq, self._targets[rows[:, 4]]
        measures = [
            self._measures[shard][at : at + length // FRAME]
            for shard, at in rows[:, [0, 2]].tolist()
        ]
        return iq, self._targets[rows[:, 4]], _stack(measures)


def _alike(frame_counts: NDArray) -> Iterator[NDArray]:
    """Rows of one length, few enough at a time to stay in the cache."""
    for frames in np.unique(frame_counts):
        rows = np.nonzero(frame_counts == frames)[0]
        yield from np.array_split(rows, 1 + len(rows) * frames // 128)


def _stack(rows: list[NDArray]) -> Tensor:
    return torch.from_numpy(np.stack(rows)).float()


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]
