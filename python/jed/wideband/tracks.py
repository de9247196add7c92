"""Following patches from block to block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..bursts import Pool
from .cutout import Band
from .regions import LIKE_POWER, PASSBAND_REACH, Patch
from .resolutions import Resolution

RESOLVED_BINS = 9
DC_BINS = 4.5
WEAK_SNR, NAMELESS_SNR, WIDE = 1.5, 0.5, 0.25
# The longest dropout within a signal, in rows and as a share of its length so far.
LONGEST_GAP, GAP_SHARE, WEAK_GAP_SHARE = 16, 0.04, 0.6
MOST_BONUS, PLAIN_SIGMAS = 2.0, 8
TRANSIENT_RISE = 0.25


@dataclass(eq=False)
class Track:
    """One signal, perhaps. `start` and `end` are in samples."""

    resolution: Resolution
    start: int
    end: int
    score: float = -np.inf
    recent: list[Patch] = field(default_factory=list)
    """Its patches in the latest block that had any."""
    lapses_at: float = 0
    """A patch that starts after this is another signal."""
    is_fresh: bool = False
    is_over: bool = False
    hidden: float = 0
    """How many of its samples other tracks have accounted for, before the latest block."""
    newly_hidden: float = 0
    named: Pool = field(default_factory=Pool)
    noise_heard: int = 0
    looks: int = 0
    next_look: int = 0
    has_onset: bool = False
    off_center: float = 0
    """How far the latest look found it to be from where the detector put it."""
    is_exact: bool = False
    """Whether `end` has been found to the sample."""
    is_doubted: bool = False
    """Whether it has been looked at, and is not believed to be a signal."""
    is_compared: bool = False
    is_part: bool = False
    """Whether it is one of another track's tones, or a copy of it that the receiver made."""
    _wider: tuple[float, float] = 0.0, 0.0
    _tones: float = 1.0
    _sums: np.ndarray = field(default_factory=lambda: np.zeros(7))

    def add(self, patch: Patch) -> None:
        self.recent = [*self.recent, patch] if self.is_fresh else [patch]
        self.is_fresh, self.end, self.score = True, patch.end, max(self.score, patch.score)
        values = [
            1,
            patch.center,
            patch.width,
            patch.power,
            1 / patch.noise,
            patch.rise,
            patch.share,
        ]
        self._sums += np.multiply(values, patch.end - patch.start)
        self.length, *means = self._sums.tolist()
        self.center, self.width, self.power, quiet, self.rise, self.share = (
            each / self.length for each in means
        )
        # A harmonic mean, since a patch may take some of its own signal for the noise.
        self.noise = 1 / quiet
        share = WEAK_GAP_SHARE if self.power < (1 + WEAK_SNR) * self.noise else GAP_SHARE
        gap = min(share * self.length, LONGEST_GAP * self.resolution.row_samples)
        self.lapses_at = self.end + gap

    def absorb(self, tone: Track) -> None:
        """Widen to take in another tone of the same signal, and be named afresh."""
        apart, half = tone.center - self.center, (tone.width - self.width) / 2
        self._wider = max(self._wider[0], half - apart), max(self._wider[1], half + apart)
        self._tones *= 1 + tone.strength / self.strength
        self.start = self.next_look = min(self.start, tone.start)
        self.named, self.noise_heard, self.looks, tone.is_part = Pool(), 0, 0, True

    @property
    def band(self) -> Band:
        return self._widened(self.latest)

    @property
    def whole_band(self) -> Band:
        band = self._widened(self)
        return replace(band, center=band.center + self.off_center)

    def _widened(self, own: Track | Patch) -> Band:
        below, above = self._wider
        return Band(own.center + (above - below) / 2, own.width + below + above)

    @property
    def bins(self) -> float:
        return self.width * self.resolution.bins

    @property
    def rows(self) -> float:
        return self.length / self.resolution.row_samples

    @property
    def product(self) -> float:
        """Of its time and its bandwidth."""
        return self.width * self.length

    @property
    def strength(self) -> float:
        return max(self.power - self.noise, 0) * self.width * self._tones

    @property
    def snr(self) -> float:
        return self.strength / (self.noise * self.whole_band.width)

    @property
    def evidence(self) -> float:
        """The detector's score, raised for a strong signal, whose shape it may not know."""
        sigmas = min(self.snr, 10) * self.product**0.5
        return self.score + min(MOST_BONUS, max(0, np.log(sigmas / PLAIN_SIGMAS + 1e-9)))

    @property
    def latest(self) -> Patch:
        """Where it is now, since it may drift. A sliver at a block's edge tells too little."""
        patch = max(self.recent, key=lambda each: each.end - each.start)
        is_telling = patch.end - patch.start >= min(
            self.length / 2, 8 * self.resolution.row_samples
        )
        return patch if is_telling else replace(patch, center=self.center, width=self.width)

    @property
    def is_hidden(self) -> bool:
        is_blurred = self.bins < RESOLVED_BINS / 2
        return self.hidden + self.newly_hidden > (0.3 if is_blurred else 0.5) * self.length

    @property
    def is_dc(self) -> bool:
        return abs(self.center) * self.resolution.bins < 1 and self.bins < DC_BINS

    @property
    def sounds_like_noise(self) -> bool:
        return self.noise_heard > 2 * self.named.heard

    @property
    def has_name(self) -> bool:
        """Far under the noise, a name is as often wrong as right. A wide signal hides the noise."""
        is_too_faint = self.snr < NAMELESS_SNR and self.width < WIDE
        return not (self.sounds_like_noise or is_too_faint)

    @property
    def is_passband(self) -> bool:
        """Steady noise about 0 Hz, or starting near it as audio does, is the receiver's own."""
        is_faint_burst = self.snr < WEAK_SNR and self.rise > TRANSIENT_RISE / 2
        is_steady = self.rise < TRANSIENT_RISE and not (self.has_onset or is_faint_burst)
        return (
            self.sounds_like_noise and is_steady and abs(self.center) < PASSBAND_REACH * self.width
        )


