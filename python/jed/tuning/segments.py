"""Tuning a whole array at once, for training and evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model import Samples
from .tuner import Measurement, Tuner


@dataclass(frozen=True)
class Segment:
    """The tuned samples of the inputs from `start` to `end`."""

    samples: Samples
    start: int
    end: int
    measured: Measurement


def tuned_segments(tuner: Tuner, iq: Samples) -> Iterator[Segment]:
    start, samples = 0, tuner.push(iq)
    while tuner.boundary is not None:
        yield Segment(samples, start, tuner.boundary, tuner.measured_at(0))
        start, samples = tuner.boundary, tuner.resume()
    samples = np.concatenate([samples, tuner.flush()])
    yield Segment(samples, start, len(iq), tuner.measured_at(0))
