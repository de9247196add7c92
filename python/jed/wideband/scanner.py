"""The streaming scanner: chunks of samples in, whole signals out, however the stream was cut."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ..anchor import Anchor
from ..bursts import Pool
from ..engine import as_chunk, sanitised
from ..errors import ModelError, check_count, check_range, check_sample_rate
from ..metadata import NOISE, UNKNOWN
from ..model import DEFAULT_MODEL, Model, load_model
from ..naming import Naming
from ..rules import Rule, as_rule
from ..tiling import ImageModel, load_image_model
from ..tuning.history import History
from ..tuning.self_tuner import HIGHEST_SNR
from .cutout import Band, Cutout, cut_out, find_edge
from .detector import Detector, Scored
from .looks import Namer
from .regions import find_patches
from .resolutions import BLOCK_SAMPLES
from .signal import Signal
from .tracks import Track, extend, hide_repeats

PIECE_SAMPLES = 1 << 18
MOST_SENSITIVE = 5
MASK_LEVEL, HYSTERESIS = 0.0, 1.0
# A look's time-bandwidth product, at first and once one has failed, and its longest in samples.
FIRST_LOOK, LATER_LOOK, LONGEST_LOOK = 1300, 5000, 1 << 20
PROMPT_LOOKS, LONGEST_REST = 4, 1 << 24
LOOKS_AT_ONCE = 64
KEPT_SAMPLES = LONGEST_LOOK + (1 << 18)
WEAKEST_NEIGHBOUR = 0.1  # of a signal's own level
TRUE_STEP = 2.0


class Scanner:
    """Finds and names every signal in one stream.

    Args:
        sample_rate, model, rule, labels: as for `classify`.
        sensitivity: from -5 to 5. Higher finds weaker signals, and more that are false.
        detector: an .onnx file in place of the shipped one.
        threads: how many the detector may use.
        first_sample: the index that signals give to the first sample pushed.
        on_start: called with each signal so far as soon as it is named, and if its name changes;
            the second argument says which.
    """

    def __init__(
        self,
        sample_rate: float = 1.0,
        *,
        sensitivity: float = 0.0,
        model: str | PathLike[str] | Model = DEFAULT_MODEL,
        rule: Rule | str | None = None,
        labels: Iterable[str] | str | None = None,
        detector: str | PathLike[str] | ImageModel | None = None,
        threads: int = 2,
        first_sample: int = 0,
        on_start: Callable[[Signal, bool], object] | None = None,
    ) -> None:
        check_sample_rate("sample_rate", sample_rate)
        check_range("sensitivity", sensitivity, -MOST_SENSITIVE, MOST_SENSITIVE)
        check_count("threads", threads, 1, 64)
        check_count("first_sample", first_sample, 0)
        self.sample_rate, classifier = sample_rate, load_model(model)
        if not classifier.metadata.self_tuning:
            raise ModelError(
                f"scanning needs a model that tunes itself, and {classifier.name} does not"
            )
        self._naming = Naming(classifier.metadata, labels)
        self._namer = Namer(classifier, as_rule(rule, classifier.metadata), self._naming)
        self._network = load_image_model("detector", detector)
        self._threshold = self._network.settings_as(_threshold) - sensitivity
        self._workers = ThreadPoolExecutor(int(threads))
        self._on_start = on_start
        self.position = int(first_sample)
        """The index of the next input sample."""
        self.anchor = Anchor()
        """Gives signals their time and RF frequency. Change it after a `reset`."""
        self._restart()

    def push(self, samples: ArrayLike) -> list[Signal]:
        """Take the next samples, and return the signals that they show to have ended."""
        chunk, signals = as_chunk(samples), []
        for first in range(0, len(chunk), PIECE_SAMPLES):
            piece = sanitised(chunk[first : first + PIECE_SAMPLES])
            self._history.append(piece)
            for scored in self._detector.push(piece):
                signals += self._advance(scored, self._detector.horizon)
        self.position += len(chunk)
        return signals

    def reset(self, skipped: int = 0) -> list[Signal]:
        """End every signal and forget the past, as after a retune or a gap.

        `skipped` samples are counted as having gone by unseen.
        """
        signals = self._advance(self._detector.finish(), None) if self._history.end else []
        self.position += skipped
        self._restart()
        return signals

    def finish(self) -> list[Signal]:
        """End every signal because the input has ended."""
        return self.reset()

    def _restart(self) -> None:
        self._origin = self.position
        self._history, self._detector = History(), Detector(self._network, self._workers)
        self._tracks: list[Track] = []
        self._announced: dict[Track, str] = {}
        self.ongoing: list[Signal] = []
        """The signals that have not ended, as far as they have been heard."""

    def _advance(self, resolutions: list[Scored], horizon: int | None) -> list[Signal]:
        level = min(MASK_LEVEL, self._threshold - HYSTERESIS)
        for scored in resolutions:
            extend(self._tracks, scored.resolution, find_patches(scored, level))
        for track in self._tracks:
            track.is_over = horizon is None or track.lapses_at < horizon
            # The stream's last samples fill no row, and a signal that reaches them goes on.
            if (
                horizon is None
                and self._history.end - track.end < 1.2 * track.resolution.row_samples
            ):
                track.end = self._history.end
        found = [each for each in self._tracks if each.score > self._threshold and not each.is_dc]
        # A passband is known only by its sound, and may have hidden signals that stand on it.
        passbands = -1
        while passbands < (passbands := sum(each.is_passband for each in found)):
            hide_repeats(found)
            self._look_at([each for each in found if not each.is_hidden])
        signals = [self._report(each) for each in found if self._is_reported(each)]
        for track in self._tracks:
            track.hidden, track.newly_hidden = track.hidden + track.newly_hidden, 0
            track.is_fresh = False
        self._tracks = [each for each in self._tracks if not each.is_over]
        self.ongoing = [self._signal(each) for each in self._announced]
        self._history.forget_before((horizon or 0) - KEPT_SAMPLES)
        return sorted(filter(None, signals), key=lambda each: (each.start, each.center))

    def _is_reported(self, track: Track) -> bool:
        is_real = track.looks > 0 and not (track.is_hidden or track.is_passband)
        return is_real or track in self._announced

    def _look_at(self, tracks: list[Track]) -> None:
        bands = dict(zip(tracks, _bands(tracks), strict=True))
        while due := [each for each in tracks if _is_due(each)][:LOOKS_AT_ONCE]:
            cutouts = list(self._workers.map(self._cut, due, [bands[each] for each in due]))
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

    def _cut(self, track: Track, band: Band) -> Cutout:
        if not track.looks:
            track.start, step = self._edge(track, track.start, +1)
            track.next_look, track.has_onset = track.start, step > TRUE_STEP
        if track.is_over and not track.is_exact:
            (track.end, _), track.is_exact = self._edge(track, track.end, -1), True
        first = max(min(track.next_look, track.end - 1), self._history.first)
        return cut_out(self._history, first, min(first + _look_length(track), track.end), band)

    def _edge(self, track: Track, guess: int, direction: int) -> tuple[int, float]:
        row = track.resolution.row_samples
        if not self._history.first < guess < self._history.end:
            return guess, 1.0
        doubt = int(max(row, min(100 / track.width, 4 * row)))
        inward = direction * min(track.end - track.start, 3 * doubt)
        at, step = find_edge(
            self._history, guess, doubt, inward, Band(track.latest.center, track.width)
        )
        return (at if (track.end - at if direction > 0 else at - track.start) > 0 else guess), step

    def _report(self, track: Track) -> Signal | None:
        """Announce a track if that is news, and return its signal if it is over."""
        if track.is_over and not track.is_exact:
            track.end, _ = self._edge(track, track.end, -1)
        signal = self._signal(track)
        before = self._announced.get(track)
        if before is None or signal.label not in (before, UNKNOWN):
            self._announced[track] = signal.label
            if self._on_start:
                self._on_start(signal, before is not None)
        if not track.is_over:
            return None
        del self._announced[track]
        return signal

    def _signal(self, track: Track) -> Signal:
        named = (
            None
            if track.sounds_like_noise
            else next(iter(track.named.as_bursts(self._naming)), None)
        )
        start, rate = self._origin + int(track.start), self.sample_rate
        return Signal(
            start=start,
            count=int(track.end - track.start),
            label=named.label if named else UNKNOWN,
            confidence=named.confidence if named else 0.0,
            center=float(track.center * rate),
            bandwidth=float(track.width * rate),
            snr_db=float(10 * np.log10(track.snr)) if 0.03 < track.snr < HIGHEST_SNR else None,
            symbol_rate=float(named.symbol_rate * rate) if named and named.symbol_rate else None,
            time=self.anchor.time_at(start),
            frequency=self.anchor.frequency_at(track.center),
        )


def _threshold(threshold: float) -> float:
    check_range("threshold", threshold, -100, 100)
    return threshold


def _look_length(track: Track) -> int:
    is_hard = track.looks and not track.named.sure
    return int(min((LATER_LOOK if is_hard else FIRST_LOOK) / track.width, LONGEST_LOOK))


def _is_due(track: Track) -> bool:
    waiting = track.end - track.next_look
    if track.is_over:
        return not track.looks or waiting > min(FIRST_LOOK / track.width, LONGEST_LOOK) / 3
    return waiting >= _look_length(track)


def _rest(track: Track, age: int) -> int:
    """How long to leave a signal after a look. One that is surely named needs few more."""
    if track.named.sure and not track.named.is_tone_like:
        return min(max(7 * age, BLOCK_SAMPLES * (track.named.sure - 1) * 4), LONGEST_REST)
    return 0 if track.looks < PROMPT_LOOKS - 2 else min(age * (track.looks - 1) // 2, LONGEST_REST)


def _bands(tracks: list[Track]) -> list[Band]:
    """Each track's band, with the room that it has before a neighbour that could drown it."""
    start, end, center, width, power = (
        np.array(
            [(t.start, t.end, t.latest.center, t.latest.width, t.power - t.noise) for t in tracks]
        )
        .reshape(-1, 5)
        .T
    )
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


def scan(
    iq: ArrayLike,
    sample_rate: float = 1.0,
    *,
    sensitivity: float = 0.0,
    model: str | PathLike[str] | Model = DEFAULT_MODEL,
    rule: Rule | str | None = None,
    labels: Iterable[str] | str | None = None,
    detector: str | PathLike[str] | ImageModel | None = None,
) -> list[Signal]:
    """Find and name every signal in a whole array, each once, in the order of their starts.

    >>> from gnuradio import jed
    >>> bursts = [jed.Emission("QPSK", 20_000, 50_000, -0.2, 0.05, snr_db=20),
    ...           jed.Emission("FSK", 90_000, 90_000, 0.3, 0.02, snr_db=20)]
    >>> [each.label for each in jed.scan(jed.compose(bursts, 200_000).iq)]
    ['QPSK', 'FSK']
    """
    scanner = Scanner(
        sample_rate,
        sensitivity=sensitivity,
        model=model,
        rule=rule,
        labels=labels,
        detector=detector,
    )
    return sorted(scanner.push(iq) + scanner.finish(), key=lambda each: (each.start, each.center))
