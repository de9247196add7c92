"""What the classifier's engine and the scanner both offer to whatever feeds them."""

from __future__ import annotations

from typing import Protocol, TypeVar

from numpy.typing import ArrayLike

from .anchor import Anchor

Result = TypeVar("Result")


class Consumer(Protocol[Result]):
    anchor: Anchor

    @property
    def position(self) -> int: ...
    def push(self, samples: ArrayLike) -> list[Result]: ...
    def reset(self, skipped: int = 0) -> list[Result]: ...
    def finish(self) -> list[Result]: ...
