"""Saving what lies unread in a block's long buffers, which unlock() empties.

Python sees a buffer only during a call, and no call follows lock(). But a buffer is a ring that
is filled from its first address, and the performance counters say how full it is.
"""

from __future__ import annotations

import mmap
from collections import deque
from typing import Any

import numpy as np
import pmt
from gnuradio.gr.gateway import pointer_to_ndarray

from ..model import Samples


class Ring:
    """A buffer's memory, which may be read for as long as its flowgraph is not started again."""

    def __init__(self, first_items: np.ndarray) -> None:
        self._address = first_items.ctypes.data
        self._dtype = np.dtype((first_items.dtype, first_items.shape[1:]))

    def copy(self, size: int, first: int, count: int) -> np.ndarray:
        items = pointer_to_ndarray(self._address, self._dtype, size)
        return items.take(np.arange(first, first + count) % size, 0)


class Inlet:
    """A block's input buffer, from one start() to the next."""

    def __init__(self, block: Any) -> None:
        self._block, self._size = block, 0
        self._ring: Ring | None = None
        self.saved: deque[tuple[Samples, list[Any], int]] = deque()
        """Samples that `save` took, their tags, and the offset of the first."""

    def see(self, samples: Samples) -> None:
        """Learn where the buffer is and how long, from the input of a call."""
        if len(samples) and (fullness := self._fullness()):
            self._ring = self._ring or Ring(samples)
            # Too small if more has arrived since the call began, so never beyond the buffer.
            size = round(len(samples) / fullness) + 1
            if size * samples.itemsize % mmap.PAGESIZE == 0:
                self._size = max(self._size, size)

    def save(self) -> None:
        if self._ring and self._size and (count := round(self._fullness() * (self._size - 1))):
            first = self._block.nitems_read(0)
            tags = self._block.get_tags_in_window(0, 0, count)
            self.saved.append((self._ring.copy(self._size, first, count), tags, first))
            self._block.consume(0, count)

    def _fullness(self) -> float:
        detail = self._block.detail()
        if detail.input(0) is None:  # disconnected
            return 0.0
        detail.stop_perf_counters(0, 0)
        return float(detail.pc_input_buffers_full(0))


class Outlet:
    """One output of a block through one run. After unlock() it writes again what was unread."""

    def __init__(self, block: Any, port: int) -> None:
        self._block, self._port = block, port
        self._size: int = block.max_output_buffer(port)  # GNU Radio puts the true size there
        self._ring: Ring | None = None
        self._tags: deque[tuple[Any, ...]] = deque()
        self._owed = np.empty(0)
        self._saved, self._saved_from = np.empty(0), 0

    @property
    def position(self) -> int:
        """The offset that the block's next item will have."""
        return int(self._block.nitems_written(self._port)) + len(self._owed)

    @property
    def saved_count(self) -> int:
        return len(self._saved)

    def is_behind(self) -> bool:
        return len(self._owed) > 0

    def tag(self, offset: int, key: Any, value: Any, source: Any = pmt.PMT_F) -> None:
        self._tags.append((offset, key, value, source))
        self._block.add_item_tag(self._port, offset, key, value, source)

    def unread(self) -> int:
        """How many items the slowest reader has yet to read."""
        detail = self._block.detail()
        if detail.ninputs() and detail.input(0) is None:  # disconnected
            return 0
        detail.stop_perf_counters(0, 0)
        fullness: float = detail.pc_output_buffers_full(self._port)
        return max(0, round(fullness * self._size) - 1)

    def see(self, room: np.ndarray) -> None:
        """Get ready for a call whose output is `room`."""
        if self._ring is None:
            self._ring = Ring(room)
            # Not in start(), after which GNU Radio prunes tags by the count from before the lock.
            for tag in self._tags:
                self._block.add_item_tag(self._port, *tag)
        oldest = self.position - 2 * self._size
        while self._tags and self._tags[0][0] < oldest:
            self._tags.popleft()

    def catch_up(self, room: np.ndarray) -> None:
        if count := min(len(room), len(self._owed)):
            room[:count], self._owed = self._owed[:count], self._owed[count:]
            self._block.produce(self._port, count)

    def save(self, unread: int) -> None:
        self._saved_from = self._block.nitems_written(self._port) - unread
        self._saved = self._owed
        if self._ring and unread:
            items = self._ring.copy(self._size, self._saved_from, unread)
            self._saved = np.concatenate([items, self._owed]) if self.is_behind() else items

    def resume(self) -> None:
        """Go on after unlock(), with the first unread item at offset zero."""
        first, self._ring, self._owed = self._saved_from, None, self._saved
        self._tags = deque((at - first, *rest) for at, *rest in self._tags if at >= first)
