"""Whether a track that has been looked at is a signal, or only something that a receiver does."""

from __future__ import annotations

import math

from ..bursts import CARRIER, TONE_LIKE
from ..metadata import UNKNOWN
from .regions import LINE_BINS
from .resolutions import RESOLUTIONS
from .tracks import TRANSIENT_RISE, Track

# What a spur, or one part of a signal, may sound like alone.
PART_LIKE = {*TONE_LIKE, "OOK"}
# Shares of the whole stream's level. Under the first lie a filter's stop band and a converter's
# spurs, and under the second a strong signal's far skirts.
DEEPEST_SPUR, OVERSHADOWED, PROMINENT = 10**-4.3, 10**-2.1, 3
LINE_ROWS, LINE_SNR = 10, 4
FAINT_SNR = 2
# Time-bandwidth products: too little to go by a name, and enough for a faint or a strong track.
LEAST_NAMED, AMPLE_IF_FAINT, AMPLE_IF_STRONG = 60, 750, 1500
# In log odds. The slopes are for each factor of e in the product.
FAINT_SLOPE, STRONG_SLOPE, MOST_CREDIT, MOST_PENALTY, NOISY_PENALTY = 2.5, 0.8, 2.5, 2.2, 1.0
FAINTEST_RISE, USUAL_SIGMAS, SIGMA_SLOPE = 0.13, 7.0, 1.2


def deserves_a_look(track: Track, threshold: float, span: int) -> bool:
    is_faint = track.snr <= FAINT_SNR
    score = track.score + _credit(track, span) if is_faint else track.evidence
    return (score > threshold or track.looks > 0) and not track.is_dc


def is_believed(track: Track, threshold: float, span: int) -> bool:
    """A sure name makes up for a low score. `span` samples showed each band's usual level."""
    if track.is_passband:
        return False
    names = track.named.witnesses.keys() - {UNKNOWN, CARRIER}
    is_named = names and track.named.sure and track.has_name
    is_prominent = track.share > PROMINENT and not _is_at_dc(track)
    if is_named and track.product > LEAST_NAMED and (is_prominent or not names <= PART_LIKE):
        return track.evidence > threshold
    # A line fills no pixel, so it never scores high.
    score = track.evidence if _is_line(track) else track.score + _credit(track, span)
    return track.share > DEEPEST_SPUR and score > threshold


def _is_at_dc(track: Track) -> bool:
    """A step in the DC offset is a brief pulse there."""
    return abs(track.center) < track.width / 2 and track.rows < 3


def _is_line(track: Track) -> bool:
    is_narrow = track.resolution is RESOLUTIONS[-1] and track.bins < LINE_BINS
    lasts = track.rows > LINE_ROWS and track.share > OVERSHADOWED and track.named.sure
    lasts = lasts or CARRIER in track.named.witnesses
    is_clear = track.snr > LINE_SNR and abs(track.center) > track.width
    return bool(is_narrow and lasts and is_clear and not track.sounds_like_noise)


def _credit(track: Track, span: int) -> float:
    """A stream has room for many more small boxes than large ones, so chance makes more of them."""
    if track.snr > FAINT_SNR:
        credit = min(STRONG_SLOPE * math.log(track.product / AMPLE_IF_STRONG), 0)
        is_steady_noise = track.rise < TRANSIENT_RISE and track.sounds_like_noise
        return max(credit, -MOST_PENALTY) - NOISY_PENALTY * (is_steady_noise or _is_at_dc(track))
    credit = FAINT_SLOPE * math.log(track.product / AMPLE_IF_FAINT)
    # A long one is part of its band's usual level. A brief one must stand over that, or it is only
    # the floor's own shape.
    rise = min(track.rise, 1.2 * track.snr)
    proof = SIGMA_SLOPE * (rise * track.product**0.5 - USUAL_SIGMAS)
    if track.length < span / 8:
        credit = proof if rise > FAINTEST_RISE and track.rows > 2 else -MOST_PENALTY
    else:
        credit = max(proof, min(credit, MOST_CREDIT / 2))
    credit = min(max(credit, -MOST_PENALTY), MOST_CREDIT * (track.share > OVERSHADOWED))
    return credit - NOISY_PENALTY * _is_at_dc(track)
