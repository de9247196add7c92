"""Whether a track that has been looked at is a signal, or only something that a receiver does."""

from __future__ import annotations

import math

from ..bursts import CARRIER, TONE_LIKE
from ..metadata import UNKNOWN
from .tracks import TRANSIENT_RISE, Track

# What a spur, or one part of a signal, may sound like alone.
PART_LIKE = {*TONE_LIKE, "OOK"}
# Of the whole stream's level. Under it lie a filter's stop band and a converter's spurs.
DEEPEST_SPUR = 10**-4.3
LEAST_NAMED_PRODUCT = 60
AMPLE_PRODUCT, BRIEF_PENALTY, MOST_PENALTY, STEADY_PENALTY = 1500, 0.8, 2.2, 1.0
FAINT_PRODUCT, FAINT_CREDIT, MOST_CREDIT = 750, 2.5, 1.3
FAINTEST_RISE, LEAST_RISE_SIGMAS = 0.13, 6.0


def is_believed(track: Track, threshold: float, span: int) -> bool:
    """A sure name makes up for a low score. `span` samples showed each band's usual level."""
    if track.is_passband:
        return False
    names = track.named.witnesses.keys() - {UNKNOWN, CARRIER}
    is_named = names and track.named.sure and not track.sounds_like_noise
    is_prominent = track.share > 3 and track.width * track.length > LEAST_NAMED_PRODUCT
    if is_named and (is_prominent or not names <= PART_LIKE):
        return True
    return track.share > DEEPEST_SPUR and track.score + _credit(track, span) > threshold


def _credit(track: Track, span: int) -> float:
    """A stream has room for many more small boxes than large ones, so chance makes more of them."""
    product = track.width * track.length
    if track.snr > 1:
        penalty = min(max(BRIEF_PENALTY * math.log(AMPLE_PRODUCT / product), 0), MOST_PENALTY)
        return -penalty - STEADY_PENALTY * (track.rise < TRANSIENT_RISE and not track.named.sure)
    # A brief one that is no higher than its band's usual level is only the floor's own shape.
    if track.length < span / 8 and track.rise < max(
        FAINTEST_RISE, LEAST_RISE_SIGMAS / product**0.5
    ):
        return -math.inf
    return min(max(FAINT_CREDIT * math.log(product / FAINT_PRODUCT), -MOST_PENALTY), MOST_CREDIT)
