"""When to dwell on each track and for how long, and what each dwell adds to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..detection.boxes import FAINT_SNR, PLAIN_SNR, STEADY_RISE
from ..detection.tracks import Track
from ..dsp.history import History
from ..dsp.periodogram import wrapped
from ..estimation.estimate import patience
from ..metadata import NOISE, UNKNOWN
from ..modulations import CARRIER, traits
from ..signal import Decision
from .dwells import LONGEST_DWELL, Dwell, Finding, exact_end
from .naming import Naming
from .vote import Vote

FIRST_DWELL, DWELL_GROWTH = 1300, 4  # a time-bandwidth product, and how it grows while unsure
FAINT_GROWTH = 1.5  # naming takes moments of sixth order, and finding only of fourth
PROMPT_DWELLS, LONGEST_REST = 3, 1 << 24
WEAKEST_NEIGHBOUR = 0.1  # of a signal's own level
CLEAR_SNR = 3  # under it, the spectrogram places an edge as well as the samples do
OUTCOMES = NOISE, UNKNOWN, CARRIER, "analogue", "OOK", "digital"


class Schedule:
    """`take` works out a batch of dwells, in any order or place."""

    def __init__(
        self, history: History, take: Callable[[list[Dwell]], Iterable[Finding]], naming: Naming
    ) -> None:
        self._history, self._take, self._naming = history, take, naming

    def classify(self, tracks: list[Track], settled: int) -> None:
        """Take every dwell that is due. Tracks that end before `settled` are whole."""
        rooms = dict(zip(tracks, _rooms(tracks), strict=True))
        due = tracks
        while due := [each for each in due if _is_due(each, settled)]:
            dwells = [self._next_dwell(each, rooms[each]) for each in due]
            taken = zip(due, dwells, self._take(dwells), strict=True)
            # Packets that have a track of their own must be known by then.
            for track, dwell, finding in sorted(taken, key=lambda each: bool(each[2].packets)):
                if (packets := finding.packets) and not _is_tracked(packets, track, tracks):
                    track.note_packets(packets)
                    finding = replace(finding, decision=packets)
                _add(track, dwell, finding, self._naming)

    def find_end(self, track: Track) -> None:
        """To the sample, unless a dwell has done so."""
        if not track.has_exact_end and track.snr > CLEAR_SNR:
            end = exact_end(track.box, track.end, self._history)
            track.end = end if end > track.start else track.end

    def _next_dwell(self, track: Track, room: tuple[float, float]) -> Dwell:
        history, is_clear = self._history, track.snr > CLEAR_SNR
        first = max(min(track.next_dwell, track.end - 1), history.first)
        end = min(first + _dwell_length(track), track.end)
        # A stub that is left over would be too short for a dwell of its own.
        end = track.end if 3 * (track.end - end) < end - first else end
        return Dwell(
            track.box,
            first,
            end,
            room,
            finds_start=is_clear and first == track.start > 0,
            finds_end=is_clear and end == track.end < history.end,
            readable=range(max(history.first, first - LONGEST_DWELL // 8), history.end),
            may_hide_packets=track.is_alone and max(track.snr, track.rise) > PLAIN_SNR,
        )


def _is_tracked(packets: Decision, band: Track, tracks: list[Track]) -> bool:
    """Whether another track is of them, or is wide enough to be and has yet to be classified."""
    return any(
        each.vote.has_symbols or (not each.dwells and 4 * each.width > band.width)
        for each in filter(band.is_near, tracks)
        if each is not band
        and packets.start < each.end
        and each.start < packets.start + packets.count
    )


def _add(track: Track, dwell: Dwell, finding: Finding, naming: Naming) -> None:
    if dwell.finds_start:
        track.start = finding.first
    if dwell.finds_end:
        track.end, track.has_exact_end = finding.end, True
    if finding.off_center is not None:
        track.off_center, track.sideband_width = finding.off_center, finding.sideband_width
    empty = (NOISE, UNKNOWN) if track.packets_end else (NOISE,)
    if finding.decision and finding.decision.label not in empty:
        # A short dwell may be mostly preamble, whose line is clear but is not the clock.
        trust = finding.clock_score * finding.decision.count**0.5
        track.vote += Vote.of(finding.decision, naming, trust)
    elif finding.decision or finding.off_center is None:
        track.noise_samples += finding.end - finding.first
    track.dwells += 1
    track.next_dwell = finding.end + _rest(track, finding.end - track.start)


def outcome(track: Track) -> tuple[str, int]:
    """Which of OUTCOMES the classifier's answer is, and which of four kinds the track is.

    The kinds are steady or a burst, and then each again if faint. An answer says less of those.
    """
    vote, kind = track.vote, (track.rise > STEADY_RISE) + 2 * (track.snr < FAINT_SNR)
    if track.noise_samples > 2 * vote.samples and not track.packets_end:
        return NOISE, kind
    if vote.leader == CARRIER and CARRIER in vote.best:
        return CARRIER, kind
    if not vote.sure:
        return UNKNOWN, kind
    if traits(vote.leader).family == "ASK":
        return "OOK", kind
    return "digital" if vote.is_keyed else "analogue", kind


def _needs_more(track: Track) -> bool:
    """Whether it lacks a symbol rate, or may so far have shown only a tone and a preamble."""
    is_slow = traits(track.vote.leader).receiver in ("fsk", "ook")
    is_without = track.vote.is_keyed and not track.vote.rates
    return track.dwells < (PROMPT_DWELLS if is_without else 2 * is_slow)


def _dwell_length(track: Track) -> int:
    growth = (
        1
        if track.vote.sure and not _needs_more(track)
        else DWELL_GROWTH ** min(track.dwells, PROMPT_DWELLS)
    )
    growth = max(growth, patience(track.snr) ** FAINT_GROWTH)
    return int(min(FIRST_DWELL * growth / track.box.width, LONGEST_DWELL))


def _is_due(track: Track, settled: int) -> bool:
    waiting, first_length = (
        track.end - track.next_dwell,
        min(FIRST_DWELL / track.box.width, LONGEST_DWELL),
    )
    if track.end < settled:
        return not track.dwells or waiting > first_length / 3
    return waiting >= _dwell_length(track)


def _rest(track: Track, age: int) -> int:
    """How long to leave a signal after a dwell. One that is surely classified needs few more."""
    if track.vote.is_keyed and not _needs_more(track):
        return min(max(7 * age, 4 * LONGEST_DWELL * (track.vote.sure - 1)), LONGEST_REST)
    return 0 if track.dwells < PROMPT_DWELLS else min(age * (track.dwells - 2), LONGEST_REST)


def _rooms(tracks: list[Track]) -> list[tuple[float, float]]:
    """How far below and above its centre each may be seen, before a neighbour could drown it."""
    rows = [(t.start, t.end, t.box.center, t.box.width, t.box.power / t.box.width) for t in tracks]
    start, end, center, width, level = np.reshape(rows, (-1, 5)).T
    apart, own = wrapped(center - center[:, None]), width[:, None]
    is_near = (
        (start < end[:, None]) & (end > start[:, None]) & (np.abs(apart) > 0.45 * (width + own))
    )
    is_near &= (level > WEAKEST_NEIGHBOUR * level[:, None]) & (np.abs(apart) < 3 * own + width / 2)
    # The filter closes a third of the way across the gap.
    room = np.maximum(own / 2, (own + np.abs(apart) - width / 2) / 3)
    sides = (np.where(is_near & (side * apart > 0), room, np.inf) for side in (-1, 1))
    return list(zip(*(each.min(1, initial=np.inf).tolist() for each in sides), strict=True))
