"""A SoapySDR device, read so that it never waits for its listener."""

from __future__ import annotations

import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pmt
from gnuradio import gr, soapy

from ..blocks.base import Block
from ..blocks.messages import RX_FREQ, RX_RATE
from ..errors import JedError, SettingError, check_range, check_sample_rate
from ..model import Samples

BACKLOG_S, LONGEST_BACKLOG = 1.0, 1 << 24  # samples
SOURCE_BUFFER_ITEMS = 1 << 21
STOP_WAIT_S = 3.0


@dataclass(frozen=True)
class RadioSettings:
    """Frequencies are in Hz. `settings` are the driver's own, such as a bias tee."""

    device: str
    frequency: float
    sample_rate: float
    gain_db: float | None = None
    agc: bool = False
    ppm: float = 0.0
    antenna: str | None = None
    settings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "=" not in self.device:
            raise SettingError(
                f"give the device as SoapySDR arguments such as driver=rtlsdr, not '{self.device}'"
            )
        check_range("the frequency", self.frequency, 0, 1e12)
        check_sample_rate("the rate", self.sample_rate)
        check_range("ppm", self.ppm, -1000, 1000)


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
    def __init__(self, wanted: RadioSettings) -> None:
        try:
            self._source = soapy.source(wanted.device, "fc32", 1, "", "", [""], [""])
        except (RuntimeError, ValueError) as error:
            raise JedError(f"cannot open the device {wanted.device}: {_one_line(error)}") from None
        try:
            correction = _configure(self._source, wanted)
        except (RuntimeError, ValueError, TypeError) as error:
            raise JedError(f"{wanted.device}: {_one_line(error)}") from None
        self.sample_rate = self._source.get_sample_rate(0) or wanted.sample_rate
        self.tap = Tap(
            wanted.frequency, correction, int(min(BACKLOG_S * self.sample_rate, LONGEST_BACKLOG))
        )
        self._source.set_min_output_buffer(0, SOURCE_BUFFER_ITEMS)
        self._flowgraph = gr.top_block()
        self._flowgraph.connect(self._source, self.tap)

    def start(self) -> None:
        self._flowgraph.start()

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
        self.received = self.overflows = self.retunes = 0
        self._frequency, self._correction, self._backlog = frequency, correction, backlog
        self._pieces: deque[Piece] = deque()
        self._put = self._taken = 0
        self._is_dropping = False

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]

    def step(self, input_items: list[Samples], output_items: list[Any]) -> int:
        samples = input_items[0]
        tags = [
            t for t in self.get_tags_in_window(0, 0, len(samples)) if t.key in (RX_FREQ, RX_RATE)
        ]
        later = [tag.offset - self.received for tag in tags if tag.offset > self.received]
        samples = samples[: min(later, default=len(samples))]
        follows_break = self._notice([tag for tag in tags if tag.offset == self.received])
        waiting = self._put - self._taken
        self._is_dropping = waiting > (0 if self._is_dropping else self._backlog)
        if not self._is_dropping:
            self._pieces.append(
                Piece(self.received, samples.copy(), time.time(), self._frequency, follows_break)
            )
            self._put += len(samples)
        self.received += len(samples)
        self.take_input(len(samples))
        return 0

    def take(self, most: int) -> Piece | None:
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


def _configure(source: Any, wanted: RadioSettings) -> float:
    """Return what the device's idea of its frequency must be multiplied by."""
    source.set_sample_rate(0, wanted.sample_rate)
    if wanted.antenna is not None:
        if wanted.antenna not in (antennas := source.list_antennas(0)):
            raise ValueError(
                f"it has no antenna '{wanted.antenna}'; choose from {', '.join(antennas) or 'none'}"
            )
        source.set_antenna(0, wanted.antenna)
    correction = 1 + wanted.ppm / 1e6
    if wanted.ppm and source.has_frequency_correction(0):
        source.set_frequency_correction(0, wanted.ppm)
        correction = 1.0
    source.set_frequency(0, wanted.frequency / correction)
    if source.has_gain_mode(0):
        # With no gain given, a radio left at its lowest would hear nothing.
        source.set_gain_mode(0, wanted.gain_db is None)
    elif wanted.agc:
        raise ValueError("it has no automatic gain control")
    if wanted.gain_db is not None:
        limits = source.get_gain_range(0)
        if limits.maximum() > limits.minimum():
            check_range("its gain", wanted.gain_db, limits.minimum(), limits.maximum())
            source.set_gain(0, wanted.gain_db)
    for key, value in wanted.settings.items():
        source.write_setting(key, value)
    return correction


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
