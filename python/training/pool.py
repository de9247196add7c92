"""A pool of tuned examples on disk.

Tuning and measuring an example cost far more than learning from it, so each is used many times.
Shards are plain arrays and depend on the recipe's seed alone, so an interrupted run makes only the
rest.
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
from numpy.typing import NDArray
from tqdm import tqdm

from ..blas import one_blas_thread
from ..classification.looks import WORTH_A_LOOK
from ..files import atomic_write
from ..measures import look_at
from ..measures.traces import LARGEST
from ..metadata import UNKNOWN
from ..model import Samples
from ..modulations import MODULATIONS
from .mixture import as_family_targets
from .recipe import Recipe, Stage
from .tuned_examples import tuned_examples

SHARD = 2000  # examples
LEAD = 64  # samples kept before each example, as its context
FRAME = 256
# Examples are cut to one of these numbers of frames, so that a batch needs no padding.
RUNGS = np.array([1, 2, 3, 4, 5, *(n << shift for shift in range(1, 9) for n in (3, 4))])
TRACE_STEP = LARGEST / 127
# Where an observation's first look falls, in frames, and how often. 0 is anywhere.
FIRST_LOOKS = {1: 0.04, 2: 0.06, 4: 0.45, 0: 0.45}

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
        key = recipe.labels, data, stage.lengths, recipe.captures
        return cls(key, stage.pool or recipe.pool, recipe.labels, make)


class Pool:
    """A supply's examples, in a folder that other networks may share.

    A shard's parts are `iq`, with an `index` of each example's first sample, frames and kind; and
    `measures` and `traces`, with `looks`, of each example's first row in those, rows and kind.
    """

    def __init__(self, folder: Path, supply: Supply, seed: int, stage: int = 0) -> None:
        self._supply, self._seed = supply, (seed, stage)
        self._stem = folder / _digest(self._seed, *supply.key)
        self._kinds = list(dict.fromkeys([*supply.labels, UNKNOWN, *MODULATIONS]))
        self.targets = as_family_targets(self._kinds, supply.labels)
        """For each kind."""
        self.shards = -(-supply.size // SHARD)

    @one_blas_thread
    def fill(self, numbers: Sequence[int], with_looks: bool, progress: bool) -> None:
        self._stem.parent.mkdir(parents=True, exist_ok=True)
        for number in tqdm(numbers, "examples", unit="shard", disable=not progress):
            if not self._path(number, "index").exists():
                self._make(number)
            if with_looks and not self._path(number, "looks").exists():
                self.measure(number)

    def read(self, number: int, part: str) -> NDArray:
        return np.asarray(np.load(self._path(number, part), "r"))

    def _path(self, number: int, part: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}-{number:04}-{part}.npy")

    def _save(self, number: int, part: str, values: NDArray) -> None:
        with atomic_write(self._path(number, part)) as file:
            np.save(file, values)

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self._seed, spawn_key=[0, purpose, number])
        )

    def _make(self, number: int) -> None:
        examples, rows, pieces, first = self._supply.make(self._random(1, number)), [], [], 0
        for samples, label in itertools.islice(examples, min(SHARD, self._supply.size)):
            needed = -(-(len(samples) - LEAD - FRAME // 4 + 1) // FRAME)
            frames = RUNGS[np.searchsorted(RUNGS, needed, "right") - 1]
            piece = np.zeros(LEAD + frames * FRAME, np.complex64)
            piece[: len(samples)] = samples[: len(piece)] / (np.abs(samples).max() + 1e-30) * 100
            pieces.append(piece.view(np.float32).reshape(-1, 2).astype(np.float16))
            rows.append(
                [first, frames, self._kinds.index(label if label in self._kinds else UNKNOWN)]
            )
            first += len(piece)
        self._save(number, "iq", np.concatenate(pieces))
        self._save(number, "index", np.array(rows))

    def measure(self, number: int) -> None:
        iq, random = self.read(number, "iq"), self._random(2, number)
        rows, measures, traces = [], list[NDArray](), []
        for first, frames, kind in self.read(number, "index").tolist():
            own = iq[first + LEAD :][: frames * FRAME].astype(np.float32).view(np.complex64)[:, 0]
            ends = _look_ends(len(own) - int((own[::-1] != 0).argmax()), random)
            rows.append([len(measures), len(ends), kind])
            for look in (look_at(own[:end]) for end in ends):
                measures.append(look.measures.astype(np.float16))
                traces.append(
                    np.rint(look.traces.ravel() / TRACE_STEP).clip(-127, 127).astype(np.int8)
                )
        self._save(number, "measures", np.stack(measures))
        self._save(number, "traces", np.stack(traces))
        self._save(number, "looks", np.array(rows))


def _look_ends(count: int, random: np.random.Generator) -> list[int]:
    """As the engine looks: first when its rule may stop, then at each doubling, and at the end."""
    frames = random.choice(list(FIRST_LOOKS), p=list(FIRST_LOOKS.values()))
    end = FRAME * (
        frames or int(np.geomspace(4, max(2 * count / FRAME, 4), 16)[random.integers(16)])
    )
    ends = []
    while WORTH_A_LOOK * end < count:
        ends.append(int(end))
        end *= 2
    return [*ends, count if count <= 4 * FRAME else int(count * min(random.uniform(0.9, 1.2), 1))]


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]
