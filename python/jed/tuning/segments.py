"""Tuning a whole array at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..dsp.channeliser import Channeliser
from ..dsp.resampler import Resampler
from ..estimation.estimate import Estimate, estimate_signal
from ..estimation.locators import Detected
from ..model import Samples
from .plan import Plan, plan_for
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


def tuned_box(
    samples: Samples, box: Detected, samples_per_symbol: float
) -> tuple[Samples, Estimate, Plan] | None:
    """A signal that the detection stage found, as the model takes it, and how it was tuned."""
    dc, estimate = estimate_signal(samples, box)
    if estimate is None:
        return None
    plan, resampler = plan_for(estimate, samples_per_symbol), Resampler[None]()
    channeliser = Channeliser(plan.center, plan.cutoff, plan.decimation)
    resampler.set_step(plan.step, None)
    own = samples[estimate.first : estimate.end][: plan.longest_replay]
    converted = channeliser.push(own - np.complex64(dc))
    return resampler.push(converted[channeliser.run_in // plan.decimation :]), estimate, plan
