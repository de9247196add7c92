"""Pooling a stream's decisions into one answer for each burst."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike

import numpy as np

from .decision import Decision
from .metadata import NOISE, UNKNOWN
from .model import DEFAULT_MODEL, Model, load_model
from .naming import Naming

# Many bursts open or idle on a bare carrier, so it names a burst only if nothing else does.
CARRIER, CARRIER_WEIGHT = "CW", 0.01
# With no gap or retune between them, two signals part when each has this many sure decisions.
SURE, RULED_OUT, SURE_DECISIONS = 0.85, 0.02, 2


@dataclass(frozen=True)
class Burst:
    """Neighbouring decisions on one signal. The fields are as in a `Decision`."""

    start: int
    count: int
    label: str
    confidence: float
    probabilities: dict[str, float] = field(repr=False)
    center: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None
    symbol_rate: float | None = None


def pool_bursts(
    decisions: Iterable[Decision],
    model: str | PathLike[str] | Model = DEFAULT_MODEL,
    labels: Iterable[str] | str | None = None,
) -> Iterator[Burst]:
    """Yield each burst once it is over. `model` and `labels` are those that made the decisions."""
    naming = Naming(load_model(model).metadata, labels)
    burst, rival = _Pool(), _Pool()
    for decision in decisions:
        if decision.confidence == min(decision.probabilities.values()):
            continue  # too short to look at, or silent
        is_noise = max(decision.probabilities, key=decision.probabilities.__getitem__) == NOISE
        if is_noise or not (rival if rival else burst).is_continued_by(decision):
            yield from burst.joined(rival).finish(naming)
            burst, rival = _Pool(), _Pool()
        if is_noise:
            continue
        if not burst.is_contradicted_by(decision):
            burst, rival = burst.joined(rival).joined(_Pool(decision)), _Pool()
            continue
        rival = rival.joined(_Pool(decision))
        if rival.sure >= SURE_DECISIONS:
            yield from burst.finish(naming)
            burst, rival = rival, _Pool()
    yield from burst.joined(rival).finish(naming)


class _Pool:
    """A weighted sum of probabilities, and for each label the decision that counts most."""

    def __init__(self, decision: Decision | None = None) -> None:
        self.votes: dict[str, float] = {}
        self.witnesses: dict[str, tuple[float, Decision]] = {}
        self.first = self.last = decision
        self.sure = 0
        if decision:
            is_carrier = decision.label == CARRIER
            weight = decision.count * decision.confidence**2 * (CARRIER_WEIGHT if is_carrier else 1)
            self.votes = {label: weight * each for label, each in decision.probabilities.items()}
            self.witnesses = {decision.label: (weight, decision)}
            self.sure = decision.confidence >= SURE and not is_carrier

    def __bool__(self) -> bool:
        return self.first is not None

    def joined(self, later: _Pool) -> _Pool:
        if not (self and later):
            return self or later
        self.votes = {label: each + later.votes[label] for label, each in self.votes.items()}
        for label, witness in later.witnesses.items():
            if witness[0] > self.witnesses.get(label, (0,))[0]:
                self.witnesses[label] = witness
        self.last, self.sure = later.last, self.sure + later.sure
        return self

    def is_continued_by(self, decision: Decision) -> bool:
        last = self.last
        if last is None:
            return True
        if decision.start - last.start - last.count > max(last.count, decision.count):
            return False
        if last.center is None or decision.center is None:
            return True
        widths = (last.bandwidth or 0) + (decision.bandwidth or 0)
        return abs(last.center - decision.center) <= widths / 2 * 1.2

    def is_contradicted_by(self, decision: Decision) -> bool:
        if self.sure < SURE_DECISIONS or not _Pool(decision).sure:
            return False
        return decision.probabilities[max(self.votes, key=self.votes.__getitem__)] < RULED_OUT

    def finish(self, naming: Naming) -> Iterator[Burst]:
        if self.first is None or self.last is None:
            return
        shares = np.array(list(self.votes.values())) / sum(self.votes.values())
        label = str(naming.label(shares))
        heaviest = max(self.witnesses.values(), key=lambda each: each[0])
        witness = (heaviest if label == UNKNOWN else self.witnesses.get(label, heaviest))[1]
        yield Burst(
            start=self.first.start,
            count=self.last.start + self.last.count - self.first.start,
            label=label,
            confidence=float(shares.max()),
            probabilities=dict(zip(self.votes, shares.tolist(), strict=True)),
            center=witness.center,
            bandwidth=witness.bandwidth,
            snr_db=witness.snr_db,
            symbol_rate=witness.symbol_rate,
        )
