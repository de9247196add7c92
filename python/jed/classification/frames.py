"""The queue between a tuner and a model: samples in, described frames out."""

from __future__ import annotations

import numpy as np

from ..model import Floats, Model, Samples

SLAB_SAMPLES = 1 << 14  # described in one call: enough to hide its cost, few enough for the cache
LEAST_FILLED = 0.25


class FrameQueue:
    """Describes each frame once, however often the engine looks ahead at it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._slab = max(1, SLAB_SAMPLES // model.stride)
        self._samples: Samples = np.zeros(model.context, np.complex64)
        self._described: Floats = np.empty((1, 0), np.float32)
        self.position = 0
        """The index in the stream of the next frame's first sample."""

    def __len__(self) -> int:
        return (len(self._samples) - self._model.context) // self._model.stride

    def extend(self, samples: Samples) -> None:
        self._samples = np.concatenate([self._samples, samples])

    def pad(self) -> None:
        """Fill the last frame with zeros, if enough of it has come to be worth a look."""
        missing = (self._model.context - len(self._samples)) % self._model.stride
        if 0 < missing <= self._model.stride * (1 - LEAST_FILLED):
            self.extend(np.zeros(missing, np.complex64))

    def peek(self, frames: int) -> Floats:
        """The next frames, of which there must be that many."""
        if self._described.shape[1] < frames:
            model = self._model
            end = model.context + min(len(self), max(frames, self._slab)) * model.stride
            self._described = model.describe(self._samples[None, :end])
        return self._described[:, :frames]

    def pop(self, frames: int) -> Samples:
        """Drop the next frames, and return their samples."""
        count = frames * self._model.stride
        own = self.rest()[:count]
        self._described = self._described[:, frames:]
        self._samples = self._samples[count:]
        self.position += count
        return own

    def rest(self) -> Samples:
        return self._samples[self._model.context :]
