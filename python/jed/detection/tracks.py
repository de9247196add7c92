"""Following each transmission from one window to the next."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from operator import add

from ..classification.vote import Vote
from ..dsp.periodogram import wrapped
from ..modulations import traits
from ..signal import Decision
from .boxes import DEEPEST_FADE, Box
from .grouping import Detection
from .seeds import LONGEST_GAP

REPEAT_SPREAD = 4  # in power, between one packet and its repeat


@dataclass(eq=False)
class Track:
    """Indices count from the start of the stream."""

    box: Box
    """Its latest, since it may drift."""
    start: int
    end: int
    packet: int = 0
    """The length of its longest box."""
    vote: Vote = field(default_factory=Vote)
    noise_samples: int = 0
    """How many of its samples were classified as noise."""
    dwells: int = 0
    next_dwell: int = 0
    off_center: float = 0.0
    """How far the latest dwell found it to be from its box's centre."""
    sideband_width: float = 0.0
    """The bandwidth that a dwell measured, if its box holds only its carrier."""
    has_exact_end: bool = False
    packets_end: int = 0
    """Of the last packet that was hidden in its band, if any."""
    is_alone: bool = True
    announced: str | None = None
    _sums: tuple[float, ...] = (0.0,) * 6

    def add(self, detection: Detection, first_new: int) -> None:
        """Windows overlap, so only what lies from `first_new` on counts towards its means."""
        box = self.box = detection.box
        self.has_exact_end &= box.end <= self.end + box.resolution.row_samples
        self.end = self.end if self.has_exact_end else max(self.end, box.end)
        self.packet = max(self.packet, box.length)
        self.is_alone &= detection.is_alone
        center = self.center + wrapped(box.center - self.center) if self._sums[0] else box.center
        # The skirts of a signal that nearly fills the stream pass for a rise in gain.
        snr = (1 + box.snr) * max(box.gain, 1) - 1 if box.width > 0.6 else box.snr
        values = 1, center, box.width, snr, box.rise, detection.log_odds
        # A window that saw it poorly counts for little.
        weight = max(box.end - max(box.start, first_new), 1) * (0.1 + box.certainty)
        self._sums = tuple(map(add, self._sums, (weight * each for each in values)))

    def note_packets(self, decision: Decision) -> None:
        if self._is_mostly_silent(decision.label) and not self.announced:
            self.start = decision.start
        # Doubtful answers so far were about the band, and not its packets.
        self.vote = self.vote if self.vote.sure else Vote()
        self.packets_end = decision.start + decision.count

    def _is_mostly_silent(self, label: str) -> bool:
        """Whether its band has held plain noise, which a signal with this label is not like."""
        return self.noise_samples > 0 and not traits(label).is_noise_like

    @property
    def length(self) -> int:
        is_over = self.packets_end > self.start and self._is_mostly_silent(self.vote.leader)
        return (self.packets_end if is_over else self.end) - self.start

    def take_repeat(self, later: Track) -> None:
        self.box, self.end, self.has_exact_end = later.box, later.end, later.has_exact_end
        self.packet, self.vote = max(self.packet, later.packet), self.vote + later.vote
        self.noise_samples += later.noise_samples
        self.packets_end = later.packets_end
        self.dwells, self.next_dwell = self.dwells + later.dwells, later.next_dwell
        self._sums = tuple(map(add, self._sums, later._sums))

    @property
    def center(self) -> float:
        return self._mean(1)

    @property
    def width(self) -> float:
        return self._mean(2)

    @property
    def snr(self) -> float:
        return self._mean(3)

    @property
    def rise(self) -> float:
        return self._mean(4)

    @property
    def log_odds(self) -> float:
        return self._mean(5)

    @property
    def fade(self) -> float:
        """The longest silence within it."""
        return LONGEST_GAP / self.box.width + self.box.resolution.row_samples

    def is_near(self, other: Track) -> bool:
        """Whether their bands are close enough for any of the tests below to pass."""
        return abs(wrapped(self.box.center - other.box.center)) < self.box.width + other.box.width

    def is_repeated_by(self, later: Track, longest_gap: int) -> bool:
        gap = min(self.vote.repeat_gap(max(self.packet, later.packet)), longest_gap)
        is_other = later.vote.sure and not later.vote.repeat_gap(1)
        is_in_time = -self.fade < later.start - self.end < gap
        return is_in_time and not is_other and _likeness(self.box, later.box, REPEAT_SPREAD) > 0

    def keys_up(self, later: Track, longest_gap: int) -> bool:
        """Whether this is only the other's transmitter, coming on shortly before its packet."""
        gap = min(
            self.vote.key_up_gap(self.packet), later.vote.repeat_gap(later.packet), longest_gap
        )
        is_in_band = abs(wrapped(later.center - self.center)) < 0.6 * later.width
        is_alike = 1 / REPEAT_SPREAD < self.box.power / later.box.power < REPEAT_SPREAD
        return 0 <= later.start - self.end < gap and is_in_band and is_alike

    def holds(self, later: Track) -> bool:
        """Whether the other is only some of this one's pulses or edges, which are wider."""
        is_during = 2 * (self.end - later.start) > later.end - later.start
        is_centred = abs(wrapped(later.center - self.center)) < max(later.width, self.width) / 4
        is_other = later.vote.sure and later.vote.leader != self.vote.leader
        is_whole = traits(self.vote.leader).repeats and self.log_odds > min(later.log_odds, 1)
        return is_whole and is_during and is_centred and not is_other

    def _mean(self, at: int) -> float:
        return float(self._sums[at] / self._sums[0])


