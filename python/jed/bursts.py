"""Pooling a stream's decisions into one answer for each burst."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from os import PathLike

import numpy as np

from .decision import Decision
from .metadata import NOISE, UNKNOWN
from .model import DEFAULT_MODEL, Model, load_model
from .naming import Naming

# Many bursts open or idle on a bare carrier, so it names a burst only if nothing else does.
CARRIER, CARRIER_WEIGHT = "CW", 0.01
# What a short repeating pattern may be taken for, and in how many decisions at most.
TONE_LIKE, PREAMBLE_DECISIONS = ("CW", "AM", "SSB", "FM", "LoRa", UNKNOWN), 4
LARGEST_STEP_DB = 15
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
    last: Decision | None = None
    for decision in decisions:
        is_blank = decision.confidence == min(decision.probabilities.values())
        is_noise = not is_blank and _leader(decision.probabilities) == NOISE
        if last and (is_noise or last.reason == "end" or not is_blank):
            is_retuned = last.reason == "reset"
            is_near = not is_noise and last.reason != "end" and _is_near(last, decision)
            if is_near and is_retuned and burst.may_be_preamble_of(decision):
                burst.discount()
            elif not is_near or (is_retuned and not burst.joined(rival).allows(decision)):
                yield from burst.joined(rival).finish(naming)
                burst, rival, last = _Pool(), _Pool(), None
        if is_blank and last:
            last = replace(last, count=last.count + decision.count, reason=decision.reason)
        if is_blank or is_noise:
            continue
        last, own = decision, _Pool.of(decision)
        if burst.sure < SURE_DECISIONS or not own.sure or burst.allows(decision):
            burst, rival = burst.joined(rival).joined(own), _Pool()
        elif (rival := rival.joined(own)).sure >= SURE_DECISIONS:
            yield from burst.finish(naming)
            burst, rival = rival, _Pool()
    yield from burst.joined(rival).finish(naming)


def _leader(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def _is_near(last: Decision, decision: Decision) -> bool:
    """In time, in frequency and in power."""
    if decision.start - last.start - last.count > max(last.count, decision.count):
        return False
    if (
        not (last.bandwidth and decision.bandwidth)
        or last.center is None
        or decision.center is None
    ):
        return True
    if abs(last.center - decision.center) > 0.6 * (last.bandwidth + decision.bandwidth):
        return False
    if last.reason != "reset" or last.snr_db is None or decision.snr_db is None:
        return True
    step_db = decision.snr_db - last.snr_db + 10 * np.log10(decision.bandwidth / last.bandwidth)
    return bool(abs(step_db) < LARGEST_STEP_DB)


@dataclass
class _Pool:
    """A weighted sum of probabilities, and for each label the decision that counts most."""

    start: int = 0
    end: int = 0
    decisions: int = 0
    sure: int = 0
    votes: dict[str, float] = field(default_factory=dict)
    witnesses: dict[str, tuple[float, Decision]] = field(default_factory=dict)

    @classmethod
    def of(cls, decision: Decision) -> _Pool:
        is_carrier = decision.label == CARRIER
        weight = decision.count * decision.confidence**2 * (CARRIER_WEIGHT if is_carrier else 1)
        return cls(
            start=decision.start,
            end=decision.start + decision.count,
            decisions=1,
            sure=decision.confidence >= SURE and not is_carrier,
            votes={label: weight * each for label, each in decision.probabilities.items()},
            witnesses={decision.label: (weight, decision)},
        )

    def joined(self, later: _Pool) -> _Pool:
        if not (self.decisions and later.decisions):
            return self if self.decisions else later
        heavier = {
            label: witness
            for label, witness in later.witnesses.items()
            if witness[0] > self.witnesses.get(label, (0,))[0]
        }
        votes = {label: each + later.votes[label] for label, each in self.votes.items()}
        counts = self.decisions + later.decisions, self.sure + later.sure
        return _Pool(self.start, later.end, *counts, votes, self.witnesses | heavier)

    def allows(self, decision: Decision) -> bool:
        """Whether the two could be of one signal. A keyed signal may idle on its carrier."""
        leaders = _leader(self.votes), _leader(decision.probabilities)
        is_unsure = decision.label == UNKNOWN and self.sure > 0
        return CARRIER in leaders or is_unsure or decision.probabilities[leaders[0]] >= RULED_OUT

    def may_be_preamble_of(self, decision: Decision) -> bool:
        is_tones = self.witnesses.keys() <= set(TONE_LIKE) and self.decisions <= PREAMBLE_DECISIONS
        return is_tones and decision.label not in TONE_LIKE

    def discount(self) -> None:
        self.votes = {label: CARRIER_WEIGHT**2 * each for label, each in self.votes.items()}
        self.witnesses, self.sure = {}, 0

    def finish(self, naming: Naming) -> Iterator[Burst]:
        if not self.decisions:
            return
        shares = np.array(list(self.votes.values())) / sum(self.votes.values())
        label = str(naming.label(shares))
        heaviest = max(self.witnesses.values(), key=lambda each: each[0])
        witness = (heaviest if label == UNKNOWN else self.witnesses.get(label, heaviest))[1]
        yield Burst(
            start=self.start,
            count=self.end - self.start,
            label=label,
            confidence=float(shares.max()),
            probabilities=dict(zip(self.votes, shares.tolist(), strict=True)),
            center=witness.center,
            bandwidth=witness.bandwidth,
            snr_db=witness.snr_db,
            symbol_rate=witness.symbol_rate,
        )
