"""Dwelling on each track: cut it out, estimate it and classify it, for as long as that needs."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np

from ..detection.boxes import FAINT_SNR
from ..detection.tracks import Track
from ..dsp.cutout import Cutout, cut_out
from ..dsp.history import History
from ..dsp.periodogram import wrapped
from ..estimation.estimate import Kind, patience, snr_in_db
from ..estimation.locators import Detected
from ..metadata import NOISE, UNKNOWN
from ..model import Samples
from ..modulations import CARRIER, TONE_LIKE, traits
from ..signal import Decision
from ..tuning import Measurement
from ..tuning.plan import STILL_BINS, proven_label
from ..tuning.segments import tuned_box
from .frames import LEAST_FILLED
from .observation import Classifier, Reading
from .vote import Vote

# A dwell's time-bandwidth product at first, how it grows while unsure, and its most samples.
FIRST_DWELL, DWELL_GROWTH, LONGEST_DWELL = 1300, 4, 1 << 20
FAINT_GROWTH = 1.5  # naming takes moments of sixth order, and finding only of fourth
PROMPT_DWELLS, LONGEST_REST = 3, 1 << 24
WIDEST_SIDEBANDS = 24  # times the width of an unresolved box
DWELLS_AT_ONCE = 64
WEAKEST_NEIGHBOUR = 0.1  # of a signal's own level
CLEAR_SNR = 3  # under it, the spectrogram places an edge as well as the samples do
OUTCOMES = NOISE, UNKNOWN, CARRIER, "analogue", "OOK", "digital"
STEADY_RISE = 1.15  # under which a track is steady, and not a burst


@dataclass(frozen=True)
class _Dwell:
    first: int
    end: int
    samples: Samples
    """As the model takes them. There are none if the band held nothing."""
    measured: Measurement = field(default_factory=Measurement)
    wait: int = 0
    """The samples before which a look would be wasted."""


class Dweller:
    def __init__(self, history: History, classifier: Classifier, workers: Executor) -> None:
        self._history, self._classifier, self._workers = history, classifier, workers

    def classify(self, tracks: list[Track], settled: int) -> None:
        """Take every dwell that is due, in batches. Tracks that end before `settled` are whole."""
        rooms = dict(zip(tracks, _rooms(tracks), strict=True))
        least = LEAST_FILLED * self._classifier.model.stride
        while due := [each for each in tracks if _is_due(each, settled)][:DWELLS_AT_ONCE]:
            dwells = list(self._workers.map(self._dwell, due, [rooms[each] for each in due]))
            shown = [each for each in dwells if len(each.samples) >= least]
            rows, waits = [each.samples for each in shown], [each.wait for each in shown]
            # A preamble looks like a tone, so that is never enough to stop on.
            outputs = iter(self._classifier.classify(rows, waits, TONE_LIKE))
            for track, dwell in zip(due, dwells, strict=True):
                decision = len(dwell.samples) >= least and self._decision(dwell, next(outputs))
                if decision and decision.label != NOISE:
                    track.vote += Vote.of(decision)
                elif decision or not len(dwell.samples):
                    track.noise_samples += dwell.end - dwell.first
                track.dwells += 1
                track.next_dwell = dwell.end + _rest(track, dwell.end - track.start)

    def find_end(self, track: Track) -> None:
        """To the sample, unless a dwell has done so."""
        if not track.has_exact_end and track.snr > CLEAR_SNR:
            room = (track.box.width,) * 2
            self._refine_end(track, self._cut(track, track.end - _doubt(track), track.end, room))

    def _cut(self, track: Track, first: int, end: int, room: tuple[float, float]) -> Cutout:
        margin, box = 2 * _doubt(track), track.box
        # A strong line may be the carrier of pulses, whose sidebands the estimator must see.
        width = box.width * (
            1 if box.is_resolved else min(max(box.snr, 1) ** 0.5, WIDEST_SIDEBANDS)
        )
        width = min(width, max(box.width, 0.02))
        return cut_out(self._history, first, end, box.center, width, room, margin)

    def _refine_end(self, track: Track, cutout: Cutout) -> None:
        if cutout.first < track.end < self._history.end:
            end = cutout.edge(track.end, _doubt(track), -1)
            track.end, track.has_exact_end = end if end > track.start else track.end, True

    def _dwell(self, track: Track, room: tuple[float, float]) -> _Dwell:
        box, first = track.box, max(min(track.next_dwell, track.end - 1), self._history.first)
        end = min(first + _dwell_length(track), track.end)
        # A stub that is left over would be too short for a dwell of its own.
        end = track.end if 3 * (track.end - end) < end - first else end
        cutout = self._cut(track, first, end, room)
        if track.snr > CLEAR_SNR and first == track.start > 0:
            start = cutout.edge(first, _doubt(track), +1)
            first = track.start = start if start < end else first
        if track.snr > CLEAR_SNR and end == track.end:
            self._refine_end(track, cutout)
            end = track.end
        samples, scale = cutout.between(first, end), cutout.decimation
        center = cutout.own_frequency(box.center)
        located = Detected(center, box.width * scale, box.snr)
        tuned = tuned_box(samples, located, self._classifier.model.metadata.samples_per_symbol)
        if tuned is None:
            return _Dwell(first, max(end, first + 1), samples[:0])
        shown, estimate, plan = tuned
        track.off_center = wrapped(estimate.center - center) / scale
        track.sideband_width = 0 if box.is_resolved else estimate.bandwidth / scale
        proven = proven_label(estimate, scale)
        # A slow chirp is a tone for a while, but covers its band many times.
        sweep = estimate.width / scale * box.length / (end - first)
        if (
            proven == CARRIER
            and estimate.width * len(samples) > STILL_BINS
            and sweep > 2 * box.width
        ):
            proven = None
        rate = estimate.symbol_rate and estimate.symbol_rate / scale
        measured = Measurement(
            symbol_rate=rate,
            proven=proven,
            snr_db=snr_in_db(estimate.snr),
            tuned_rate=plan.rate / scale,
        )
        # Unless its symbols are known to be short and clear, the opening would show too few.
        is_quick = plan.kind is Kind.SYMBOLS and not plan.is_faint
        return _Dwell(first, end, shown, measured, 0 if is_quick else len(shown))

    def _decision(self, dwell: _Dwell, reading: Reading) -> Decision | None:
        """Its symbol rate is in cycles a sample."""
        if not np.isfinite(reading.probabilities[0]):
            return None
        measured, naming = dwell.measured, self._classifier.naming
        probabilities = naming.given(reading.probabilities, measured.proven, measured.snr_db)
        label, labels = (
            str(naming.label(probabilities)),
            self._classifier.model.labels,
        )
        leader = labels[probabilities.argmax()]
        is_noise = leader == NOISE and probabilities.max() > 0.5
        return Decision(
            dwell.first,
            dwell.end - dwell.first,
            NOISE if is_noise else label,
            float(probabilities.max()),
            symbol_rate=measured.of(leader, reading.clocks).symbol_rate,
            probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
            reason="rule",
        )


def outcome(track: Track) -> tuple[str, int]:
    """Which of OUTCOMES the classifier's answer is, and which of four kinds the track is.

    The kinds are steady or a burst, and then each again if faint. An answer says less of those.
    """
    vote, kind = track.vote, (track.rise > STEADY_RISE) + 2 * (track.snr < FAINT_SNR)
    if track.noise_samples > 2 * vote.samples:
        return NOISE, kind
    if vote.leader == CARRIER and CARRIER in vote.best:
        return CARRIER, kind
    if not vote.sure:
        return UNKNOWN, kind
    if traits(vote.leader).family == "ASK":
        return "OOK", kind
    return "digital" if vote.is_keyed else "analogue", kind


def _doubt(track: Track) -> int:
    """How far off its box's edges may be."""
    return track.box.resolution.row_samples * 5 // 4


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
