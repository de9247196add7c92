"""Watching every sample for a burst's onset, and for the end of the signal being followed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft, special

from ..model import Floats, Samples
from .plan import TONE_BINS
from .spectrum import power_of
from .survey import Kind, Sighting

SLOT = 256  # samples in one transform
GROUP = 8  # slots that are also judged together, for weak and narrow signals
FALSE_ONSETS = 1e-10  # for each cell and slot
CLICK_SIGMAS, RATCHET, SETTLED_SLOTS = 9.0, 1.5, 64
TAKEOVER, SPREAD = 4.0, 0.1  # times the followed signal's peak power
LEAST_HANG, SPEECH_HANG = 48, 500  # over the signal's width
UNEVEN = 1.9  # peak over mean power, beyond which a signal may be speech, and may pause
LONGEST_HANG = 1 << 17

_WINDOW = np.sin(np.pi * (np.arange(SLOT) + 0.5) / SLOT) ** 2
_WINDOW = (_WINDOW / np.sqrt(SLOT * _WINDOW @ _WINDOW)).astype(np.complex64)
_FREQUENCIES = np.fft.fftfreq(SLOT, 1)
# Cells are sums of neighbouring bins, at several widths and overlapping by half.
_WIDTHS, _FIRSTS = np.array(
    [
        (width, first)
        for width, step in ((2, 2), (8, 4), (32, 16), (128, 64), (SLOT, SLOT))
        for first in range(0, SLOT, step)
    ]
).T
_CELLS = ((np.arange(SLOT)[:, None] - _FIRSTS) % SLOT < _WIDTHS).astype(np.float32)
_LOG_WIDTHS = np.log(np.geomspace(2, SLOT, 15))


@dataclass(frozen=True)
class Change:
    """Noticed `at` samples into the segment; what follows began at `began`."""

    at: int
    began: int


class Spotter:
    """Watches one segment of a stream, in whole slots counted from the segment's start.

    `allowed` is the centre and width of the band in which an onset counts. `previous` watched the
    segment before, if an onset ended that.
    """

    def __init__(self, allowed: tuple[float, float], previous: Spotter | None = None) -> None:
        # If the onset was only a click, the same again must not count.
        self._inherited = (
            RATCHET * previous._limits if previous and previous.noise is not None else 0
        )
        self.position = 0
        inside = _bins_near(*allowed) @ _CELLS
        self._ignored = np.where(inside >= _WIDTHS / 2, 0, np.inf)
        self._sums = np.zeros((SLOT, len(_WIDTHS) + 1), np.float32)
        self._sums[:, :-1] = _CELLS
        self.noise: Floats | None = None
        """The density across the stream, in an FFT's order, if it lately held only noise."""
        self._moments, self._slots = np.zeros((2, len(_WIDTHS))), 0
        self._limits: np.ndarray = np.full((2, len(_WIDTHS)), np.inf)
        self._group = np.empty((0, len(_WIDTHS) + 1), np.float32)
        self._dc, self._moved = np.complex64(0), np.inf
        self._silence, self._unit, self._hang, self._silent = -1.0, 1, 0, 0

    def watch(self, dc: complex, sighting: Sighting | None, is_settled: bool = False) -> None:
        """Take the slots since the last call as the background, and follow this signal."""
        self._dc, self._silence = np.complex64(dc), -1.0
        # A band of noise must not hide a weaker signal that starts in it or beside it.
        is_noise = not sighting or sighting.kind is Kind.FEATURELESS or sighting.snr < 0.5
        least = 1e-10 * abs(dc) ** 2  # rounding errors are not random, and would stand out
        if sighting:
            self._follow(sighting)
            share = 0.01 if sighting.width > 0.5 else 0.5
            # A lasting bare carrier may be a preamble, whose data spreads out at the same power.
            is_bare = (
                is_settled
                and sighting.is_carrier
                and sighting.filled < TONE_BINS
                and not sighting.gap
            )
            least += (
                share * sighting.power
                if is_noise
                else sighting.peak_power * (SPREAD if is_bare else TAKEOVER)
            )
        if not self._slots:
            return
        mean, square = self._moments / self._slots
        self.noise = (mean[: SLOT // 2] * (SLOT // 2)).astype(np.float32) if is_noise else None
        # A cell that one narrow signal dominates varies as much as a narrow cell does.
        finest = mean[: SLOT // 2] / (mean[-1] + 1e-300) + 1e-20
        widths = np.log(2 * (finest @ _CELLS[::2]) ** 2 / (finest**2 @ _CELLS[::2]))
        table = _rises(1 << self._slots.bit_length() - 1)
        gaussian = np.stack([np.interp(widths, _LOG_WIDTHS, row) for row in table]) * mean
        # Clicks vary more than Gaussian noise, and the next of a train is no onset.
        clicks = CLICK_SIGMAS * np.sqrt(np.maximum(square - mean**2, 0) / [[1], [GROUP]]) * is_noise
        limits = np.maximum(gaussian, mean + np.maximum(clicks, least + 1e-6 * mean[-1]))
        if not is_noise or self._slots >= SETTLED_SLOTS:
            self._inherited = 0
        self._limits = np.maximum(limits, self._inherited) + self._ignored
        self._moments, self._slots = np.zeros_like(self._moments), 0

    def scan(self, samples: Samples) -> Change | None:
        """Take the samples from `position` on, as far as whole slots go."""
        count = len(samples) // SLOT
        if not count:
            return None
        slots = samples[: count * SLOT].reshape(count, SLOT)
        slots = (slots - self._dc if self._dc else slots) * _WINDOW
        cells = power_of(fft.fft(slots, overwrite_x=True)) @ self._sums
        carried = len(self._group)
        joined = np.concatenate([self._group, cells]) if carried else cells
        whole = len(joined) // GROUP * GROUP
        groups = joined[:whole].reshape(-1, GROUP, cells.shape[1]).sum(1) / GROUP
        first, self._group = self.position, joined[whole:]
        self.position += count * SLOT
        precise = cells[:, :-1].astype(float)
        self._moments += precise.sum(0), np.einsum("sc,sc->c", precise, precise)
        self._slots += count

        changes = []
        scales = (cells, first, 1), (groups, first - carried * SLOT, GROUP)
        for (powers, start, unit), limits in zip(scales, self._limits, strict=True):
            length, risen = unit * SLOT, powers[:, :-1] > limits
            if risen.any():
                at = start + (int(risen.any(1).argmax()) + 1) * length
                changes.append(Change(at, at - length - SLOT))
            if unit == self._unit and (ended := self._find_end(powers)):
                changes.append(Change(start + ended * length, start + ended * length))
        return min(changes, key=lambda each: each.at, default=None)

    def _follow(self, sighting: Sighting) -> None:
        bins = _bins_near(sighting.center, sighting.width)
        self._sums[:, -1] = bins
        noise = sighting.floor * bins.mean()
        # Weaker than this, the band's power cannot show the end; a later survey does.
        if sighting.power > 1.5 * noise:
            self._silence = 1.3 * noise + 0.12 * sighting.power
        # A chirp leaves its band without ending. If it is strong, the stream's power shows that.
        self._moved = np.inf
        if sighting.kind is Kind.OTHER and self._slots:
            rest = max(self._moments[0, -1] / self._slots - sighting.power, sighting.floor)
            self._moved = rest + 0.6 * sighting.power if sighting.power > 0.7 * rest else np.inf
        hang = max(LEAST_HANG / sighting.width, 4 * sighting.gap)
        may_be_speech = sighting.kind is Kind.OTHER or (
            sighting.kind is Kind.FEATURELESS and sighting.width < 0.4
        )
        if may_be_speech and sighting.peak_power > UNEVEN * sighting.power:
            hang = max(hang, SPEECH_HANG / sighting.width)
        if sighting.filled < 100 or (sighting.is_carrier and not sighting.gap):
            # So far it is one pulse, which may be the first of many.
            hang = max(min(hang, 1 << 15), min(12 * (sighting.end - sighting.first), 1 << 15))
        unit = 1 if hang < 2 * GROUP * SLOT else GROUP
        self._silent = self._silent * self._unit // unit
        self._unit, self._hang = unit, int(np.ceil(min(hang, LONGEST_HANG) / (unit * SLOT)))

    def _find_end(self, powers: Floats) -> int:
        """How many of these units it takes to complete the hang time in silence, or 0."""
        silent = (powers[:, -1] < self._silence) & (powers[:, -2] < self._moved)
        if not silent.any():
            self._silent *= not len(silent)
            return 0
        index = np.arange(1, len(silent) + 1)
        lasted = index - np.maximum.accumulate(np.where(silent, -self._silent, index))
        self._silent = int(lasted[-1])
        return int((lasted >= self._hang).argmax()) + 1 if lasted.max() >= self._hang else 0


def _bins_near(center: float, width: float) -> Floats:
    distance = np.abs((_FREQUENCIES - center + 0.5) % 1 - 0.5)
    return (distance <= width / 2 + 1.2 / SLOT).astype(np.float32)


@lru_cache
def _rises(background_slots: int) -> Floats:
    """The ratios that a slot's and a group's cells reach by chance, from the F distribution."""
    freedom = 2 * (0.4 + np.exp(_LOG_WIDTHS) / 2.1)  # the window makes neighbouring bins alike
    units = np.array([[1], [GROUP]])
    # The least rise keeps a wandering gain from counting.
    return np.maximum(
        special.fdtri(units * freedom, background_slots * freedom, 1 - FALSE_ONSETS), 1.6
    )
