"""What the Python blocks share: their life cycle, keeping errors, and noticing a silence."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any
from weakref import WeakSet

from gnuradio import gr

from ..errors import JedError, SettingError
from ..model import Samples
from . import lifetime
from .buffers import Inlet, Outlet
from .cohort import Cohort

BUFFER_ITEMS = 1 << 17
WORK_DONE, WORK_CALLED_PRODUCE = -1, -2

every_block: WeakSet[Block] = WeakSet()


class Block(gr.basic_block):
    """A block with one complex input or none, whose stream goes on through lock() and unlock().

    GNU Radio counts items from zero after unlock(), so a subclass keeps its own counts.
    """

    waits_for_decisions = False

    def __init__(self, name: str, inputs: list[Any], outputs: list[Any]) -> None:
        super().__init__(name, inputs, outputs)
        self.error: BaseException | None = None
        """What stopped the block, if anything did; `run` takes and raises it."""
        self._name, self._has_input = name, bool(inputs)
        self._input_at = self.last_pause = 0.0
        self._detail: Any = None
        self._is_checked = False
        self.cohort, self.inlet, self.outlets = Cohort(), Inlet(self.gateway), list[Outlet]()
        # The scheduler's propagation would misplace tags once unlock() has reset its counts.
        self.set_tag_propagation_policy(gr.TPP_DONT)
        for port in range(len(outputs)):  # the form without a port logs to standard output
            self.set_min_output_buffer(port, BUFFER_ITEMS)
        self._ask_for_a_long_input_buffer()
        every_block.add(self)

    def check_flowgraph(self) -> None:
        """Raise if the block cannot work beside `cohort.blocks`."""

    def begin_stream(self) -> None:
        """Get ready for a new run, whose samples count from zero."""

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        """Take the next input. `first` is the offset that `tags` give to its first sample."""
        raise NotImplementedError

    def report_pending(self) -> None:
        """Report what is pending, since there may be no more input."""

    def holds_output(self) -> bool:
        """Whether it needs a call even without input."""
        return False

    def is_behind(self) -> bool:
        return any(map(Outlet.is_behind, self.outlets))

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self.holds_output() or self.is_behind() else 1]

    def step(self, input_items: list[Any], output_items: list[Any]) -> int:
        """Stands for `general_work`."""
        self.read_input(input_items[0])
        return 0

    def to_basic_block(self) -> Any:
        lifetime.keep(self, sys._getframe().f_back)
        return super().to_basic_block()

    def start(self) -> bool:
        lifetime.running.add(self)
        self.set_relative_rate(1, 1)
        self.cohort, self._is_checked = Cohort.join(self), False
        if self.detail() is self._detail:  # unlock() keeps a block's detail, and a new run does not
            for outlet in self.outlets:
                outlet.resume()
            self._guarded(self._take_saved_input)
        else:
            self.error = None
            if self._detail is not None:
                self._guarded(self.begin_stream)
            self._detail = self.detail()
            self.outlets = [Outlet(self.gateway, port) for port in range(self._detail.noutputs())]
        self.inlet, self._input_at = Inlet(self.gateway), time.monotonic()
        return True

    def stop(self) -> bool:
        self.cohort.close()
        # GNU Radio does not say whether this is lock() or the end, so it may be the last chance.
        self._guarded(self._finish_input)
        self.cohort.save_buffers(self)
        for port in range(len(self.outlets)):
            # Or the next run would take this run's size for a limit, and log to standard output.
            if self.max_output_buffer(port) >= self.min_output_buffer(port):
                self.set_max_output_buffer(port, -1)
        self._ask_for_a_long_input_buffer()
        lifetime.running.discard(self)
        return True

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        return self._guarded(self._work, input_items, output_items)

    def read_input(self, samples: Samples, skip: int = 0, leave: int = 0) -> None:
        """Take the input buffer's samples after `skip`, and consume all but the last `leave`."""
        gateway = self.gateway
        self.last_pause = time.monotonic() - self._input_at
        tags = gateway.get_tags_in_window(0, skip, len(samples))
        self.take_samples(samples[skip:], tags, gateway.nitems_read(0) + skip)
        gateway.consume(0, len(samples) - leave)
        self._input_at = time.monotonic()

    def has_waited(self, seconds: float) -> bool:
        """A Python block is not told that its input has ended, so a silence stands for that."""
        silence = time.monotonic() - self._input_at
        if silence < seconds:
            time.sleep(min(silence / 2, 0.002))
        return silence >= seconds

    def is_finished(self) -> bool:
        """Whether its last run came to its own end, and was not stopped or locked."""
        return self._detail is not None and self._detail.done()

    def _work(self, input_items: list[Any], output_items: list[Any]) -> int:
        if not self._is_checked:
            self.cohort.close()
            self.check_flowgraph()
            self._is_checked = True
        if self._has_input:
            self.inlet.see(input_items[0])
        rooms = list(zip(self.outlets, output_items, strict=True))
        for outlet, room in rooms:
            outlet.see(room)
        if not self.is_behind():
            return self.step(input_items, output_items)
        for outlet, room in rooms:
            outlet.catch_up(room)
        return WORK_CALLED_PRODUCE

    def _take_saved_input(self) -> None:
        while self.inlet.saved:
            self.take_samples(*self.inlet.saved.popleft())

    def _finish_input(self) -> None:
        if not self.is_finished():
            self.inlet.save()
            self._take_saved_input()
        self.report_pending()

    def _guarded(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self.error is not None:
            return WORK_DONE
        try:
            return method(*arguments)
        except BaseException as error:  # raising anything here would hang the flowgraph
            self.error = error
            if not (isinstance(error, SystemExit) and not error.code):
                cause = str(error) if isinstance(error, JedError) else repr(error)
                print(f"{self._name.replace('_', '.', 1)} stopped: {cause}", file=sys.stderr)
            return WORK_DONE

    def _ask_for_a_long_input_buffer(self) -> None:
        # Short calls are slow, and GNU Radio sizes the buffer before a block by its decimation.
        # So this block claims to decimate, until the buffers exist and it is started.
        if self._has_input:
            self.set_relative_rate(1, BUFFER_ITEMS // 2)


def updated(
    settings: dict[str, Any], changes: dict[str, Any], changeable: Collection[str]
) -> dict[str, Any]:
    """A block's settings after `update`, which refuses any that it cannot apply."""
    for name in changes:
        if name not in changeable:
            raise SettingError(f"update cannot change {name}, only {', '.join(changeable)}")
    merged = settings | changes
    if isinstance(labels := merged["labels"], Iterable) and not isinstance(labels, str):
        merged["labels"] = list(labels)  # they are read again at every reset
    return merged
