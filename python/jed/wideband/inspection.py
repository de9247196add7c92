"""Going back to a track's samples: for its edges, its name, and whether it is part of another."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np

from ..bursts import Pool
from ..metadata import NOISE
from ..tuning.history import History
from .belief import FAINT_SNR, PART_LIKE
from .cutout import Band, Cutout, centred, cut_out, find_edge
from .kinship import Kinship, kinship, multiple_between
from .looks import Namer
from .regions import LIKE_POWER
from .repeats import LOBE_DEPTH, LOBE_REACH
from .resolutions import BLOCK_SAMPLES
from .tracks import Track

# A look's time-bandwidth product, at first and once one has failed, and its longest in samples.
FIRST_LOOK, LATER_LOOK, LONGEST_LOOK = 1300, 5000, 1 << 20
PROMPT_LOOKS, LONGEST_REST = 2, 1 << 24
LOOKS_AT_ONCE = 64
WEAKEST_NEIGHBOUR = 0.1  # of a signal's own level
TRUE_STEP = 2.0
FRINGE = 0.12
KIN_LOOK, LONGEST_KIN_LOOK = 400, 1 << 19
WEAKEST_TONE, STRONGEST_COPY, FURTHEST_TONE = 0.06, 0.2, 16


class Inspector:
    def __init__(self, history: History, namer: Namer, cutters: Executor) -> None:
        self._history, self._namer, self._cutters = history, namer, cutters

    def look_at(self, tracks: list[Track]) -> None:
        """Take every look that is due, in batches."""
        bands = dict(zip(tracks, _bands(tracks), strict=True))
        while due := [each for each in tracks if _is_due(each)][:LOOKS_AT_ONCE]:
            cutouts = list(self._cutters.map(self._cut, due, [bands[each] for each in due]))
            for track, cutout, decisions in zip(
                due, cutouts, self._namer.name(cutouts), strict=True
            ):
                named = [each for each in decisions if each.label != NOISE]
                for each in named:
                    track.named = track.named.joined(Pool.of(each))
                length = len(cutout.samples) * cutout.decimation
                track.noise_heard += length - sum(each.count for each in named)
                track.looks += 1
                heard_until = cutout.first + max(length, 1)
                track.next_look = heard_until + _rest(track, heard_until - track.start)

    def join_parts(self, tracks: list[Track]) -> bool:
        """Test each new track against stronger ones, and return whether any belongs to one."""
        wholes: list[Track] = []
        for track in sorted(
            (each for each in tracks if each.looks), key=lambda each: -each.strength
        ):
            track.is_part = not track.is_compared and any(
                _is_fringe(track, each) for each in wholes
            )
            for other in [] if track.is_compared or track.is_part else _suspects(track, wholes):
                first = max(track.start, other.start, self._history.first)
                length = min(KIN_LOOK / min(track.width, other.width), LONGEST_KIN_LOOK)
                samples = self._history.read(first, min(first + int(length), track.end, other.end))
                found = kinship(samples, other.band, track.band) if len(samples) > 64 else None
                share = track.strength / other.strength
                if found is Kinship.TONE and share > WEAKEST_TONE:
                    other.absorb(track)
                track.is_part |= found is Kinship.COPY and share < STRONGEST_COPY
                if track.is_part:
                    break
            track.is_compared = True
            wholes += [track] * (not track.is_part)
        return any(each.is_part for each in tracks)

    def find_end(self, track: Track) -> None:
        if track.is_over and not track.is_exact:
            (track.end, _), track.is_exact = self._edge(track, track.end, -1), True

    def _cut(self, track: Track, band: Band) -> Cutout:
        if not track.looks:
            track.start, step = self._edge(track, track.start, +1)
            track.next_look, track.has_onset = track.start, step > TRUE_STEP
        self.find_end(track)
        first = max(min(track.next_look, track.end - 1), self._history.first)
        end = min(first + _look_length(track), track.end)
        cutout = cut_out(self._history, first, end, band)
        better = centred(cutout)
        track.off_center = (better.center - cutout.center) / cutout.decimation
        return better

    def _edge(self, track: Track, guess: int, direction: int) -> tuple[int, float]:
        if not self._history.first < guess < self._history.end:
            return guess, 1.0
        row, band = track.resolution.row_samples, track.band
        doubt = int(max(row, min(100 / band.width, 4 * row)))
        inward = direction * min(track.end - track.start, 3 * doubt)
        at, step = find_edge(self._history, guess, doubt, inward, band)
        return (at if (track.end - at if direction > 0 else at - track.start) > 0 else guess), step


def _look_length(track: Track) -> int:
    is_hard = track.looks and not track.named.sure
    return int(min((LATER_LOOK if is_hard else FIRST_LOOK) / track.band.width, LONGEST_LOOK))


def _is_due(track: Track) -> bool:
    waiting = track.end - track.next_look
    if track.is_over:
        return not track.looks or waiting > min(FIRST_LOOK / track.band.width, LONGEST_LOOK) / 3
    return waiting >= _look_length(track)


def _rest(track: Track, age: int) -> int:
    """How long to leave a signal after a look. One that is surely named needs few more."""
    if track.named.sure and not track.named.is_tone_like:
        return min(max(7 * age, BLOCK_SAMPLES * (track.named.sure - 1) * 4), LONGEST_REST)
    return 0 if track.looks < PROMPT_LOOKS else min(age * (track.looks - 1) // 2, LONGEST_REST)


def _bands(tracks: list[Track]) -> list[Band]:
    """Each track's band, with the room that it has before a neighbour that could drown it."""
    rows = [
        (t.start, t.end, band.center, band.width, t.power - t.noise)
        for t in tracks
        for band in [t.band]
    ]
    start, end, center, width, power = np.reshape(rows, (-1, 5)).T
    bands = []
    for at in range(len(tracks)):
        distance = np.abs(center - center[at])
        is_near = (start < end[at]) & (end > start[at]) & (power > WEAKEST_NEIGHBOUR * power[at])
        is_near &= distance > 0.45 * (width + width[at])
        # The wall stands in the gap, nearer to this one.
        room = np.maximum(0.5 * width[at], (width[at] + distance - width / 2) / 3)
        below, above = (
            room[is_near & side].min(initial=np.inf)
            for side in (center < center[at], center > center[at])
        )
        bands.append(Band(center[at], width[at], below, above))
    return bands


