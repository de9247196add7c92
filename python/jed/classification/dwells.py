"""One dwell on a detected signal: cut it out, estimate it, tune it and classify it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..detection.boxes import Box
from ..dsp.cutout import Cutout, cut_out
from ..dsp.history import History
from ..dsp.periodogram import wrapped
from ..estimation.estimate import Estimate, Kind, snr_in_db
from ..estimation.locators import Detected
from ..metadata import NOISE
from ..model import Samples
from ..modulations import CARRIER, TONE_LIKE, traits
from ..signal import Decision
from ..tuning import Measurement
from ..tuning.plan import STILL_BINS, proven_label
from ..tuning.segments import tuned_box
from ..tuning.tuner import NO_SAMPLES
from .frames import LEAST_FILLED
from .observation import Classifier
from .packets import packets_in

LONGEST_DWELL, BATCH = 1 << 20, 32
WIDEST_SIDEBANDS = 24  # times the width of an unresolved box


@dataclass(frozen=True)
class Dwell:
    """All that its finding depends on, but for the samples. So any process may work it out."""

    box: Box
    first: int
    end: int
    room: tuple[float, float]
    """How far below and above its centre the signal may be seen."""
    finds_start: bool
    finds_end: bool
    readable: range
    may_hide_packets: bool


@dataclass(frozen=True)
class Finding:
    first: int
    end: int
    off_center: float | None = None
    """How far the signal is from its box's centre, or None if the band held nothing."""
    sideband_width: float = 0.0
    """Its bandwidth, if its box holds only its carrier."""
    decision: Decision | None = None
    """With the symbol rate in cycles a sample."""
    clock_score: float = 1.0
    """How clearly a receiver saw that rate."""
    packets: Decision | None = None
    """Of any that fill only a part of the dwell, if the whole has not even a family."""


@dataclass(frozen=True)
class _Tuned:
    finding: Finding
    cutout: Cutout | None
    """Kept only if it may hide packets."""
    samples: Samples = field(default_factory=lambda: NO_SAMPLES)
    measured: Measurement = field(default_factory=Measurement)
    wait: int = 0
    """The samples before which a look would be wasted."""


def take_dwells(dwells: list[Dwell], history: History, classifier: Classifier) -> Iterator[Finding]:
    """A batch goes through one stage at a time, whose code and tables then stay in the cache."""
    for first in range(0, len(dwells), BATCH):
        rate = classifier.model.metadata.samples_per_symbol
        batch = [_tuned(each, history, rate) for each in dwells[first : first + BATCH]]
        findings = [_classified(each, classifier) for each in batch]
        yield from map(partial(_with_packets, classifier), findings, batch)


def _tuned(dwell: Dwell, history: History, samples_per_symbol: float) -> _Tuned:
    box, first, end = dwell.box, dwell.first, dwell.end
    cutout = _cut(box, first, end, dwell.room, history.within(dwell.readable))
    if dwell.finds_start and (start := cutout.edge(first, _doubt(box), +1)) < end:
        first = start
    if dwell.finds_end and (last := cutout.edge(end, _doubt(box), -1)) > first:
        end = last
    samples, scale = cutout.between(first, end), cutout.decimation
    kept = cutout if dwell.may_hide_packets else None
    located = Detected(cutout.own_frequency(box.center), box.width * scale, box.snr)
    if (tuned := tuned_box(samples, located, samples_per_symbol)) is None:
        return _Tuned(Finding(first, max(end, first + 1)), kept)
    shown, estimate, plan = tuned
    measured = Measurement(
        symbol_rate=estimate.symbol_rate and estimate.symbol_rate / scale,
        proven=_proven(estimate, scale, len(samples), box),
        snr_db=snr_in_db(estimate.snr),
        tuned_rate=plan.rate / scale,
    )
    off_center = wrapped(estimate.center - located.center) / scale
    finding = Finding(first, end, off_center, 0 if box.is_resolved else estimate.bandwidth / scale)
    # Unless its symbols are known to be short and clear, the opening would show too few.
    is_quick = plan.kind is Kind.SYMBOLS and not plan.is_faint
    return _Tuned(finding, kept, shown, measured, 0 if is_quick else len(shown))


def exact_end(box: Box, end: int, history: History) -> int:
    if not history.first < end < history.end:
        return end
    return _cut(box, end - _doubt(box), end, (box.width,) * 2, history).edge(end, _doubt(box), -1)


def _doubt(box: Box) -> int:
    """How far off its edges may be."""
    return box.resolution.row_samples * 5 // 4


def _cut(box: Box, first: int, end: int, room: tuple[float, float], history: History) -> Cutout:
    # A strong line may be the carrier of pulses, whose sidebands the estimator must see.
    width = box.width * (1 if box.is_resolved else min(max(box.snr, 1) ** 0.5, WIDEST_SIDEBANDS))
    width = min(width, max(box.width, 0.02))
    return cut_out(history, first, end, box.center, width, room, 2 * _doubt(box))


def _proven(estimate: Estimate, scale: int, count: int, box: Box) -> str | None:
    proven, bins = proven_label(estimate, scale), estimate.width * count
    # A slow chirp is a tone for a while, but covers its band many times.
    sweep = estimate.width / scale * box.length / (count * scale)
    return None if proven == CARRIER and bins > STILL_BINS and sweep > 2 * box.width else proven


def _classified(tuned: _Tuned, classifier: Classifier) -> Finding:
    finding, measured = tuned.finding, tuned.measured
    if len(tuned.samples) < LEAST_FILLED * classifier.model.stride:
        return finding
    # A preamble looks like a tone, so that is never enough to stop on.
    reading = classifier.classify(tuned.samples, tuned.wait, TONE_LIKE)
    if not np.isfinite(reading.probabilities[0]):
        return finding
    naming, labels = classifier.naming, classifier.model.labels
    probabilities = naming.given(reading.probabilities, measured, reading.clocks)
    leader, confidence = labels[probabilities.argmax()], float(probabilities.max())
    modulation = naming.modulation_of(leader)
    clock = reading.clocks.get(traits(modulation).receiver or "")
    decision = Decision(
        finding.first,
        finding.end - finding.first,
        NOISE if leader == NOISE and confidence > 0.5 else naming.label(probabilities),
        confidence,
        symbol_rate=measured.of(modulation, reading.clocks).symbol_rate,
        probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
        reason="rule",
    )
    return replace(finding, decision=decision, clock_score=1 + (clock.score if clock else 0))


def _with_packets(classifier: Classifier, finding: Finding, tuned: _Tuned) -> Finding:
    whole, cutout, naming = finding.decision, tuned.cutout, classifier.naming
    if not cutout or (
        whole and naming.family(np.array([*whole.probabilities.values()]), whole.label)
    ):
        return finding
    samples = cutout.between(finding.first, finding.end)
    return replace(
        finding, packets=packets_in(samples, finding.first, cutout.decimation, classifier)
    )
