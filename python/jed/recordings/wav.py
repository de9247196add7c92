"""WAV files: stereo is I and Q, and mono is audio."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import RecordingError
from .recording import Recording

PROBES, PROBE_SAMPLES = 16, 4096


class WavRecording(Recording):
    def __init__(self, path: Path) -> None:
        info = soundfile.info(path)
        if info.channels > 2:
            raise RecordingError(f"{path} has {info.channels} channels, not 1 (audio) or 2 (IQ)")
        super().__init__(path, info.frames, is_real=info.channels == 1)
        self.sample_rate = float(info.samplerate)
        self.is_real = self.is_real or self._is_audio_twice()

    def _is_audio_twice(self) -> bool:
        starts = np.linspace(0, max(0, self.length - PROBE_SAMPLES), PROBES, dtype=int)
        probe = np.concatenate([self._read_parts(start, PROBE_SAMPLES) for start in starts])
        return bool(probe.any() and np.array_equal(probe[:, 0], probe[:, 1]))

    def _read_parts(self, start: int, count: int) -> NDArray[np.float32]:
        return soundfile.read(self.path, count, start, dtype="float32", always_2d=True)[0]


def open_wav(path: Path) -> Recording:
    try:
        return WavRecording(path)
    except soundfile.LibsndfileError as error:
        raise RecordingError(f"cannot read {path} as WAV: {error.error_string}") from None
