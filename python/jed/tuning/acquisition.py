"""Judging an estimate: whether it is of a signal, and whether enough of that has been seen."""

from __future__ import annotations

from functools import lru_cache

from ..detection.boxes import FAINT_SNR, Box
from ..detection.detector import Detector
from ..detection.grouping import Detection
from ..detection.window import Window
from ..dsp.periodogram import wrapped
from ..estimation.estimate import Estimate, Kind, patience
from ..model import Samples

# In samples: the longest dwell on nothing, on bare tones and on anything.
QUIET_DWELL, TONE_DWELL, LONGEST_DWELL = 1 << 12, 1 << 16, 1 << 19
CARRIER_DWELL = 1 << 15  # the least for a carrier, whose keying may be slow beside its width
# Time-bandwidth products: to look for cycles, and to give up on them in a signal or in noise.
SOME, PLENTY, EXHAUSTIVE = 224, 1200, 4800
ENOUGH_SYMBOLS = 240
# The log odds for a steady box. A very wide or brief one is often the receiver's own passband.
STEADY, MAYBE_PASSBAND, WIDEST_STEADY = 0.3, 2.5, 0.35
FAINTEST, SURE_SIGMAS = 0.25, 7  # an SNR, and standard deviations of the noise in a band
PLAIN_SNR = 4  # a receiver's roll-off, humps and spurs stay under it

_detector = lru_cache(Detector)


def is_plain(estimate: Estimate | None) -> bool:
    if estimate is None:
        return False
    if estimate.is_carrier:
        # A spur has a high SNR in its own narrow band, but less power than the stream's noise.
        return estimate.snr > PLAIN_SNR and estimate.power > estimate.floor
    has_rate = estimate.kind is Kind.SYMBOLS and estimate.snr > FAINTEST and estimate.width < 0.7
    return has_rate or estimate.snr > PLAIN_SNR


def is_faint_band(estimate: Estimate | None) -> bool:
    """Whether a band surely stands over the noise beside it, be it a signal or the receiver's."""
    return bool(
        estimate
        and estimate.is_faint
        and estimate.snr > max(FAINTEST, SURE_SIGMAS / estimate.area**0.5)
        and estimate.filled < 0.75 * (estimate.end - estimate.first)
    )


def is_in(estimate: Estimate, box: Box) -> bool:
    """Whether the estimate is of the signal that the detector found, and is the finer measure."""
    is_alike = box.width / 8 < estimate.width < 1.5 * box.width and estimate.snr > 0.7
    return is_alike and abs(wrapped(estimate.center - box.center)) < box.width / 4


def strongest_box(samples: Samples, since: int = 0) -> Box | None:
    """Of those that last past sample `since`."""
    detector = _detector()

    def first_real(found: list[Detection]) -> Box | None:
        for box, log_odds in ((each.box, each.log_odds) for each in found):
            needed = detector.needed_unnamed(box.snr, box.rise, box.width * box.length)
            if box.rise < 1.1 or box.snr > FAINT_SNR:
                is_doubtful = box.width > WIDEST_STEADY or box.length < QUIET_DWELL
                needed = MAYBE_PASSBAND if is_doubtful else STEADY
            if log_odds > needed and (not since or (box.end > since and box.rise > 1.1)):
                return box
        return None

    return first_real(
        detector.detect(Window(samples), enough=lambda found: bool(first_real(found)))
    )


def may_soon_lock(estimate: Estimate | None) -> bool:
    """The clock of a small roll-off, if missed at first, mostly shows in twice the samples."""
    if estimate is None or estimate.is_carrier:
        return False
    return estimate.snr > PLAIN_SNR and SOME < estimate.filled < 2 * SOME


def dwell_growth(estimate: Estimate | None, length: int) -> float:
    """How many times longer a dwell should be before its estimate is trusted."""
    growth = _shortfall(estimate, length)
    if estimate and estimate.is_faint and not estimate.is_faint_burst:
        wanted = SOME if estimate.kind is Kind.SYMBOLS else 1.2 * PLENTY
        growth = max(growth, wanted * patience(estimate.snr) / estimate.area)
    return min(growth, LONGEST_DWELL / length)


def _shortfall(estimate: Estimate | None, length: int) -> float:
    if estimate is None:
        return QUIET_DWELL / length
    if estimate.filled < SOME:
        tones = estimate.filled < 30 or estimate.filled < estimate.width * length / 4
        return min(1.25 * SOME / estimate.filled, (TONE_DWELL if tones else LONGEST_DWELL) / length)
    if estimate.kind is Kind.PREFIX:
        return 1.25 * SOME / estimate.filled
    wanted = EXHAUSTIVE if estimate.kind is Kind.FEATURELESS else PLENTY
    if estimate.kind is Kind.SYMBOLS and estimate.symbol_rate:
        return ENOUGH_SYMBOLS / (estimate.symbol_rate * (estimate.end - estimate.first))
    return max(wanted / estimate.filled, CARRIER_DWELL / length * estimate.is_carrier)