def extend(tracks: list[Track], resolution: Resolution, patches: Sequence[Patch]) -> None:
    """Add each patch to the track that it continues, or to a new one."""
    alive = [each for each in tracks if each.resolution is resolution]
    for patch in patches:
        alive = [each for each in alive if each.lapses_at >= patch.start]
        fits = [
            (_likeness(each, patch), at) for at, each in enumerate(alive) if each.end <= patch.start
        ]
        likeness, at = max(fits, default=(0, 0))
        if likeness <= 0:
            tracks.append(Track(resolution, patch.start, patch.end, next_look=patch.start))
            alive.append(tracks[-1])
        alive[at if likeness > 0 else -1].add(patch)


def _likeness(track: Track, patch: Patch) -> float:
    if abs(track.recent[-1].center - patch.center) > track.width + patch.width:
        return 0
    last = track.latest
    if (
        patch.start > track.end
        and not 1 / LIKE_POWER < patch.power / (last.power + 1e-38) < LIKE_POWER
    ):
        return 0
    if _stands_on(patch, last) or _stands_on(last, patch):
        return 0
    shared = (last.width + patch.width) / 2 - abs(last.center - patch.center)
    narrower, wider = sorted([last.width, patch.width])
    is_sliver = min(track.length, patch.end - patch.start) <= 2 * track.resolution.row_samples
    least = 0.5 * narrower if is_sliver and patch.start == track.end else 0.5 * wider
    return min(shared, narrower) / wider if min(shared, narrower) > least else 0


def _stands_on(burst: Patch, other: Patch) -> bool:
    """Whether the other may be the receiver's passband, which the burst rises out of."""
    is_steady = other.rise < TRANSIENT_RISE and abs(other.center) < PASSBAND_REACH * other.width
    return is_steady and burst.rise > 2 * TRANSIENT_RISE and burst.power > LIKE_POWER * other.power
