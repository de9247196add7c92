"""A source block for every format that `open_recording` reads."""

from __future__ import annotations

import time
from os import PathLike
from typing import Any

import numpy as np
import pmt

from ..recordings import open_recording
from .base import WORK_DONE, Block
from .messages import RX_EOB, RX_FREQ, RX_RATE, RX_TIME, time_to_pmt

# A stock block's buffer holds more than this, and a reader's history may never be read.
FEW_ITEMS = 4096
STALL_S = 0.5


class recording_source(Block):
    """Plays a recording as fast as the flowgraph takes it.

    The first sample of each capture has the tags `rx_rate`, `rx_freq` and `rx_time`, as far as they
    are known, and its last has `rx_eob`.

    Args:
        path, format, sample_rate, frequency, channel: as for `open_recording`.
        start, count: which samples to play.
        repeat: start again at the end.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        *,
        sample_rate: float | None = None,
        frequency: float | None = None,
        channel: int | None = None,
        start: int = 0,
        count: int | None = None,
        repeat: bool = False,
    ) -> None:
        self.recording = open_recording(
            path, format, sample_rate=sample_rate, frequency=frequency, channel=channel
        )
        self.sample_rate = self.recording.sample_rate
        self._first, self._end = int(start), int(start) + self.recording.count_from(start, count)
        self._ends, self._repeat = {*self.recording.breaks, self._end}, repeat
        super().__init__("jed_recording_source", [], [np.complex64])
        self._seek(self._first)

    def begin_stream(self) -> None:
        """Go on from the first sample that a stop left unread, or else from the beginning."""
        played = self._at - self._first - self.outlets[0].saved_count
        is_over = self.is_finished() and not self.outlets[0].saved_count
        self._seek(self._first + (0 if is_over else played % (self._end - self._first)))

    def _seek(self, start: int) -> None:
        self._chunks = self.recording.chunks(start, self._end - start)
        self._at = self._start = start
        self._chunk = np.empty(0, np.complex64)
        self._unread, self._read_at = 0, 0.0

    def step(self, input_items: list[Any], output_items: list[Any]) -> int:
        outlet = self.outlets[0]
        written = outlet.position
        if not len(self._chunk):
            if self._at == self._end:
                if not self._repeat:
                    return 0 if self._is_being_read() else WORK_DONE
                self._seek(self._first)
            self._at, self._chunk = next(self._chunks)
            if self._at == self._start or self._at in self._ends:
                self._tag_capture(written)
        count = min(len(self._chunk), len(output_items[0]))
        output_items[0][:count], self._chunk = self._chunk[:count], self._chunk[count:]
        self._at += count
        if self._at in self._ends:
            outlet.tag(written + count - 1, RX_EOB, pmt.PMT_T)
        return count

    def _is_being_read(self) -> bool:
        """A block that has ended hears of no lock, and so could not save its long buffer."""
        if (unread := self.outlets[0].unread()) <= FEW_ITEMS:
            return False
        if unread != self._unread:
            self._unread, self._read_at = unread, time.monotonic()
        time.sleep(0.001)
        return time.monotonic() - self._read_at < STALL_S

    def _tag_capture(self, offset: int) -> None:
        anchor = self.recording.anchor_at(self._at)
        for key, number in ((RX_RATE, anchor.sample_rate), (RX_FREQ, anchor.frequency)):
            if number is not None:
                self.outlets[0].tag(offset, key, pmt.from_double(number))
        if when := anchor.time_at(self._at):
            self.outlets[0].tag(offset, RX_TIME, time_to_pmt(when))
