"""Choosing each signal's demodulator, and `inspect`, which runs them on a whole array."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ..blas import one_blas_thread
from ..classification.fusion import pool_bursts
from ..classification.naming import candidates
from ..dsp.samples import as_chunk
from ..engine import Engine
from ..errors import ModelError
from ..estimation.locators import Detected
from ..excerpts import Excerpt, Reader, excerpt_of
from ..metadata import NOISE, UNKNOWN
from ..model import DEFAULT_MODEL, Floats, Model, load_model
from ..modulations import traits
from ..pipeline import scan
from ..rules import Rule, as_rule
from ..signal import Signal, plain
from ..tuning.segments import tuned_box
from .analogue import inspect_analogue
from .fsk import inspect_fsk
from .linear import inspect_linear
from .ofdm import inspect_ofdm
from .pulses import inspect_ook
from .result import Inspection
from .sweeps import inspect_sweeps

MOST_SAMPLES = 1 << 22  # of one excerpt, which is about a million symbols
LONGEST_TRACE = 1 << 15  # the model's samples
NEIGHBOURS = 200  # on each side, in the order of their starts

Demodulator = Callable[[Excerpt, str], Inspection]

BY_FAMILY: dict[str | None, Demodulator] = {
    **dict.fromkeys(["PSK", "QAM", "APSK", "ASK"], inspect_linear),
    "FSK": inspect_fsk,
    "OFDM": inspect_ofdm,
    "chirp": inspect_sweeps,
    "analogue": inspect_analogue,
}


@dataclass(frozen=True)
class Trace:
    """The model's probabilities as more of a signal comes."""

    samples: np.ndarray
    """Of the stream, since the signal's start."""
    probabilities: Floats
    stop: int | None
    """The row at which the rule stops."""


class Inspector:
    """With `labels`, every signal is taken to be one of them, whatever it was named."""

    def __init__(
        self,
        model: str | PathLike[str] | Model = DEFAULT_MODEL,
        rule: Rule | str | None = None,
        labels: Iterable[str] | str | None = None,
    ) -> None:
        self.model = load_model(model)
        if not self.model.metadata.self_tuning:
            raise ModelError(f"inspecting needs a model that tunes itself, not {self.model.name}")
        self._rule = as_rule(rule, self.model.metadata)
        self._labels = None if labels is None else candidates(self.model.labels, labels)

    def excerpts(
        self, signals: Sequence[Signal], rate: float, read: Reader, readable: range, wanted: range
    ) -> Iterator[Excerpt]:
        """Of the `wanted` ones of `signals`, which are in the order of their starts."""
        lasting = sorted(signals, key=lambda each: -each.count)[:NEIGHBOURS]
        for at in wanted:
            signal, near = signals[at], signals[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS]
            if self._labels and len(self._labels) == 1:
                signal = _renamed(signal, self._labels[0])
            yield excerpt_of(signal, rate, [*near, *lasting], read, readable, MOST_SAMPLES)

    @one_blas_thread
    def __call__(self, excerpt: Excerpt) -> Inspection:
        signal, label = excerpt.signal, excerpt.signal.label
        if not excerpt.samples[excerpt.during].any():
            return Inspection(signal)
        if label == UNKNOWN or (self._labels and label not in self._labels):
            label = self._likeliest(excerpt)
        if self._labels:
            excerpt = replace(excerpt, signal=_renamed(signal, label))
        modulation = self.model.metadata.modulation_of(label)
        is_ook = traits(modulation).receiver == "ook"
        demodulate = inspect_ook if is_ook else BY_FAMILY.get(traits(modulation).family)
        with np.errstate(all="ignore"):
            found = demodulate(excerpt, modulation) if demodulate else Inspection(excerpt.signal)
        if label != found.signal.label:
            # The classifier was unsure, so only a lock, a prefix or a sure family bears it out.
            is_measured = label == "OFDM" or signal.family == "chirp"
            if not (found.locked or (is_measured and found.parameters)):
                return Inspection(signal, evidence=found.evidence)
            found.parameters["demodulated_as"] = label
        if not excerpt.is_last and not excerpt.number:
            found.parameters["inspected_to"] = (
                excerpt.first + len(excerpt.samples) * excerpt.decimation
            )
        return found

    def trace(self, excerpt: Excerpt) -> Trace | None:
        model, snr = self.model, 10 ** ((excerpt.signal.snr_db or 0) / 10)
        own = excerpt.samples[excerpt.during][: int(LONGEST_TRACE / 3 / excerpt.width)]
        located = Detected(excerpt.center, excerpt.width, snr)
        tuned = tuned_box(own, located, model.metadata.samples_per_symbol)
        if tuned is None or len(tuned[0]) < model.stride / 2:
            return None
        shown, _, plan = tuned
        frames = min(max(len(shown) // model.stride, 1), LONGEST_TRACE // model.stride)
        probabilities = model.predict_ragged([shown], frames)[0]
        stops = self._rule.watch(model.metadata)(probabilities)
        samples = (1 + np.arange(frames)) * model.stride / plan.rate * excerpt.decimation
        return Trace(samples, probabilities, int(stops.argmax()) if stops.any() else None)

    def _likeliest(self, excerpt: Excerpt) -> str:
        family, trace = excerpt.signal.family, self.trace(excerpt)
        allowed = self._labels or [
            each for each in self.model.labels if family in (None, traits(each).family)
        ]
        if trace is None or not allowed:
            return self._labels[0] if self._labels else NOISE
        return max(allowed, key=lambda each: trace.probabilities[-1, self.model.labels.index(each)])


def _renamed(signal: Signal, label: str) -> Signal:
    """A label that the user imposes has no confidence behind it."""
    if label == signal.label:
        return signal
    return replace(signal, label=label, family=traits(label).family, confidence=0.0)


def inspect(
    iq: ArrayLike,
    sample_rate: float = 1.0,
    *,
    center: float | None = None,
    bandwidth: float | None = None,
    symbol_rate: float | None = None,
    labels: Iterable[str] | str | None = None,
    model: str | PathLike[str] | Model = DEFAULT_MODEL,
    rule: Rule | str | None = None,
) -> list[Inspection]:
    """Measure and demodulate every signal in an array, or with hints the one that they point at.

    >>> from gnuradio import jed
    >>> burst = jed.Emission("QPSK", 20_000, 30_000, -0.2, 0.05, 20, {"pulse": "rrc"})
    >>> (found,) = jed.inspect(jed.compose([burst], 100_000).iq)
    >>> found.signal.label, found.locked, len(found.bits) > 2000
    ('QPSK', True, True)
    """
    samples, inspector = as_chunk(iq), Inspector(model, rule, labels)
    if (center, bandwidth, symbol_rate) == (None, None, None):
        signals = scan(samples, sample_rate, model=inspector.model, rule=rule)
    else:
        engine = Engine(inspector.model, rule, sample_rate, center, bandwidth, symbol_rate)
        decisions = engine.push(samples) + engine.finish()
        signals = list(map(plain, pool_bursts(decisions, inspector.model, None, sample_rate)))
    excerpts = inspector.excerpts(
        signals,
        sample_rate,
        lambda first, count: samples[first : first + count],
        range(len(samples)),
        range(len(signals)),
    )
    return list(map(inspector, excerpts))
