"""The first, cheap stage of detection: a window's spectrograms and their CFAR alarms."""

from __future__ import annotations

from ..dsp.spectrogram import spectrograms
from ..model import Samples
from . import cfar


class Window:
    def __init__(self, samples: Samples) -> None:
        self.samples, self.spectrograms = samples, spectrograms(samples)
        self.alarms = [cfar.search(each) for each in self.spectrograms]
