"""A SoapySDR device, read so that it never waits for its listener."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..blocks.base import Block
from ..blocks.messages import RX_FREQ, RX_RATE
from ..model import Samples
from .device import Device

BACKLOG_S, LONGEST_BACKLOG = 1.0, 1 << 24  # samples
SOURCE_BUFFER_ITEMS = 1 << 21
STOP_WAIT_S = 3.0


@dataclass(frozen=True)
class Piece:
    """Samples from index `start`, of which the last came at `arrived`, in seconds since 1970."""

    start: int
    samples: Samples
    arrived: float
    frequency: float
    follows_break: bool
    """Whether the radio overflowed or was retuned just before it."""


class Radio:
    def __init__(self, device: Device, frequency: float) -> None:
        self._device, self.sample_rate = device, device.sample_rate
        backlog = int(min(BACKLOG_S * self.sample_rate, LONGEST_BACKLOG))
        self.tap = Tap(frequency, device.clock_ratio, backlog)
        device.source.set_min_output_buffer(0, SOURCE_BUFFER_ITEMS)
        self._flowgraph = gr.top_block()
        self._flowgraph.connect(device.source, self.tap)

    def start(self) -> None:
        self._flowgraph.start()

    def retune(self, frequency: float, settle_s: float) -> None:
        """Drop what has come so far, and what comes until the radio has settled."""
        self.tap.pause()
        middle = self._device.tune(frequency, 0)
        self.tap.resume(middle, settle_s, round(settle_s * self.sample_rate))

    def stop(self) -> bool:
        """Return whether it did stop, which a hung driver will not."""
        self._flowgraph.stop()
        waiter = threading.Thread(target=self._flowgraph.wait, daemon=True)
        waiter.start()
        waiter.join(STOP_WAIT_S)
        return not waiter.is_alive()


class Tap(Block):
    """Queues pieces for another thread. When the queue is full, it drops them until it is empty."""

    def __init__(self, frequency: float, correction: float, backlog: int) -> None:
        super().__init__("jed_live", [np.complex64], [])
        self.received = self.dropped = self.overflows = self.retunes = 0
        self._frequency, self._correction, self._backlog = frequency, correction, backlog
        self._pieces: deque[Piece] = deque()
        self._put = self._taken = 0
        self._is_dropping, self._lock = False, threading.Lock()
        self._settled = 0.0, 0
        """The time and the sample before which the radio may still be on its last frequency."""

    def pause(self) -> None:
        with self._lock:
            self._settled, self._taken = (math.inf, 0), self._put
            self._pieces.clear()

    def resume(self, frequency: float, seconds: float, samples: int) -> None:
        """On a new frequency, once both so long and so many samples have gone by."""
        with self._lock:
            self._frequency, self.retunes = frequency, self.retunes + 1
            self._settled = time.monotonic() + seconds, self.received + samples

    def take_samples(self, samples: Samples, tags: list[Any], first: int) -> None:
        tags = [tag for tag in tags if tag.key in (RX_FREQ, RX_RATE)]
        for start, end in pairwise(sorted({0, len(samples), *(t.offset - first for t in tags)})):
            with self._lock:
                self._queue(
                    samples[start:end], [tag for tag in tags if tag.offset == first + start]
                )

    def _queue(self, samples: Samples, tags: list[Any]) -> None:
        if time.monotonic() < self._settled[0] or self.received < self._settled[1]:
            self.received += len(samples)
            return
        follows_break = self._notice(tags)
        waiting = self._put - self._taken
        self._is_dropping = waiting > (0 if self._is_dropping else self._backlog)
        if not self._is_dropping:
            self._pieces.append(
                Piece(self.received, samples.copy(), time.time(), self._frequency, follows_break)
            )
            self._put += len(samples)
        self.dropped += len(samples) * self._is_dropping
        self.received += len(samples)

    def next_piece(self, most: int) -> Piece | None:
        """The oldest samples, joined up as far as they run on unbroken."""
        if not self._pieces:
            return None
        run, end = [self._pieces.popleft()], 0
        first = run[0]
        while self._pieces and (end := run[-1].start + len(run[-1].samples)) - first.start < most:
            if self._pieces[0].follows_break or self._pieces[0].start != end:
                break
            run.append(self._pieces.popleft())
        samples = np.concatenate([piece.samples for piece in run])
        self._taken += len(samples)
        return Piece(first.start, samples, run[-1].arrived, first.frequency, first.follows_break)

    def _notice(self, tags: list[Any]) -> bool:
        """An overflow has no tag of its own: the source repeats its rate and frequency."""
        said = [pmt.to_python(tag.value) * self._correction for tag in tags if tag.key == RX_FREQ]
        frequency = said[0] if said and said[0] else self._frequency
        if tags and self.received:
            self.retunes += frequency != self._frequency
            self.overflows += frequency == self._frequency
        self._frequency = frequency
        return bool(tags)
