"""Whether a track that has been looked at is a signal, or only something that a receiver does."""

from __future__ import annotations

import numpy as np

from ..bursts import CARRIER, TONE_LIKE
from ..metadata import UNKNOWN
from .tracks import TRANSIENT_RISE, Track

# What a spur, or one part of a signal, may sound like alone.
PART_LIKE = {*TONE_LIKE, "OOK"}
# Of the whole stream's level. Under it lie a filter's stop band and a converter's spurs.
DEEPEST_SPUR = 10**-4.3
AMPLE_PRODUCT, BRIEF_PENALTY, MOST_PENALTY = 1000, 0.8, 2.0
STEADY_PENALTY = 1.0
LEAST_RISE_SIGMAS = 6.5


def is_believed(track: Track, threshold: float, span: int) -> bool:
    """A sure name makes up for a low score. `span` samples showed each band's usual level."""
    names = track.named.witnesses.keys() - {UNKNOWN, CARRIER}
    is_named = bool(names and track.named.sure) and not track.sounds_like_noise
    if track.is_passband:
        return False
    if track.share < DEEPEST_SPUR:
        return is_named and not names <= PART_LIKE
    if is_named:
        return True
    product = track.width * track.length
    # A faint burst that is no higher than its band's usual level is only the floor's own shape.
    is_faint_burst = track.snr < 1 and track.length < span / 2
    if is_faint_burst and track.rise * product**0.5 < LEAST_RISE_SIGMAS:
        return False
    # A stream has room for many more small boxes than large ones, and a step in gain makes some.
    penalty = np.clip(BRIEF_PENALTY * np.log(AMPLE_PRODUCT / product), 0, MOST_PENALTY)
    if track.sounds_like_noise and track.rise < TRANSIENT_RISE and not is_faint_burst:
        penalty += STEADY_PENALTY
    return bool(track.score > threshold + penalty)
