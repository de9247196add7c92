"""Decision fusion: one label from all the decisions on a signal."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..metadata import UNKNOWN
from ..modulations import CARRIER, REPEATING, TONE_LIKE
from ..signal import Burst, Decision
from .naming import Naming

SURE = 0.85
# Many bursts open or idle on a bare carrier, so it names a burst only if nothing else is sure.
CARRIER_WEIGHT = 0.01
REPEAT_GAP = 0.75  # of a packet's length: a remote control sends for most of the time


@dataclass(frozen=True)
class Vote:
    """Probabilities summed with weights, and for each label the decision that weighs most."""

    sums: dict[str, float] = field(default_factory=dict)
    carrier: float = 0.0
    """The weight of the decisions that were of a bare carrier."""
    best: dict[str, tuple[float, Decision]] = field(default_factory=dict)
    samples: int = 0
    sure: int = 0
    """How many decisions were sure of a modulation."""

    @classmethod
    def of(cls, decision: Decision) -> Vote:
        is_carrier = decision.label == CARRIER
        weight = decision.count * decision.confidence**2 * (CARRIER_WEIGHT if is_carrier else 1)
        return cls(
            {label: weight * each for label, each in decision.probabilities.items()},
            is_carrier * weight / CARRIER_WEIGHT,
            {decision.label: (weight, decision)},
            decision.count,
            decision.confidence >= SURE and not is_carrier,
        )

    def __bool__(self) -> bool:
        return bool(self.best)

    def __add__(self, other: Vote) -> Vote:
        if not (self and other):
            return self or other
        best = self.best | {
            label: each
            for label, each in other.best.items()
            if each[0] > self.best.get(label, (0,))[0]
        }
        sums = {label: each + other.sums[label] for label, each in self.sums.items()}
        return Vote(
            sums,
            self.carrier + other.carrier,
            best,
            self.samples + other.samples,
            self.sure + other.sure,
        )

    @cached_property
    def leader(self) -> str:
        return max(self.shares.items(), key=lambda each: each[1], default=(UNKNOWN,))[0]

    @cached_property
    def shares(self) -> dict[str, float]:
        sums = self.sums
        if self.carrier and not self.sure:
            carrier = self.best[CARRIER][1].probabilities
            sums = {label: each + self.carrier * carrier[label] for label, each in sums.items()}
        total = sum(sums.values())
        return {label: each / total for label, each in sums.items()}

    @property
    def is_keyed(self) -> bool:
        """Whether it is surely a digital signal."""
        return self.sure > 0 and self.leader not in TONE_LIKE

    @property
    def typical(self) -> Decision:
        return max(self.best.values(), key=lambda each: each[0])[1]

    def repeat_gap(self, packet: int) -> float:
        """The longest silence after a packet of this length before its repeat."""
        return REPEAT_GAP * packet * (self.leader in REPEATING)

    def result(self, naming: Naming, start: int, count: int) -> Burst:
        """It has the measurements of the weightiest decision that agrees with it."""
        shares = self.shares
        label = str(naming.label(np.array(list(shares.values()))))
        best = self.best[label][1] if label in self.best and label != UNKNOWN else self.typical
        return Burst(
            start,
            count,
            label,
            max(shares.values()),
            shares,
            best.center,
            best.bandwidth,
            best.snr_db,
            best.symbol_rate,
            frequency=best.frequency,
        )
