"""Watching every sample for a burst's onset, by CFAR, and for the followed signal's end."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..estimation.clusters import TONE_BINS
from ..estimation.estimate import Estimate, Kind
from ..model import Floats, Samples
from .cfar import threshold
from .endings import EndDetector
from .sequential import Cusum
from .slots import SLOT, bins_near, slot_looks, slot_spectra

GROUP = 8  # slots that are also judged together, for weak and narrow signals
FALSE_ONSETS = 1e-10  # for each cell and slot
LEAST_RISE = 1.6  # keeps a wandering gain from counting
CLICK_SIGMAS, RATCHET, SETTLED_SLOTS = 9.0, 1.5, 64
TAKEOVER, SPREAD = 4.0, 0.1  # times the followed signal's peak power
# A sequential test looks for a rise of 1 dB over the last IDLE_SLOTS of noise. With its threshold,
# in nepers, noise raises an alarm about once in five million samples.
FAINT_RISE, FAINT_THRESHOLD, IDLE_SLOTS = 1.25, 14.0, 1024

# Cells are sums of neighbouring bins, at several widths and overlapping by half.
_WIDTHS, _FIRSTS = np.array(
    [
        (width, first)
        for width, step in ((2, 2), (8, 4), (32, 16), (128, 64), (SLOT, SLOT))
        for first in range(0, SLOT, step)
    ]
).T
_CELLS = ((np.arange(SLOT)[:, None] - _FIRSTS) % SLOT < _WIDTHS).astype(np.float32)
_LOOKS = slot_looks(_WIDTHS)
# So that a click counts for no more than a faint signal.
_HIGHEST_RATIOS = (1.4 + 2 / np.sqrt(_WIDTHS)).astype(np.float32)
_TABLED_WIDTHS = np.geomspace(2, SLOT, 15)


@dataclass(frozen=True, order=True)
class Change:
    """Noticed `at` samples into the segment; what follows began at `began`."""

    at: int
    is_faint: bool
    """Whether it is only a faint rise, which the detector must confirm."""
    began: int


class OnsetDetector:
    """Watches one segment of a stream, in whole slots counted from the segment's start.

    `allowed` is the centre and width of the band in which an onset counts. `previous` watched the
    segment before, if an onset ended that.
    """

    def __init__(
        self, allowed: tuple[float, float], longest_hang: int, previous: OnsetDetector | None = None
    ) -> None:
        # If the onset was only a click, the same again must not count.
        was_noise = previous and previous.noise is not None
        self._inherited = RATCHET * previous._limits if previous and was_noise else 0
        self.position, self._longest_hang, self._dc = 0, longest_hang, 0j
        self._ignored = np.where(bins_near(*allowed) @ _CELLS >= _WIDTHS / 2, 0, np.inf)
        self.noise: Floats | None = None
        """The density across the stream, in an FFT's order, if it lately held only noise."""
        self._moments, self._slots = np.zeros((2, len(_WIDTHS))), 0
        self._limits: np.ndarray = np.full((2, len(_WIDTHS)), np.inf)
        self._group = np.empty((0, len(_WIDTHS)), np.float32)
        self._ending: EndDetector | None = None
        self._faint: Cusum | None = None
        self._idle_mean, self._idle_slots = np.zeros(len(_WIDTHS)), 0
        self._usual = np.full(len(_WIDTHS), np.inf, np.float32)

    def watch(
        self,
        dc: complex,
        estimate: Estimate | None,
        is_settled: bool = False,
        is_idle: bool = False,
    ) -> None:
        """Take the slots since the last call as the background, and follow this signal.

        While `is_idle`, faint rises are reported too.
        """
        self._dc, slots, (mean, square) = dc, self._slots, self._moments / max(self._slots, 1)
        self._moments, self._slots = np.zeros_like(self._moments), 0
        silent = self._ending.silent if self._ending else 0
        self._ending = (
            EndDetector(estimate, mean[-1], self._longest_hang, silent) if estimate else None
        )
        if not slots:
            return
        # A band of noise must not hide a weaker signal that starts in it or beside it.
        is_noise = not estimate or estimate.kind is Kind.FEATURELESS or estimate.snr < 0.5
        self.noise = (mean[: SLOT // 2] * (SLOT // 2)).astype(np.float32) if is_noise else None
        # Rounding errors are not random, and would stand out.
        least = 1e-10 * abs(dc) ** 2 + 1e-6 * mean[-1] + _least_rise(estimate, is_noise, is_settled)
        # Clicks vary more than Gaussian noise, and the next of a train is no onset.
        clicks = CLICK_SIGMAS * np.sqrt(np.maximum(square - mean**2, 0) / [[1], [GROUP]]) * is_noise
        if not is_noise or slots >= SETTLED_SLOTS:
            self._inherited = 0
        limits = np.maximum(_cfar_limits(mean, slots), mean + np.maximum(clicks, least))
        self._limits = np.maximum(limits, self._inherited) + self._ignored
        if is_idle:
            self._expect_faint(mean, slots)

    def scan(self, samples: Samples) -> Change | None:
        """Take the samples from `position` on, as far as whole slots go or a faint rise comes."""
        if len(samples) < SLOT:
            return None
        spectra, first, changes = slot_spectra(samples, self._dc), self.position, []
        cells, carried = spectra @ _CELLS, len(self._group)
        joined = np.concatenate([self._group, cells]) if carried else cells
        groups = (
            joined[: len(joined) // GROUP * GROUP].reshape(-1, GROUP, len(_WIDTHS)).sum(1) / GROUP
        )
        ratios = np.minimum(groups / self._usual, _HIGHEST_RATIOS)
        if self._faint and len(groups) and (count := self._faint.first_alarm(ratios)):
            groups, joined = groups[:count], joined[: count * GROUP]
            cells, at = joined[carried:], first + (count * GROUP - carried) * SLOT
            changes.append(Change(at, True, at - self._faint.age * GROUP * SLOT))
            self._faint.threshold *= 1.6  # if the detector sees nothing yet, it is asked again
        if self._ending and (slots := self._ending.find(spectra[: len(cells)])):
            changes.append(Change(first + slots * SLOT, False, first + slots * SLOT))
        self._group, self.position = joined[len(groups) * GROUP :], first + len(cells) * SLOT
        self._moments += cells.sum(0, float), np.einsum("sc,sc->c", cells, cells, dtype=float)
        self._slots += len(cells)
        scales = (cells, first, SLOT), (groups, first - carried * SLOT, GROUP * SLOT)
        for (powers, start, length), limits in zip(scales, self._limits, strict=True):
            if (is_risen := powers > limits).any():
                at = start + (int(is_risen.any(1).argmax()) + 1) * length
                changes.append(Change(at, False, at - length - SLOT))
        return min(changes, default=None)

    def _expect_faint(self, mean: np.ndarray, slots: int) -> None:
        """The noise is remembered until the detector has twice found a rise to be no signal."""
        if self._faint is None or self._faint.threshold > 2 * FAINT_THRESHOLD:
            self._faint, self._idle_slots = Cusum(1, FAINT_RISE, GROUP * _LOOKS, FAINT_THRESHOLD), 0
        self._idle_slots = min(self._idle_slots, IDLE_SLOTS) + slots
        self._idle_mean += (mean - self._idle_mean) * slots / self._idle_slots
        # An estimate that is too low by chance would look like a rise.
        usual = self._idle_mean * (1 + 2 / np.sqrt(self._idle_slots * _LOOKS))
        self._usual = (usual + 1e-6 * mean[-1] + 1e-30).astype(np.float32)


def _cfar_limits(mean: np.ndarray, slots: int) -> np.ndarray:
    """For a slot's cells and a group's, over their means in so many slots of Gaussian noise."""
    # A cell that one narrow signal dominates varies as much as a narrow cell does.
    finest = mean[: SLOT // 2] / (mean[-1] + 1e-300) + 1e-20
    widths = np.log(2 * (finest @ _CELLS[::2]) ** 2 / (finest**2 @ _CELLS[::2]))
    known, looks = 1 << slots.bit_length() - 1, slot_looks(_TABLED_WIDTHS).tolist()
    rises = ([threshold(unit * n, known * n, FALSE_ONSETS) for n in looks] for unit in (1, GROUP))
    tables = [np.interp(widths, np.log(_TABLED_WIDTHS), each) for each in rises]
    return np.maximum(tables, LEAST_RISE) * mean


def _least_rise(estimate: Estimate | None, is_noise: bool, is_settled: bool) -> float:
    """The power that a new signal needs, to take over from the one being followed."""
    if estimate is None:
        return 0.0
    if is_noise:
        return estimate.power * (0.01 if estimate.width > 0.5 else 0.5)
    # A lasting bare carrier may be a preamble, whose data spreads out at the same power.
    is_bare = (
        is_settled and estimate.is_carrier and estimate.filled < TONE_BINS and not estimate.gap
    )
    return estimate.peak_power * (SPREAD if is_bare else TAKEOVER)
