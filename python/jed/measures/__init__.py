"""What a model of format 3 reads at each look. Training and inference both call `look_at`.

Stored models depend on every value here and on its place, so a change needs a new format version.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..model import Floats, Samples
from ..receivers.baseband import Baseband
from ..receivers.clock import Clock
from ..receivers.keying import clock_at_nyquist, receive_fsk, receive_ook
from ..receivers.linear import receive_linear
from ..receivers.squaring import square
from .reception import keyed_measures, linear_measures
from .spectra import spectral_measures
from .traces import traces_of
from .waveform import waveform_measures

MEASURES, LARGEST = 582, 40.0


@dataclass(frozen=True)
class Look:
    measures: Floats
    traces: Floats
    """For the learned branch."""
    clocks: dict[str, Clock]
    """By receiver."""
    power: Floats
    """The spectrum."""


def look_at(samples: Samples) -> Look:
    """Receive and measure all of an observation so far, at any gain."""
    signal = Baseband(samples)
    linear, fsk, ook = receive_linear(signal), receive_fsk(signal), receive_ook(signal)
    squares = square(signal)
    parts = [
        *spectral_measures(signal, squares.tracks),
        *waveform_measures(signal),
        *linear_measures(linear),
        *keyed_measures(fsk),
        *keyed_measures(ook),
    ]
    measures = np.concatenate(parts, dtype=np.float32)
    pulses = clock_at_nyquist(signal) or ook.clock
    clocks = {"linear": linear.clock, "fsk": fsk.clock, "ook": pulses}
    return Look(
        np.fmin(np.fmax(measures, -LARGEST), LARGEST),
        traces_of(signal.samples),
        clocks | {"msk": squares.clock(1), "oqpsk": squares.clock(2)},
        signal.power,
    )


@lru_cache
def trial_look() -> Look:
    """At noise, so that every kernel runs."""
    return look_at(np.random.default_rng(0).standard_normal(1 << 14, np.float32).view(np.complex64))
