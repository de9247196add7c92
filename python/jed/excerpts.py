"""One signal's own samples, channelised out of its stream with some lead and tail."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from .dsp.channeliser import ZOOM_CUTOFF, Channeliser
from .dsp.periodogram import wrapped
from .dsp.samples import sanitised
from .model import Samples
from .modulations import traits
from .signal import Signal

SAMPLES_A_WIDTH, FEWEST_SAMPLES = 6, 8192
# Pulse decoders such as rtl_433 need this many samples a symbol, and of noise before the first.
# Their filters suit the usual rate, which is kept unless the symbols are very slow.
PULSE_SAMPLES, LEAD, USUAL_RATE, MOST_PULSE_SAMPLES = 24, 2048, 250e3, 250
FEWEST_FOR_DC, LONGEST_LEAD = 256, 1 << 19  # samples of the stream
READ_SAMPLES = 1 << 18

Reader = Callable[[int, int], Samples]
"""Takes the first index and a count."""


@dataclass(frozen=True)
class Excerpt:
    """`samples` start at index `first` of the stream, moved down by `shift` cycles a sample."""

    signal: Signal
    samples: Samples
    first: int
    decimation: int
    shift: float
    stream_rate: float
    origin: int
    """The `first` of the signal's first piece."""
    number: int = 0
    """Of this piece of a long signal."""
    is_last: bool = True

    @property
    def rate(self) -> float:
        return self.stream_rate / self.decimation

    @property
    def center(self) -> float:
        """The signal's, in cycles a sample of the excerpt."""
        return wrapped((self.signal.center or 0) / self.stream_rate - self.shift) * self.decimation

    @property
    def width(self) -> float:
        return min((self.signal.bandwidth or self.rate) / self.rate, 1)

    @property
    def during(self) -> slice:
        """The samples between the lead and the tail."""
        start, end = self.signal.start, self.signal.start + self.signal.count
        first, last = ((each - self.first) // self.decimation for each in (start, end))
        return slice(*np.clip([first, last], 0, len(self.samples)).tolist())


class Channel:
    """Cuts one signal out, in as many pieces as are asked for. `readable` bounds its lead."""

    def __init__(
        self, signal: Signal, rate: float, neighbours: Iterable[Signal], readable: range
    ) -> None:
        self._rate, self._number = rate, 0
        center, width = (signal.center or 0) / rate, min((signal.bandwidth or rate) / rate, 1)
        is_keyed = signal.family in ("ASK", "FSK")
        symbol_rate = (signal.symbol_rate or width * rate / 2) / rate * is_keyed
        usual = min(USUAL_RATE / rate, MOST_PULSE_SAMPLES * symbol_rate) * (rate != 1)
        own_rate = max(SAMPLES_A_WIDTH * width, PULSE_SAMPLES * symbol_rate, usual)
        self.decimation = max(min(int(1 / own_rate), signal.count // FEWEST_SAMPLES), 1)
        # A carrier at 0 Hz would be taken for a receiver's DC spike.
        has_carrier = traits(signal.label).has_carrier or signal.family in ("ASK", "carrier")
        offset = min(width / 4, 0.05 / self.decimation) * has_carrier
        self._shift = wrapped(center - offset)
        # The filter is as wide as the neighbours allow, which leaves the noise flat.
        cutoff = (
            max(0.8 * _room(signal, neighbours) / rate, 0.62 * width, 0.02 / self.decimation)
            + offset
        )
        widest = ZOOM_CUTOFF / self.decimation if self.decimation > 1 else 0.5
        self._channeliser = Channeliser(self._shift, min(cutoff, widest), self.decimation)
        self.margin = min(max(signal.count // 8, LEAD * self.decimation * is_keyed), LONGEST_LEAD)
        self._origin = self._first = self.position = max(signal.start - self.margin, readable.start)
        """The next sample of the stream to be read."""
        self._early = self._channeliser.delay // self.decimation
        self._dc: complex | None = None

    def cut(self, signal: Signal, read: Reader, end: int, is_last: bool) -> Excerpt:
        """The next piece, which takes the stream up to `end`."""
        parts = [np.empty(0, np.complex64)]
        for first in range(self.position, end, READ_SAMPLES):
            wide = sanitised(read(first, min(READ_SAMPLES, end - first)))
            if self._dc is None:
                self._dc = _dc_of(wide, signal.start - first, signal)
            parts.append(self._channeliser.push(wide - np.complex64(self._dc)))
        if is_last:
            parts.append(self._channeliser.push(np.zeros(self._channeliser.delay, np.complex64)))
        samples = np.concatenate(parts)
        samples, self._early = samples[self._early :], max(self._early - len(samples), 0)
        geometry = self._first, self.decimation, self._shift, self._rate, self._origin
        excerpt = Excerpt(signal, samples, *geometry, self._number, is_last)
        self.position, self._number = max(end, self.position), self._number + 1
        self._first += len(samples) * self.decimation
        return excerpt


def excerpt_of(
    signal: Signal,
    rate: float,
    neighbours: Iterable[Signal],
    read: Reader,
    readable: range,
    most: int,
) -> Excerpt:
    """Of up to `most` samples. It is not the last if the signal goes on."""
    channel = Channel(signal, rate, neighbours, readable)
    end = min(signal.start + signal.count + channel.margin, readable.stop)
    limit = channel.position + most * channel.decimation
    return channel.cut(signal, read, min(end, limit), end <= limit)


def _room(signal: Signal, neighbours: Iterable[Signal]) -> float:
    """From its centre to the nearest edge of another that is on the air with it."""
    edges = [np.inf]
    for other in neighbours:
        if other.start < signal.start + signal.count and signal.start < other.start + other.count:
            edge = abs((other.center or 0) - (signal.center or 0)) - (other.bandwidth or 0) / 2
            if edge > 0.4 * (signal.bandwidth or 0):
                edges.append(edge)
    return min(edges)


def _dc_of(samples: Samples, lead: int, signal: Signal) -> complex:
    """From before the signal if that can be, since its carrier may be at 0 Hz."""
    if lead >= FEWEST_FOR_DC:
        return complex(samples[:lead].mean())
    is_centred = abs(signal.center or 0) < 0.1 * (signal.bandwidth or np.inf)
    return 0j if is_centred else complex(samples.mean())
