"""Decision fusion: one label from all the decisions on a signal."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..metadata import UNKNOWN
from ..modulations import CARRIER, TONE_LIKE, traits
from ..signal import Burst, Decision
from .naming import Naming

SURE = 0.85
# Many bursts open or idle on a bare carrier, so it names a burst only if nothing else is sure.
CARRIER_WEIGHT = 0.01
RATE_STEP = 0.01
KEY_UP_GAP = 64  # times the carrier's length, which may be only a blip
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
    rates: dict[int, tuple[float, float]] = field(default_factory=dict)
    """For each step of RATE_STEP, the weight of the symbol rates in it, and their weighted sum."""
    modulation_of: Callable[[str], str] = str
    """A device is treated as its modulation is, in all but its name."""

    @classmethod
    def of(cls, decision: Decision, naming: Naming, rate_weight: float | None = None) -> Vote:
        is_carrier = decision.label == CARRIER
        weight = decision.count * decision.confidence**2 * (CARRIER_WEIGHT if is_carrier else 1)
        rate, trust = decision.symbol_rate, rate_weight or weight
        return cls(
            {label: weight * each for label, each in decision.probabilities.items()},
            is_carrier * weight / CARRIER_WEIGHT,
            {decision.label: (weight, decision)},
            decision.count,
            decision.confidence >= SURE and not is_carrier,
            {round(math.log(rate) / RATE_STEP): (trust, trust * rate)} if rate and trust else {},
            naming.modulation_of,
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
        rates = dict(self.rates)
        for step, (weight, total) in other.rates.items():
            own = rates.get(step, (0, 0))
            rates[step] = own[0] + weight, own[1] + total
        return Vote(
            sums,
            self.carrier + other.carrier,
            best,
            self.samples + other.samples,
            self.sure + other.sure,
            rates,
            self.modulation_of,
        )

    @cached_property
    def leader(self) -> str:
        top = max(self.shares.items(), key=lambda each: each[1], default=(UNKNOWN,))
        return self.modulation_of(top[0])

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
    def has_symbols(self) -> bool:
        """Whether a receiver found its clock, and most of the probability is on keyed labels."""
        keyed = sum(
            share
            for label, share in self.shares.items()
            if traits(self.modulation_of(label)).receiver
        )
        return bool(self.rates) and keyed >= SURE

    @property
    def typical(self) -> Decision:
        return max(self.best.values(), key=lambda each: each[0])[1]

    @property
    def symbol_rate(self) -> float | None:
        """The one that most of the decisions agree on."""
        nearby = (
            [sum(self.rates.get(step + apart, (0, 0))[at] for apart in (-1, 0, 1)) for at in (0, 1)]
            for step in self.rates
        )
        weight, total = max(nearby, default=(0, 0))
        return total / weight if weight else None

    def repeat_gap(self, packet: int) -> float:
        """The longest silence after a packet of this length before its repeat."""
        return REPEAT_GAP * packet * traits(self.leader).repeats

    def key_up_gap(self, length: int) -> float:
        """How long to wait for a packet, if this may be its bare carrier coming on."""
        return KEY_UP_GAP * length * (self.leader == CARRIER)

    def result(self, naming: Naming, start: int, count: int) -> Burst:
        """It has the measurements of the weightiest decision that agrees with it."""
        values = naming.without_doubtful_devices(np.array(list(self.shares.values())))
        shares = dict(zip(self.shares, values.tolist(), strict=True))
        label = naming.label(values)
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
            None if label in TONE_LIKE else self.symbol_rate,
            frequency=best.frequency,
            family=naming.family(values, label),
        )