def extend(
    tracks: list[Track], detections: list[Detection], first: int, owned: range, longest_gap: int
) -> None:
    """Add each detection of a window that starts at `first` to its track, or start one.

    Only those that reach into `owned` count. The windows on either side see the others better.
    """
    earlier, taken = [each for each in tracks if each.end + each.fade > first], set[Track]()
    for each in sorted(detections, key=lambda each: -each.box.length):
        box = each.box
        box = replace(box, start=first + box.start, end=first + box.end, peak=first + box.peak)
        if box.end <= owned.start or box.start >= owned.stop:
            continue
        fits = [
            (_likeness(track.box, box, DEEPEST_FADE), at)
            for at, track in enumerate(earlier)
            if box.start - track.end < min(track.fade, longest_gap) and track not in taken
        ]
        likeness, at = max(fits, default=(0, 0))
        if likeness <= 0:
            tracks.append(Track(box, box.start, box.end, next_dwell=box.start))
        track = earlier[at] if likeness > 0 else tracks[-1]
        track.add(replace(each, box=box), owned.start)
        taken.add(track)


def _likeness(a: Box, b: Box, spread: float) -> float:
    """The share of their bands that two boxes have in common, or 0 if they are two signals."""
    narrower, wider = sorted([a.width, b.width])
    shared = min((a.width + b.width) / 2 - abs(wrapped(a.center - b.center)), narrower)
    # A box of another width is the same signal only if it holds about the same power.
    spread = spread if wider < 2 * narrower else REPEAT_SPREAD
    return shared / wider * (2 * shared > narrower and 1 / spread < a.power / b.power < spread)


def with_repeats_joined(tracks: list[Track], longest_gap: int) -> list[Track]:
    """One track for a packet with its repeats, its stray pulses and its carrier's coming on."""
    joined: list[Track] = []
    for track in sorted(tracks, key=lambda each: (each.start, -each.end)):
        near = list(filter(track.is_near, joined))
        carriers = (each for each in reversed(near) if each.keys_up(track, longest_gap))
        if carrier := next((each for each in carriers if not each.announced), None):
            joined.remove(carrier)
            near.remove(carrier)
            track.start = carrier.start
        earlier = (each for each in reversed(near) if each.is_repeated_by(track, longest_gap))
        if not track.announced and (whole := [each for each in near if each.holds(track)]):
            whole[0].end = max(whole[0].end, track.end)
        elif track.announced or not (first := next(earlier, None)):
            joined.append(track)
        else:
            first.take_repeat(track)
    return joined