def _is_fringe(track: Track, other: Track) -> bool:
    """Whether it is only the ragged edge or a lobe of a wider signal, with no name of its own."""
    own, wide = track.band, other.band
    shared = min(track.end, other.end) - max(track.start, other.start)
    if shared < 0.7 * (track.end - track.start) or wide.width < 2 * own.width:
        return False
    gap = abs(own.center - wide.center) - (own.width + wide.width) / 2
    apart = abs(track.start - other.start) + abs(track.end - other.end)
    is_in_step = apart < 0.1 * shared
    is_its_own = track.named.sure and track.snr > FAINT_SNR
    if is_in_step and other.power > LOBE_DEPTH * track.power and not is_its_own:
        return other.has_onset or abs(own.center - wide.center) < LOBE_REACH * wide.width
    is_doubtful = track.named.witnesses.keys() <= PART_LIKE or (is_in_step and gap < 0)
    return is_doubtful and gap < FRINGE * wide.width and track.power < LIKE_POWER * other.power


def _suspects(track: Track, stronger: list[Track]) -> Iterator[Track]:
    """Those that it could be a part or a copy of, the strongest first."""
    is_doubtful = track.named.witnesses.keys() <= PART_LIKE or track.snr < FAINT_SNR
    band = track.band
    span, tried = track.end - track.start, 0
    for other in stronger:
        shared = min(track.end, other.end) - max(track.start, other.start)
        if shared < 0.7 * span or other.strength <= 0:
            continue
        reach = FURTHEST_TONE * max(track.width, other.width)
        is_tone = (
            shared > 0.5 * (other.end - other.start) and abs(band.center - other.center) < reach
        )
        is_tone &= is_doubtful and track.strength > WEAKEST_TONE * other.strength
        is_tone &= other.named.witnesses.keys() <= PART_LIKE
        began_together = abs(track.start - other.start) < 0.1 * span
        is_copy = (is_doubtful and not tried) or multiple_between(other.band, band) is not None
        is_copy &= began_together or not track.named.sure
        if is_tone or (is_copy and track.strength < STRONGEST_COPY * other.strength):
            yield other
        if (tried := tried + 1) > 8:
            return
