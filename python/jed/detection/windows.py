"""Detecting in one window of a stream after another, on threads of their own."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass

from ..blas import one_blas_thread
from ..model import Samples
from .detector import Detector
from .grouping import Detection
from .steady import Steady
from .window import Window

LONGEST_HOP = (1 << 20) - (1 << 17)  # a window is this, and what it shares with its neighbours
SLOWEST_RATE = 8000
LONGEST_HOLD = 16  # windows. Each run of so many depends on no earlier window.

Job = Future[tuple[list[Detection], Steady | None]]


@dataclass(frozen=True)
class Pace:
    """How a stream is cut into windows, in samples."""

    hop: int
    lead: int
    """What a window has of the past, before the stretch that it answers for."""
    lookahead: int
    longest_gap: int
    """The longest silence within a transmission."""

    @classmethod
    def at(cls, sample_rate: float | None) -> Pace:
        """The hop, the lookahead and the gap add up to the longest delay, which is 2.5 s."""
        if sample_rate is None:
            return cls(LONGEST_HOP, 1 << 16, 1 << 16, 1 << 20)
        rate = max(sample_rate, SLOWEST_RATE)
        hop, lookahead = int(min(1.2 * rate, LONGEST_HOP)), int(min(0.3 * rate, 1 << 16))
        return cls(hop, min(4 * hop, (1 << 17) - lookahead), lookahead, int(min(rate, 1 << 24)))


class Windows:
    """Whether a window is held follows from the samples alone, and not from threads' timing."""

    def __init__(self, detector: Detector, workers: Executor) -> None:
        self._detector, self._workers, self._recent = detector, workers, deque[Job](maxlen=2)

    def submit(self, samples: Samples, longest_gap: int, is_fresh: bool) -> Job:
        """A fresh window is never held."""
        if is_fresh:
            self._recent.clear()
        job = self._workers.submit(self._detect, samples, longest_gap, list(self._recent))
        self._recent.append(job)
        return job

    @one_blas_thread
    def _detect(
        self, samples: Samples, longest_gap: int, earlier: list[Job]
    ) -> tuple[list[Detection], Steady | None]:
        window = Window(samples)
        # Waiting for the last window is worth it only if the one before that was steady.
        steady = earlier[-1].result()[1] if earlier and earlier[0].result()[1] else None
        if steady and (held := steady.held_through(window, longest_gap)) is not None:
            return held, steady
        detections = self._detector.detect(window, longest_gap)
        return detections, Steady.of(window, detections)
