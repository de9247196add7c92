"""Cutting excerpts out of a stream as it goes by, for a source that cannot be read again."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .classification.fusion import BurstPooler
from .consumer import Consumer, Result, Wrapper
from .dsp.samples import as_chunk
from .engine import Engine
from .excerpts import Channel, Excerpt
from .model import Samples
from .signal import Signal, continued, plain

KEPT_SAMPLES = 1 << 23  # the scanner's windows in hand, and the first dwell on a narrow signal
PIECE_SAMPLES = 1 << 18  # of an excerpt
LONGEST_WAIT_S = 5  # for a signal's end, whose measurements are the best, before it is cut


class Cutter:
    """It keeps the recent samples. A long signal comes in pieces, the last of them when it ends."""

    def __init__(self, sample_rate: float, is_wanted: Callable[[Signal], bool] = bool) -> None:
        self._rate, self._is_wanted = sample_rate, is_wanted
        seconds = LONGEST_WAIT_S * sample_rate if sample_rate != 1 else np.inf
        self._longest_wait = min(seconds, KEPT_SAMPLES * 3 // 4)
        self._chunks: deque[tuple[int, Samples]] = deque()
        self._open: dict[Signal, Channel] = {}
        self._recent: deque[Signal] = deque(maxlen=64)
        self._kept = range(0)

    def push(self, first: int, samples: Samples) -> None:
        """It keeps `samples`, which must not change."""
        if not self._chunks or first != self._kept.stop:
            self.forget()
            self._kept = range(first, first)
        self._chunks.append((first, samples))
        while first - self._chunks[0][0] > KEPT_SAMPLES:
            self._chunks.popleft()
        self._kept = range(self._chunks[0][0], first + len(samples))

    def forget(self) -> None:
        """After a retune or a gap, once the signals that it ended have been cut."""
        self._chunks.clear()

    def cut(self, ended: Sequence[Signal], ongoing: Sequence[Signal]) -> list[Excerpt]:
        excerpts, neighbours = list[Excerpt](), [*self._recent, *ended, *ongoing]
        self._recent += ended
        earlier, self._open = self._open, {}
        for at, signal in enumerate([*ended, *ongoing]):
            is_over = at < len(ended)
            if (before := continued(earlier, signal)) is not None:
                channel = earlier.pop(before)
            elif self._is_wanted(signal) and (is_over or self._is_old(signal)):
                channel = Channel(signal, self._rate, neighbours, self._kept)
            else:
                continue
            excerpts += self._pieces(signal, channel, is_over)
            if not is_over:
                self._open[signal] = channel
        # What has gone without an end was merged into another signal, or was only a spur.
        return excerpts + [piece for each in earlier.items() for piece in self._pieces(*each, True)]

    def _is_old(self, signal: Signal) -> bool:
        return self._kept.stop - signal.start > self._longest_wait

    def _pieces(self, signal: Signal, channel: Channel, is_over: bool) -> Iterable[Excerpt]:
        end = min(signal.start + signal.count + channel.margin * is_over, self._kept.stop)
        most = (PIECE_SAMPLES - PIECE_SAMPLES // 64) * channel.decimation
        while end - channel.position > most:
            yield channel.cut(signal, self._read, channel.position + most, False)
        is_due = end > channel.position and self._kept.stop - channel.position > self._longest_wait
        if is_over or is_due:
            yield channel.cut(signal, self._read, end, is_over)

    def _read(self, first: int, count: int) -> Samples:
        """What is no longer kept is silence."""
        samples = np.zeros(count, np.complex64)
        for start, chunk in reversed(self._chunks):
            if start + len(chunk) <= first:
                break
            own = chunk[max(first - start, 0) : max(first + count - start, 0)]
            samples[max(start - first, 0) :][: len(own)] = own
        return samples


class Cutting(Wrapper[Result]):
    """A scanner or an engine that also hands over each signal's excerpts."""

    def __init__(
        self,
        inner: Consumer[Result],
        sample_rate: float,
        take: Callable[[Excerpt], object],
        is_wanted: Callable[[Signal], bool] = bool,
    ) -> None:
        super().__init__(inner)
        self._cutter, self._take = Cutter(sample_rate, is_wanted), take
        self._pooler = BurstPooler(inner.naming, sample_rate) if isinstance(inner, Engine) else None

    def push(self, samples: ArrayLike) -> list[Result]:
        chunk, results = as_chunk(samples), []
        for first in range(0, len(chunk), PIECE_SAMPLES):
            own = np.array(chunk[first : first + PIECE_SAMPLES], np.complex64)
            self._cutter.push(self.position, own)
            results += self._cut(self.inner.push(own), False)
        return results

    def reset(self, skipped: int = 0) -> list[Result]:
        return self._cut(self.inner.reset(skipped), True)

    def finish(self) -> list[Result]:
        return self._cut(self.inner.finish(), True)

    def _cut(self, results: list[Any], is_broken: bool) -> list[Result]:
        ended, ongoing = results, self.ongoing
        if pooler := self._pooler:
            ended = [plain(burst) for each in results for burst in pooler.push(each)]
            ended += map(plain, pooler.finish() if is_broken else [])
            ongoing = [plain(each) for each in [pooler.so_far()] if each]
        for excerpt in self._cutter.cut(ended, ongoing):
            self._take(excerpt)
        if is_broken:
            self._cutter.forget()
        return results
