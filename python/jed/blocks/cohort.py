"""The blocks that run together, since GNU Radio does not tell a block its flowgraph."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from .base import Block

SETTLE_S = 0.1


class Cohort:
    """A flowgraph starts all of its blocks before it calls any, so the first call closes this."""

    _open: ClassVar[Cohort | None] = None
    _joining: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._stopped: list[Block] = []
        self._lock = threading.Lock()

    @classmethod
    def join(cls, block: Block) -> Cohort:
        with cls._joining:
            cohort = cls._open = cls._open or cls()
            cohort.blocks.append(block)
            return cohort

    def close(self) -> None:
        if Cohort._open is self:
            Cohort._open = None

    def save_buffers(self, block: Block) -> None:
        """Save the buffers of all that have stopped, as they are at one moment.

        Threads stop in any order. Were each block to save its own buffers, a sample on its way
        between two of them could be saved by both or by neither.
        """
        with self._lock:
            self._stopped.append(block)
            stopped = [each for each in self._stopped if each.cohort is self]
            interrupted = [each for each in stopped if not each.is_finished()]
            if not interrupted:  # other blocks may still be reading
                for outlet in block.outlets:
                    outlet.save(0)
                return
            outlets = [outlet for each in stopped for outlet in each.outlets]
            unread: list[int] | None = None
            while True:
                for each in interrupted:
                    each.inlet.save()
                before, unread = unread, [outlet.unread() for outlet in outlets]
                if unread == before:
                    break
                if any(unread) and len(self._stopped) == len(self.blocks):
                    time.sleep(SETTLE_S)  # a stock block may be in its last call
            for outlet, count in zip(outlets, unread, strict=True):
                outlet.save(count)
