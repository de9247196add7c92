"""An excerpt at the centre and the rate that a demodulator wants."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.channeliser import Channeliser
from ..dsp.resampler import TAPS, Resampler
from ..excerpts import Excerpt
from ..model import Samples


@dataclass(frozen=True)
class Tuned:
    """At unit power. Sample n is the stream's `first + n * step`."""

    samples: Samples
    first: float
    step: float
    stream_rate: float
    center: float
    """The frequency in the stream that is now at 0, in the user's unit."""
    level: float
    """The RMS amplitude that it had."""

    @classmethod
    def of(cls, excerpt: Excerpt, rate: float, cutoff: float, margin: float = 0) -> Tuned:
        """`rate` and `cutoff` are in cycles a sample of the excerpt; `margin` in tuned samples."""
        during, extra = excerpt.during, int(margin / rate)
        first = max(during.start - extra, 0)
        samples = excerpt.samples[first : during.stop + extra]
        scale = float(np.abs(samples.view(np.float32)).max(initial=0)) + 1e-37
        decimation = max(int(0.3 / cutoff), 1)
        channeliser, resampler = Channeliser(excerpt.center, cutoff, decimation), Resampler[None]()
        step = round(1 / (rate * decimation) * (1 << 16)) / (1 << 16)
        resampler.set_step(step, None)
        delay = channeliser.delay + (TAPS // 2 - 1) * decimation + 1
        padded = np.pad(samples / np.float32(scale), (0, delay))
        late = round(delay / decimation / step)
        tuned = resampler.push(channeliser.push(padded))[late:]
        level = float(np.vdot(tuned, tuned).real / (len(tuned) + 1) + 1e-20) ** 0.5
        tuned *= np.float32(1 / level)
        origin = excerpt.first + first * excerpt.decimation
        whole_step = step * decimation * excerpt.decimation
        return cls(
            tuned,
            origin,
            whole_step,
            excerpt.stream_rate,
            excerpt.signal.center or 0,
            level * scale,
        )

    @property
    def rate(self) -> float:
        return self.stream_rate / self.step

    def in_stream(self, index: float) -> float:
        return self.first + index * self.step

    def turns(self) -> np.ndarray:
        """The frequency between each sample and the next, in cycles a sample."""
        return np.angle(self.samples[1:] * self.samples[:-1].conj()) / np.float32(2 * np.pi)
