"""Noticing the end of the signal that is being followed."""

from __future__ import annotations

import numpy as np

from ..estimation.estimate import Estimate, Kind
from ..model import Floats
from .sequential import Cusum
from .slots import SLOT, bins_near, slot_looks

LEAST_HANG, SPEECH_HANG = 48, 500  # over the signal's width
PULSE_HANG, LONGEST_PULSE_HANG = 12, 1 << 15  # times a lone pulse's length; and in samples
UNEVEN = 1.9  # peak over mean power, beyond which a signal may be speech, and may pause
CLEAR_SNR = 1.5  # under it, one slot does not show whether the signal is there
FAINT_THRESHOLD = (
    11.0  # nepers; more for a signal that has lasted, and so had more chances to seem to end
)


class EndDetector:
    """A strong signal ends after a hang time of silence, and a faint one by a sequential test."""

    def __init__(
        self, estimate: Estimate, stream_power: float, longest_hang: int, silent: int
    ) -> None:
        self.silent, self._bins = silent, bins_near(estimate.center, estimate.width)
        self._noise = estimate.floor * float(self._bins.mean()) + 1e-30
        self._hang = int(np.ceil(min(_hang(estimate), longest_hang) / SLOT))
        self._faint, self._silence = None, -1.0
        if estimate.power > CLEAR_SNR * self._noise:
            self._silence = 1.3 * self._noise + 0.12 * estimate.power
        elif not estimate.is_carrier:
            # It may fade a little without ending.
            level, looks = (
                1 + 0.7 * estimate.power / self._noise,
                slot_looks(self._bins.sum(keepdims=True)),
            )
            self._faint = Cusum(
                level, 1, looks, FAINT_THRESHOLD + 2 * np.log1p(estimate.filled / 1e3)
            )
        # A chirp leaves its band without ending. If it is strong, the stream's power shows that.
        rest = max(stream_power - estimate.power, estimate.floor)
        may_sweep = estimate.kind is Kind.OTHER and estimate.power > 0.7 * rest
        self._swept = rest + 0.6 * estimate.power if may_sweep else np.inf

    def find(self, spectra: Floats) -> int:
        """After how many of these slots the signal has ended, or 0."""
        powers = spectra @ self._bins
        if self._faint:
            return self._faint.first_alarm(powers[:, None] / np.float32(self._noise))
        is_silent = powers < self._silence
        if not is_silent.any():
            self.silent = 0
            return 0
        is_silent &= spectra.sum(1) < self._swept
        # A slot of noise that passes the level by chance takes back only its own part of the wait.
        steps = np.where(is_silent, 1, np.where(powers < 4 * self._noise, -1, -self._hang))
        sums = self.silent + np.cumsum(steps)
        lasted = sums - np.minimum(np.minimum.accumulate(sums), 0)
        self.silent = int(lasted[-1])
        return int((lasted >= self._hang).argmax()) + 1 if lasted.max() >= self._hang else 0


def _hang(estimate: Estimate) -> float:
    """The silence, in samples, that the signal could still come back from."""
    hang = max(LEAST_HANG / estimate.width, 4 * estimate.gap)
    is_narrow_noise = estimate.kind is Kind.FEATURELESS and estimate.width < 0.4
    may_be_speech = estimate.kind is Kind.OTHER or is_narrow_noise
    if may_be_speech and estimate.peak_power > UNEVEN * estimate.power:
        hang = max(hang, SPEECH_HANG / estimate.width)
    if estimate.filled < 100 or (estimate.is_carrier and not estimate.gap):
        # So far it is one pulse, which may be the first of many.
        return min(max(hang, PULSE_HANG * (estimate.end - estimate.first)), LONGEST_PULSE_HANG)
    return hang
