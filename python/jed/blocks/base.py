"""What the Python blocks share: staying alive, keeping errors, and noticing a silence."""

from __future__ import annotations

import sys
import time
from typing import Any

from gnuradio import gr

BUFFER_ITEMS = 1 << 17
WORK_DONE, WORK_CALLED_PRODUCE = -1, -2

# A flowgraph holds no Python reference to its blocks, and crashes if one has been collected.
_in_use: set[Block] = set()


class Block(gr.basic_block):
    """A subclass writes `step` in place of `general_work`, and `begin_stream`."""

    def __init__(self, name: str, inputs: list[Any], outputs: list[Any]) -> None:
        super().__init__(name, inputs, outputs)
        self.error: Exception | None = None
        """What stopped the block, if anything did; `run` raises it."""
        self._name, self._has_input = name, bool(inputs)
        self._input_at, self._has_run = 0.0, False
        for port in range(len(outputs)):  # the form without a port logs to standard output
            self.set_min_output_buffer(port, BUFFER_ITEMS)
        self._ask_for_a_long_input_buffer()

    def begin_stream(self) -> None:
        """Get ready for samples that count from zero."""

    def step(self, input_items: list[Any], output_items: list[Any]) -> int:
        raise NotImplementedError

    def to_basic_block(self) -> Any:
        _in_use.add(self)
        return super().to_basic_block()

    def start(self) -> bool:
        _in_use.add(self)
        self.set_relative_rate(1, 1)
        moved = self.nitems_read(0) if self._has_input else self.nitems_written(0)
        if self._has_run and not moved:
            self.begin_stream()  # a flowgraph that is run again counts from zero
        return True

    def stop(self) -> bool:
        self._ask_for_a_long_input_buffer()
        _in_use.discard(self)
        return True

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        try:
            self._has_run = True
            return self.step(input_items, output_items)
        except Exception as error:  # raising here would hang the flowgraph
            self.error = error
            print(f"{self._name.replace('_', '.', 1)} stopped: {error}", file=sys.stderr)
            return WORK_DONE

    def take_input(self, count: int) -> None:
        self.consume(0, count)
        self._input_at = time.monotonic()

    def has_waited(self, seconds: float) -> bool:
        """A Python block is not told that its input has ended, so a silence stands for that."""
        silence = time.monotonic() - self._input_at
        if silence < seconds:
            time.sleep(min(silence / 2, 0.002))
        return silence >= seconds

    def _ask_for_a_long_input_buffer(self) -> None:
        # Short calls are slow, and GNU Radio sizes the buffer before a block by its decimation.
        # So this block claims to decimate, until the buffers exist and it is started.
        if self._has_input:
            self.set_relative_rate(1, BUFFER_ITEMS // 2)
