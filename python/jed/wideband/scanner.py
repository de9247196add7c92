"""The streaming scanner: chunks of samples in, whole signals out, however the stream was cut."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ..anchor import Anchor
from ..blas import one_blas_thread
from ..engine import as_chunk, sanitised
from ..errors import ModelError, check_count, check_range, check_sample_rate
from ..metadata import UNKNOWN
from ..model import DEFAULT_MODEL, Model, load_model
from ..naming import Naming
from ..rules import Rule, as_rule
from ..tiling import ImageModel, load_image_model
from ..tuning.history import History
from ..tuning.self_tuner import HIGHEST_SNR
from .belief import deserves_a_look, is_believed
from .detector import Detector, Scored
from .inspection import LONGEST_LOOK, Inspector
from .looks import Namer
from .regions import find_patches
from .repeats import hide_repeats
from .resolutions import BLOCK_SAMPLES
from .signal import Signal
from .tracks import Track, extend

PIECE_SAMPLES = 1 << 18
MOST_SENSITIVE = 5
MASK_LEVEL, HYSTERESIS = -0.6, 2.0
MOST_PASSES = 4
KEPT_SAMPLES = LONGEST_LOOK + (1 << 18)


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
        check_range("sensitivity", sensitivity, -MOST_SENSITIVE, MOST_SENSITIVE)
        check_count("first_sample", first_sample, 0)
        self.sample_rate, classifier = sample_rate, load_model(model)
        if not classifier.metadata.self_tuning:
            raise ModelError(
                f"scanning needs a model that tunes itself, and {classifier.name} does not"
            )
        self._naming = Naming(classifier.metadata, labels)
        self._namer = Namer(classifier, as_rule(rule, classifier.metadata), self._naming)
        network = load_image_model("detector", detector)
        self._threshold = network.settings_as(_threshold) - sensitivity
        self._detector, self._cutters = Detector(network), ThreadPoolExecutor(2)
        self._on_start, self._may_lag = on_start, may_lag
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
            kept = self._history.read(self._history.end - len(piece), self._history.end)
            for block in self._detector.push(kept):
                signals += self._advance(*block)
        for block in () if self._may_lag else self._detector.catch_up():
            signals += self._advance(*block)
        self.position += len(chunk)
        return signals

    def reset(self, skipped: int = 0) -> list[Signal]:
        """End every signal and forget the past, as after a retune or a gap.

        `skipped` samples are counted as having gone by unseen.
        """
        blocks = self._detector.finish() if self._history.end else ()
        signals = [each for block in blocks for each in self._advance(*block)]
        self.position += skipped
        self._restart()
        return signals

    def finish(self) -> list[Signal]:
        """End every signal because the input has ended."""
        return self.reset()

    def _restart(self) -> None:
        self._origin = self.position
        self._history = History()
        self._detector.restart()
        self._inspector = Inspector(self._history, self._namer, self._cutters)
        self._tracks: list[Track] = []
        self._announced: dict[Track, str] = {}
        self.ongoing: list[Signal] = []
        """The signals that have not ended, as far as they have been heard."""

    @one_blas_thread
    def _advance(self, resolutions: list[Scored], horizon: int | None) -> list[Signal]:
        level = min(MASK_LEVEL, self._threshold - HYSTERESIS)
        for scored in resolutions:
            seam = scored.first * scored.resolution.row_samples
            going_on = [
                each.latest
                for each in self._tracks
                if each.resolution is scored.resolution
                and each.end == seam
                and each.evidence > self._threshold
                and not (each.is_hidden or each.is_doubted)
            ]
            extend(self._tracks, scored.resolution, find_patches(scored, level, going_on))
        for track in self._tracks:
            track.is_over = horizon is None or track.lapses_at < horizon
            # The stream's last samples fill no row, and a signal that reaches them goes on.
            if (
                horizon is None
                and self._history.end - track.end < 1.2 * track.resolution.row_samples
            ):
                track.end = self._history.end
        span = min(self._history.end, BLOCK_SAMPLES)
        found = [each for each in self._tracks if deserves_a_look(each, self._threshold, span)]
        self._sift(found, span)
        signals = [self._report(each) for each in found if self._is_reported(each)]
        for track in self._tracks:
            track.hidden, track.newly_hidden = track.hidden + track.newly_hidden, 0
            track.is_fresh = False
        self._tracks = [each for each in self._tracks if not each.is_over]
        self.ongoing = [self._signal(each) for each in self._announced]
        self._history.forget_before((horizon or 0) - KEPT_SAMPLES)
        return sorted(filter(None, signals), key=lambda each: (each.start, each.center))

    def _sift(self, tracks: list[Track], span: int) -> None:
        """What a look shows to be no signal may have hidden others, which then get their turn."""
        for _ in range(MOST_PASSES):
            doubted = [each.is_doubted for each in tracks]
            hide_repeats(tracks)
            shown = [each for each in tracks if not (each.is_hidden or each.is_part)]
            self._inspector.look_at(shown)
            heard = [each for each in shown if each.looks]
            has_joined = self._inspector.join_parts(
                [each for each in heard if not each.is_passband]
            )
            for each in heard:
                each.is_doubted = each.looks > 0 and not is_believed(each, self._threshold, span)
            if not has_joined and doubted == [each.is_doubted for each in tracks]:
                break

    def _is_reported(self, track: Track) -> bool:
        is_real = track.looks > 0 and not (track.is_hidden or track.is_doubted or track.is_part)
        return is_real or track in self._announced

    def _report(self, track: Track) -> Signal | None:
        """Announce a track if that is news, and return its signal if it is over."""
        self._inspector.find_end(track)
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
        named = next(iter(track.named.as_bursts(self._naming)), None) if track.has_name else None
        start, rate, band = self._origin + int(track.start), self.sample_rate, track.whole_band
        return Signal(
            start=start,
            count=int(track.end - track.start),
            label=named.label if named else UNKNOWN,
            confidence=named.confidence if named else 0.0,
            center=float(band.center * rate),
            bandwidth=float(band.width * rate),
            snr_db=float(10 * np.log10(track.snr)) if 0.03 < track.snr < HIGHEST_SNR else None,
            symbol_rate=float(named.symbol_rate * rate) if named and named.symbol_rate else None,
            time=self.anchor.time_at(start),
            frequency=self.anchor.frequency_at(float(band.center)),
        )


def _threshold(threshold: float) -> float:
    check_range("threshold", threshold, -100, 100)
    return threshold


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
