"""Naming many cut-outs at once, each from just enough of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..bursts import TONE_LIKE
from ..decision import Decision
from ..frames import LEAST_FILLED
from ..model import Floats, Model, Samples
from ..naming import Naming
from ..rules import Rule
from ..tuning import Tuning
from ..tuning.segments import Segment, tuned_segments
from ..tuning.self_tuner import SelfTuner
from .cutout import Cutout

FRAMES_A_CALL, MOST_IN_A_BATCH = 4, 32


class Namer:
    def __init__(self, model: Model, rule: Rule, naming: Naming) -> None:
        self._model, self._rule, self._naming = model, rule, naming
        self._is_tone_like = np.isin(model.labels, TONE_LIKE)

    def name(self, cutouts: Sequence[Cutout]) -> list[list[Decision]]:
        """For each cut-out, a decision on each part that the tuner could tune to.

        Counts are in the stream's samples, and symbol rates in cycles a sample.
        """
        parts = [(at, each) for at, cutout in enumerate(cutouts) for each in self._tune(cutout)]
        parts.sort(key=lambda each: -len(each[1].samples))
        decisions: list[list[Decision]] = [[] for _ in cutouts]
        for first in range(0, len(parts), MOST_IN_A_BATCH):
            batch = parts[first : first + MOST_IN_A_BATCH]
            outputs = self._observe([segment.samples for _, segment in batch])
            for (at, segment), probabilities in zip(batch, outputs, strict=True):
                if np.isfinite(probabilities[0]):
                    decisions[at].append(self._decision(cutouts[at], segment, probabilities))
        return decisions

    def _tune(self, cutout: Cutout) -> list[Segment]:
        hints = Tuning(1.0, min(max(cutout.center, -0.5), 0.5), min(cutout.width, 1))
        tuner = SelfTuner(hints, self._model.metadata.samples_per_symbol)
        least = LEAST_FILLED * self._model.stride
        return [
            each
            for each in tuned_segments(tuner, cutout.samples)
            if each.measured.center is not None and len(each.samples) >= least
        ]

    def _observe(self, rows: list[Samples]) -> Floats:
        """Run the rows side by side. Each drops out at its stop, or at its end."""
        model = self._model
        stride, context = model.stride, model.context
        lengths = np.array([len(row) / stride + 1 - LEAST_FILLED for row in rows], int)
        lengths = np.minimum(lengths, self._rule.limit(model.metadata))
        longest = int(lengths.max())
        iq = np.zeros((len(rows), context + longest * stride), np.complex64)
        for padded, row in zip(iq, rows, strict=True):
            padded[context : context + len(row)] = row[: longest * stride]

        results = np.empty((len(rows), len(model.labels)), np.float32)
        watches = [self._rule.watch(model.metadata) for _ in rows]
        active, state, seen = np.arange(len(rows)), model.initial_state(len(rows)), 0
        while len(active):
            end = min(seen + FRAMES_A_CALL + seen // 2, int(lengths[active].max()))
            frames = model.describe(iq[active, seen * stride : context + end * stride])
            outputs, state = model.advance(frames, state)
            goes_on = lengths[active] > end
            for at, row in enumerate(active):
                own = self._naming.restrict(
                    model.calibrate(outputs[at, : lengths[row] - seen], seen)
                )
                # A preamble looks like a tone, so that is never enough to stop on.
                stops = watches[row](own) & ~self._is_tone_like[own.argmax(1)]
                results[row] = own[stops.argmax() if stops.any() else -1]
                goes_on[at] &= not stops.any()
            active, seen = active[goes_on], end
            state = {name: each[goes_on] for name, each in state.items()}
        return results

    def _decision(self, cutout: Cutout, segment: Segment, probabilities: Floats) -> Decision:
        label = str(self._naming.label(probabilities))
        rate = segment.measured.of(label).symbol_rate
        return Decision(
            start=cutout.first + segment.start * cutout.decimation,
            count=(segment.end - segment.start) * cutout.decimation,
            label=label,
            confidence=float(probabilities.max()),
            probabilities=dict(zip(self._model.labels, probabilities.tolist(), strict=True)),
            reason="rule",
            symbol_rate=rate and rate / cutout.decimation,
        )
