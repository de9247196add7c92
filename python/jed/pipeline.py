"""The streaming scanner: chunks of samples in, whole signals out, however the stream was cut."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from .anchor import Anchor
from .blas import one_blas_thread
from .classification.dwells import LONGEST_DWELL, Dwell, Finding, take_dwells
from .classification.naming import Naming
from .classification.observation import Classifier
from .classification.schedule import Schedule, outcome
from .detection.boxes import FAINT_SNR, NAMELESS_SNR, PLAIN_SNR
from .detection.detector import Detector
from .detection.grouping import RAISED, Detection, shipped_grouper
from .detection.tracks import Track, extend, with_repeats_joined
from .detection.windows import LONGEST_HOLD, LONGEST_HOP, Job, Pace, Windows
from .dsp.history import History
from .dsp.periodogram import wrapped
from .dsp.samples import as_chunk, sanitised
from .errors import ModelError, check_count, check_sample_rate
from .estimation.estimate import snr_in_db
from .metadata import NOISE, UNKNOWN
from .model import DEFAULT_MODEL, Model, load_model
from .modulations import CARRIER
from .rules import Rule, as_rule
from .signal import Signal
from .tiling import ImageModel

PIECE_SAMPLES = 1 << 18
WORKERS = 2
FOREVER = 1 << 62
KEPT_SAMPLES = LONGEST_DWELL + (1 << 18)
PASSBAND_REACH = 0.8  # of its width, from its centre to 0 Hz
WIDE = 0.25
NAMED_AREA = 300  # the time-bandwidth product from which a name is trusted

Result = TypeVar("Result")


class Scanner:
    """Finds and names every signal in one stream.

    Args:
        sample_rate, model, rule, labels: as for `classify`.
        sensitivity: from -5 to 5. Higher finds weaker signals, and more that are false.
        detector: an .onnx file in place of the shipped one.
        may_lag: lets `push` return while it is still at work on up to a million samples, whose
            signals a later call returns. With small chunks, that is faster by half.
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
        may_lag: bool = False,
        first_sample: int = 0,
        on_start: Callable[[Signal, bool], object] | None = None,
    ) -> None:
        check_sample_rate("sample_rate", sample_rate)
        check_count("first_sample", first_sample, 0)
        self.sample_rate, loaded = sample_rate, load_model(model)
        if not loaded.metadata.self_tuning:
            raise ModelError(
                f"scanning needs a model that tunes itself, and {loaded.name} does not"
            )
        naming = Naming(loaded.metadata, labels, sample_rate)
        self._classifier = Classifier(loaded, as_rule(rule, loaded.metadata), naming)
        self._detector = Detector(detector, sensitivity)
        # They outlive each stream, since new threads would each keep a heap of their own.
        self._workers = ThreadPoolExecutor(WORKERS)
        self._on_start, self._may_lag = on_start, may_lag
        self.position = int(first_sample)
        """The index of the next input sample."""
        self.anchor = Anchor()
        """Gives signals their time and RF frequency. Change it after a `reset`."""
        self.memo: MutableMapping[tuple[int, Hashable], Any] | None = None
        """If given, the windows and dwells in it are not worked out again, and others are added."""
        self._restart()

    @property
    def pace(self) -> Pace:
        return Pace.at(self.anchor.sample_rate if self.sample_rate == 1 else self.sample_rate)

    def push(self, samples: ArrayLike) -> list[Signal]:
        """Take the next samples, and return the signals that they show to have ended."""
        chunk, signals, pace = as_chunk(samples), [], self.pace
        for first in range(0, len(chunk), PIECE_SAMPLES):
            self._history.append(sanitised(chunk[first : first + PIECE_SAMPLES]))
            while (end := self._submitted + pace.lookahead + pace.hop) <= self._history.end:
                self._submit(end, end - pace.lookahead)
                signals += self._collect(WORKERS)
        self.position += len(chunk)
        return signals + self._collect(WORKERS if self._may_lag and pace.hop == LONGEST_HOP else 0)

    def reset(self, skipped: int = 0) -> list[Signal]:
        """End every signal and forget the past, as after a retune or a gap.

        `skipped` samples are counted as having gone by unseen.
        """
        if self._history.end:
            self._submit(self._history.end, FOREVER)
        signals = self._collect(0)
        self.position += skipped
        self._restart()
        return signals

    def finish(self) -> list[Signal]:
        """End every signal because the input has ended."""
        return self.reset()

    def skip_windows(self, count: int) -> None:
        """Take up a fresh stream so many windows into it, for working ahead of another scanner."""
        self._submitted = count * self.pace.hop
        self._history = History(max(self._submitted - self.pace.lead, 0))
        self.position = self._origin + self._history.end

    def _restart(self) -> None:
        self._origin, self._history, self._submitted = self.position, History(), 0
        self._windows = Windows(self._detector, self._workers)
        self._pending: deque[tuple[range, range, Job]] = deque()
        self._tracks: list[Track] = []
        self.ongoing: list[Signal] = []
        """The signals that have not ended, as far as they have been seen."""

    def _submit(self, end: int, owned_end: int) -> None:
        pace, history = self.pace, self._history
        # A short last window takes more of the past, to know its noise.
        first = max(min(self._submitted - pace.lead, end - pace.hop // 2), history.first)
        owned = range(self._submitted, owned_end)
        if (known := self._recall(owned)) is None:
            is_fresh = owned_end == FOREVER or owned.start // pace.hop % LONGEST_HOLD == 0
            job = self._windows.submit(history.read(first, end), pace.longest_gap, is_fresh)
        else:
            (job := Job()).set_result((known, None))
        self._pending.append((range(first, end), owned, job))
        self._submitted = owned_end

    def _collect(self, may_wait: int) -> list[Signal]:
        """Finish windows in their order, until no more than so many are being worked on."""
        signals = []
        while self._pending and (len(self._pending) > may_wait or self._pending[0][2].done()):
            window, owned, job = self._pending.popleft()
            signals += self._advance(self._note(owned, job.result()[0]), window, owned)
        return signals

    def _recall(self, task: Hashable) -> Any:
        return None if self.memo is None else self.memo.get((self._origin, task))

    def _note(self, task: Hashable, result: Result) -> Result:
        if self.memo is not None:
            self.memo[self._origin, task] = result
        return result

    def _take_dwells(self, dwells: list[Dwell]) -> list[Finding]:
        known = list(map(self._recall, dwells))
        unknown = [dwell for dwell, each in zip(dwells, known, strict=True) if each is None]
        found = map(self._note, unknown, take_dwells(unknown, self._history, self._classifier))
        return [each or next(found) for each in known]

    @one_blas_thread
    def _advance(self, detections: list[Detection], window: range, owned: range) -> list[Signal]:
        longest_gap = self.pace.longest_gap
        extend(self._tracks, detections, window.start, owned, longest_gap)
        # It sees no further than the window, so that chunk sizes change nothing.
        seen = self._history.within(range(window.stop))
        schedule = Schedule(seen, self._take_dwells, self._classifier.naming)
        schedule.classify(self._tracks, owned.stop)
        signals, tracks = [], with_repeats_joined(self._tracks, longest_gap)
        self._tracks = []
        leading = _strongest_but_for_noise(tracks)
        for track in tracks:
            track.is_alone |= track in leading
            gaps = track.vote.repeat_gap(track.packet), track.vote.key_up_gap(track.packet)
            wait = min(max(track.fade, *gaps), longest_gap)
            is_over = track.end + wait < owned.stop
            if track.announced or self._is_real(track):
                if is_over:
                    schedule.find_end(track)
                signal = self._announce(track)
                signals += [signal] * is_over
            self._tracks += [track] * (not is_over)
        self.ongoing = [self._signal(each) for each in self._tracks if each.announced]
        self._history.forget_before(min(owned.stop, window.stop) - KEPT_SAMPLES)
        return sorted(signals, key=lambda each: (each.start, each.center))

    def _is_real(self, track: Track) -> bool:
        answer, kind = outcome(track)
        is_steady = kind == 0 or track.snr > RAISED * track.rise
        if answer == NOISE and is_steady and abs(track.center) < PASSBAND_REACH * track.width:
            return False  # steady noise about 0 Hz, or from near it as in audio, is a passband
        if track.is_alone and track.vote.has_symbols and answer != NOISE:
            return True  # only a copy of a stronger signal could have symbols and not be real
        is_brief = track.width * self._history.end < NAMED_AREA
        if track.is_alone and answer == UNKNOWN and is_brief and track.snr > PLAIN_SNR:
            return (
                True  # the stream is too short to name it, so that answer does not count against it
            )
        log_odds = track.log_odds + shipped_grouper().outcomes[answer][kind]
        needed = self._detector.threshold
        if answer in (NOISE, UNKNOWN):
            needed = self._detector.needed_unnamed(
                track.snr, track.rise, track.width * track.packet
            )
        return track.dwells > 0 and log_odds > needed

    def _announce(self, track: Track) -> Signal:
        signal, before = self._signal(track), track.announced
        if before is None or signal.label not in (before, UNKNOWN):
            track.announced = signal.label
            if self._on_start:
                self._on_start(signal, before is not None)
        return signal

    def _signal(self, track: Track) -> Signal:
        start, count, rate = self._origin + track.start, track.length, self.sample_rate
        # Far under the noise, a label is as often wrong as right. A wide signal hides the noise.
        least = NAMELESS_SNR if track.vote.sure or track.vote.has_symbols else FAINT_SNR
        is_too_faint = track.snr < least and track.width < WIDE
        has_label = track.vote and outcome(track)[0] != NOISE and not is_too_faint
        fused = track.vote.result(self._classifier.naming, start, count) if has_label else None
        # A dwell may see only a part of a slow sweep.
        off_center = 0 if fused and fused.family == "chirp" else track.off_center
        center, width = wrapped(track.center + off_center), track.width
        if fused and fused.label != CARRIER:
            # A box may hold little but the carrier of pulses, which are as wide as their rate.
            is_ook = self._classifier.naming.modulation_of(fused.label) == "OOK"
            pulse_rate = (fused.symbol_rate or 0) * is_ook
            width = max(width, track.sideband_width, pulse_rate)
        return Signal(
            start=int(start),
            count=int(count),
            label=fused.label if fused else UNKNOWN,
            confidence=fused.confidence if fused else 0.0,
            center=float(center * rate),
            bandwidth=width * rate,
            snr_db=snr_in_db(track.snr * track.width / width),
            symbol_rate=float(fused.symbol_rate * rate) if fused and fused.symbol_rate else None,
            time=self.anchor.time_at(start),
            frequency=self.anchor.frequency_at(float(center)),
            family=fused.family if fused else None,
        )


def _strongest_but_for_noise(tracks: list[Track]) -> list[Track]:
    """Those with symbols that lie in a receiver's passband, which can have no images or lobes."""
    is_noise = {track: outcome(track)[0] == NOISE for track in tracks}
    if not any(is_noise.values()):
        return []
    return [
        track
        for track in tracks
        if not track.is_alone
        and track.vote.has_symbols
        and outcome(track)[0] == "digital"
        and all(
            is_noise[other]
            for other in tracks
            if other.start < track.end and track.start < other.end
            if other.box.power > track.box.power
        )
    ]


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
