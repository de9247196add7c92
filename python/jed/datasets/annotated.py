"""A recording, and the labelled stretches of it."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..recordings import Recording
from ..recordings.recording import Annotation
from .part import Example, Part, digest

PROBE_SAMPLES = 4096


class AnnotatedRecording(Part):
    is_one_recording = True

    def __init__(self, path: Path, recording: Recording, annotations: list[Annotation]) -> None:
        self.path, self._recording, self._annotations = path, recording, annotations
        names, self.labels = np.unique(
            [each.label for each in self._annotations], return_inverse=True
        )
        self.names = names.tolist()
        known = [
            each.snr_db if isinstance(each.snr_db, int | float) else np.nan
            for each in self._annotations
        ]
        self.snr_db = np.array(known, float)

    def length(self, number: int) -> int:
        return self._annotations[number].count

    def read(self, number: int, first: int, count: int) -> Example:
        each = self._annotations[number]
        iq = self._recording.read(each.start + first, min(count, each.count - first))
        return Example(iq, each.center, each.bandwidth, self._recording.sample_rate or 1.0)

    def fingerprint(self) -> str:
        length = self._recording.length
        count = min(PROBE_SAMPLES, length)
        starts = np.linspace(0, length - count, 8, dtype=int).tolist()
        return digest(np.array(length), *(self._recording.read(start, count) for start in starts))
