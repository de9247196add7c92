"""What the classifier's engine and the scanner both offer to whatever feeds them."""

from __future__ import annotations

from typing import Generic, Protocol, TypeVar

from numpy.typing import ArrayLike

from .anchor import Anchor
from .signal import Signal

Result = TypeVar("Result")


class Consumer(Protocol[Result]):
    anchor: Anchor

    @property
    def position(self) -> int: ...
    def push(self, samples: ArrayLike) -> list[Result]: ...
    def reset(self, skipped: int = 0) -> list[Result]: ...
    def finish(self) -> list[Result]: ...


class Wrapper(Generic[Result]):
    """Stands in for a consumer. A subclass adds its own work to `push`, `reset` or `finish`."""

    def __init__(self, inner: Consumer[Result]) -> None:
        self.inner = inner

    @property
    def position(self) -> int:
        return self.inner.position

    @property
    def anchor(self) -> Anchor:
        return self.inner.anchor

    @anchor.setter
    def anchor(self, anchor: Anchor) -> None:
        self.inner.anchor = anchor

    @property
    def ongoing(self) -> list[Signal]:
        """A scanner's signals that have not ended."""
        return getattr(self.inner, "ongoing", [])

    def push(self, samples: ArrayLike) -> list[Result]:
        return self.inner.push(samples)

    def reset(self, skipped: int = 0) -> list[Result]:
        return self.inner.reset(skipped)

    def finish(self) -> list[Result]:
        return self.inner.finish()
