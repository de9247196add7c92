"""The streaming engine: chunks of samples in, decisions out, however the stream was cut."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from .anchor import Anchor
from .blas import one_blas_thread
from .classification.frames import FrameQueue
from .classification.naming import Naming
from .classification.observation import Classifier
from .classification.readers import FrameReader, LookReader, Step
from .dsp.samples import as_chunk, sanitised
from .errors import check_count
from .metadata import NOISE, UNKNOWN
from .model import DEFAULT_MODEL, Floats, Model, Samples, load_model
from .rules import Rule, as_rule
from .signal import Decision, Reason
from .tuning import Measurement, Tuning, make_tuner

PIECE_SAMPLES = 1 << 16  # a longer chunk is taken in pieces, so memory stays flat
FOREVER = 1 << 64


class Engine:
    """Classifies one stream, one observation after another.

    Args:
        model: a shipped model's name, or the path of an .onnx file.
        rule: a stop rule or its text, such as ``"fixed:1024"``; None for the model's own.
        sample_rate, center, bandwidth, symbol_rate: see `Tuning`.
        labels: the candidates, if not all of the model's. Anything else is `unknown`.
        hold: under `OptimalStop`, keep a sure decision of `general` while the signal is unchanged.
        holdoff: input samples to pass over after each decision.
        once: after a decision, wait for the next `reset`.
        first_sample: the index that decisions give to the first sample pushed.
        keep_tuned: fill the list `tuned`.
        on_frames: called with the input index after each output, and the probabilities.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Model = DEFAULT_MODEL,
        rule: Rule | str | None = None,
        sample_rate: float = 1.0,
        center: float | None = None,
        bandwidth: float | None = None,
        symbol_rate: float | None = None,
        *,
        labels: Iterable[str] | str | None = None,
        hold: bool = True,
        holdoff: int = 0,
        once: bool = False,
        first_sample: int = 0,
        keep_tuned: bool = False,
        on_frames: Callable[[list[int], Floats], None] | None = None,
    ) -> None:
        self.model = load_model(model)
        self.rule = as_rule(rule, self.model.metadata)
        self.tuning = Tuning(sample_rate, center, bandwidth, symbol_rate)
        check_count("holdoff", holdoff, 0)
        check_count("first_sample", first_sample, 0)
        self._pause = FOREVER if once else int(holdoff)
        self._on_frames = on_frames
        self.naming = Naming(self.model.metadata, labels, sample_rate)
        self._limit = self.rule.limit(self.model.metadata)
        classifier = Classifier(self.model, self.rule, self.naming)
        self._reader = (
            LookReader(classifier, hold)
            if self.model.metadata.looks
            else FrameReader(classifier, may_foresee=not self._pause)
        )
        self.position = int(first_sample)
        """The index of the next input sample."""
        self.anchor = Anchor()
        """Gives decisions their time and RF frequency. Change it after a `reset`."""
        self.tuned: list[Samples] | None = [] if keep_tuned else None
        """What the model saw for each decision, in order, until the caller clears it."""
        self._restart(self.position)
        # What follows a decision in its piece is wasted by a pause, so pieces are then short.
        short = round(self._reader.call * self.model.stride * self._tuner.inputs_per_output)
        self._piece = min(short, PIECE_SAMPLES) if self._pause else PIECE_SAMPLES

    @property
    def settled(self) -> int:
        """No later decision will start before this input index."""
        return min(self._start, self.position)

    @one_blas_thread
    def push(self, samples: ArrayLike) -> list[Decision]:
        """Take the next samples, and return every decision that they complete."""
        chunk, decisions = as_chunk(samples), []
        first, end = self.position, self.position + len(chunk)
        while (at := max(self.position, self._origin)) < end:
            self.position = min(end, at + self._piece)
            piece = sanitised(chunk[at - first : self.position - first])
            self._frames.extend(self._tuner.push(piece))
            decisions += self._observe()
            while self._tuner.boundary is not None:
                decisions += self._pass_boundary(self._origin + self._tuner.boundary)
        self.position = end
        return decisions

    def reset(self, skipped: int = 0) -> list[Decision]:
        """Close the open observation and forget the past, as after a retune or a gap.

        `skipped` samples are counted as having gone by unseen.
        """
        return self._close("reset", skipped)

    def finish(self) -> list[Decision]:
        """Close the open observation because the input has ended."""
        return self._close("end")

    @one_blas_thread
    def _close(self, reason: Reason, skipped: int = 0) -> list[Decision]:
        end = self.position
        self._frames.extend(self._tuner.flush())
        decisions = self._observe() + self._cut_short(end, reason)
        self.position = end + skipped
        self._restart(self.position)
        return decisions

    def _pass_boundary(self, at: int) -> list[Decision]:
        """Close the open observation because the tuner found that the signal has changed."""
        began, start = self._tuner.found_late, self._start
        # If the open observation is mostly of a signal that was found late, it goes on with that.
        goes_on = began is not None and self._origin + 2 * began - (at - self._origin) < start
        reason: Reason = "end" if self._tuner.has_ended else "reset"
        decisions = [] if goes_on else self._cut_short(at, reason)
        if decisions and self._pause:
            self._go_on(at)
            return decisions
        self._frames = FrameQueue(self.model)
        self._begin(start if goes_on else at)
        self._frames.extend(self._tuner.resume())
        return decisions + self._observe()

    def _cut_short(self, end: int, reason: Reason) -> list[Decision]:
        if self._start >= end:
            return []
        self._note(self._reader.read_rest(self._frames, self._tuner.ends_in_signal), end)
        self._shown.append(self._frames.rest())
        return [self._decision(end, reason)]

    def _restart(self, origin: int) -> None:
        """Take up the stream afresh at an input index, passing over anything before it."""
        self._origin = origin
        self._tuner = make_tuner(self.tuning, self.model.metadata)
        self._frames = FrameQueue(self.model)
        self._begin(origin)

    def _begin(self, start: int, follows: int = 0) -> None:
        self._start = start
        self._reader.begin(follows)
        self._shown: list[Samples] = []
        self._seen = 0
        self._heard = False
        self._latest: Floats | None = None

    def _observe(self) -> list[Decision]:
        decisions = []
        while len(self._frames):
            reason = self._step()
            if reason is None:
                continue
            end = self._origin + self._tuner.inputs_for(self._frames.position)
            if end <= self._start:  # a replay of samples that earlier decisions cover
                self._begin(self._start)
                continue
            decisions.append(self._decision(end, reason))
            self._go_on(end)
        return decisions

    def _go_on(self, end: int) -> None:
        if self._pause:
            self.position = end
            self._restart(end + self._pause)
        else:
            self._begin(end, follows=end - self._start)

    def _step(self) -> Reason | None:
        """Take frames up to the first stop, or as many as one call of the model covers."""
        frames = self._frames
        # Replayed frames all end on one input sample, so only the last of them can stop.
        deferred = max(0, (self._tuner.replayed - frames.position) // self.model.stride - 1)
        allowed = max(self._limit - self._seen, deferred + 1)
        step = self._reader.read(frames, min(len(frames), allowed), deferred)
        self._note(step)
        return step.stop or ("limit" if step.frames == allowed else None)

    def _note(self, step: Step, cut_at: int | None = None) -> None:
        """Move past a step's frames. `cut_at` is where the input ends, if it has."""
        frames, stride, outputs = self._frames, self.model.stride, len(step.probabilities)
        taken = frames.pop(step.frames) if step.frames else frames.rest()[: stride * outputs]
        self._heard = self._heard or bool(len(taken) and (taken[0] or taken.any()))
        self._seen += step.frames
        if self.tuned is not None and step.frames:
            self._shown.append(taken)
        if not outputs:
            return
        self._latest = step.probabilities[-1]
        if self._on_frames:
            ends = range(frames.position - (outputs - 1) * stride, frames.position + 1, stride)
            inputs = (self._origin + self._tuner.inputs_for(end) for end in ends)
            self._on_frames(list(inputs) if cut_at is None else [cut_at], step.probabilities)

    def _decision(self, end: int, reason: Reason) -> Decision:
        labels, tuning = self.model.labels, self.tuning
        values = [1 / len(labels)] * len(labels)
        label, family, measured = UNKNOWN, None, Measurement()
        # Levels 300 dB apart within one frame can overflow a model.
        if self._heard and self._latest is not None and np.isfinite(self._latest[0]):
            measured, clocks = self._tuner.measured_at(self._frames.position), self._reader.clocks
            probabilities = self.naming.given(self._latest, measured, clocks)
            values, label = probabilities.tolist(), self.naming.label(probabilities)
            is_found = measured.center is not None or not self.model.metadata.self_tuning
            if not is_found and label != NOISE:
                label = UNKNOWN
            family = self.naming.family(probabilities, label) if is_found else None
            leader = labels[probabilities.argmax()] if family else label
            measured = measured.of(self.naming.modulation_of(leader), clocks)

        def in_hertz(cycles: float | None) -> float | None:
            return cycles and float(cycles * tuning.sample_rate)

        if self.tuned is not None:
            self.tuned.append(np.concatenate(self._shown))
        center = in_hertz(measured.center) if tuning.center is None else tuning.center
        return Decision(
            start=self._start,
            count=end - self._start,
            label=label,
            confidence=max(values),
            probabilities=dict(zip(labels, values, strict=True)),
            reason=reason,
            center=center,
            bandwidth=tuning.bandwidth or in_hertz(measured.bandwidth),
            snr_db=measured.snr_db,
            symbol_rate=in_hertz(measured.symbol_rate) or tuning.symbol_rate,
            time=self.anchor.time_at(self._start),
            frequency=self.anchor.frequency_at((center or 0) / tuning.sample_rate),
            family=family,
        )


def classify(
    iq: ArrayLike,
    sample_rate: float = 1.0,
    *,
    model: str | PathLike[str] | Model = DEFAULT_MODEL,
    rule: Rule | str | None = None,
    center: float | None = None,
    bandwidth: float | None = None,
    symbol_rate: float | None = None,
    labels: Iterable[str] | str | None = None,
    hold: bool = True,
) -> list[Decision]:
    """Classify a whole array. The decisions follow one another and cover every sample.

    `center`, `bandwidth` and `symbol_rate` are in Hz, or in cycles a sample at the default
    `sample_rate`. Without them `general` finds the strongest signal itself, and the other
    shipped models take the samples as they are.

    >>> from gnuradio import jed
    >>> iq = jed.generate(jed.Scenario("general", modulations="QPSK"), 1, 20_000).iq[0]
    >>> jed.classify(iq)[0].label
    'QPSK'
    """
    tuning = sample_rate, center, bandwidth, symbol_rate
    engine = Engine(model, rule, *tuning, labels=labels, hold=hold)
    return engine.push(iq) + engine.finish()
