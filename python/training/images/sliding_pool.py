"""Examples that are dearer than steps, and so stay in use for a while."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

from ...errors import check_count, check_range

Item = TypeVar("Item")
Seed = tuple[int, ...]


class SlidingPool(Generic[Item]):
    """Holds `size` items, of which `pace` a step give way to new ones.

    What it holds depends on the seed and the step alone, so a resumed run is as an unbroken one.
    """

    def __init__(self, make: Callable[[Seed], Item], size: int, pace: float) -> None:
        check_count("the pool's size", size, 1, 100_000)
        check_range("the number of new examples a step", pace, 0, 1000)
        self._make, self._size, self._pace = lru_cache(int(1.5 * size))(make), int(size), pace

    def all_at(self, seed: Seed, step: int) -> list[Item]:
        first = int(step * self._pace)
        return [self._make((*seed, number)) for number in range(first, first + self._size)]

    def some_at(self, seed: Seed, step: int, count: int, random: np.random.Generator) -> list[Item]:
        numbers = int(step * self._pace) + random.integers(self._size, size=count)
        return [self._make((*seed, number)) for number in numbers.tolist()]
