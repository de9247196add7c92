"""Pooling a stream's decisions into one answer for each burst."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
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
    time: datetime | None = None
    frequency: float | None = None


def pool_bursts(
    decisions: Iterable[Decision],
    model: str | PathLike[str] | Model = DEFAULT_MODEL,
    labels: Iterable[str] | str | None = None,
) -> Iterator[Burst]:
    """Yield each burst once it is over. `model` and `labels` are those that made the decisions."""
    metadata, pooler = load_model(model).metadata, None
    for decision in decisions:
        # The decisions know their own labels, even if they are of another model than was given.
        pooler = pooler or BurstPooler(
            Naming(replace(metadata, labels=tuple(decision.probabilities)), labels)
        )
        yield from pooler.push(decision)
    yield from pooler.finish() if pooler else ()


class BurstPooler:
    """`bridges_gaps` keeps a burst open across samples that were not classified."""

    def __init__(self, naming: Naming, bridges_gaps: bool = False) -> None:
        self._naming, self._bridges_gaps = naming, bridges_gaps
        self._burst, self._rival = Pool(), Pool()
        self._last: Decision | None = None

    def push(self, decision: Decision) -> list[Burst]:
        """Return the bursts that this decision shows to be over."""
        if decision.confidence == min(decision.probabilities.values()):
            # Too short to look at, or silent.
            if self._last:
                count = decision.start + decision.count - self._last.start
                self._last = replace(self._last, count=count, reason=decision.reason)
            is_silence = decision.reason in ("rule", "limit", "end")
            return self.finish() if is_silence else []
        if _leader(decision.probabilities) == NOISE:
            return self.finish()
        over = [] if self._is_continued_by(decision) else self.finish()
        self._last, own = decision, Pool.of(decision)
        if self._burst.sure < SURE_DECISIONS or not own.sure or self._burst.allows(decision):
            self._burst, self._rival = self._whole().joined(own), Pool()
        else:
            self._rival = self._rival.joined(own)
            if self._rival.sure >= SURE_DECISIONS:
                over += self._burst.as_bursts(self._naming)
                self._burst, self._rival = self._rival, Pool()
        return over + (self.finish() if decision.reason == "end" else [])

    def so_far(self) -> Burst | None:
        return next(iter(self._burst.as_bursts(self._naming)), None)

    def finish(self) -> list[Burst]:
        over = self._whole().as_bursts(self._naming)
        self._burst, self._rival, self._last = Pool(), Pool(), None
        return over

    def _whole(self) -> Pool:
        return self._burst.joined(self._rival)

    def _is_continued_by(self, decision: Decision) -> bool:
        if (last := self._last) is None:
            return True
        gap = decision.start - last.start - last.count
        if (gap > max(last.count, decision.count) and not self._bridges_gaps) or not _is_near(
            last, decision
        ):
            return False
        if last.reason != "reset":
            return True
        if self._burst.may_be_preamble_of(decision):
            self._burst.discount()
            return True
        return self._whole().allows(decision)


def _leader(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def _is_near(last: Decision, decision: Decision) -> bool:
    """In frequency, and across a reset in power too."""
    here, there = (
        each.center if each.frequency is None else each.frequency for each in (last, decision)
    )
    if not (last.bandwidth and decision.bandwidth) or here is None or there is None:
        return True
    if abs(here - there) > 0.6 * (last.bandwidth + decision.bandwidth):
        return False
    if last.reason != "reset" or last.snr_db is None or decision.snr_db is None:
        return True
    step_db = decision.snr_db - last.snr_db + 10 * np.log10(decision.bandwidth / last.bandwidth)
    return bool(abs(step_db) < LARGEST_STEP_DB)


@dataclass
class Pool:
    """A weighted sum of probabilities, and for each label the decision that counts most."""

    start: int = 0
    end: int = 0
    decisions: int = 0
    sure: int = 0
    votes: dict[str, float] = field(default_factory=dict)
    witnesses: dict[str, tuple[float, Decision]] = field(default_factory=dict)
    time: datetime | None = None
    heard: int = 0

    @classmethod
    def of(cls, decision: Decision) -> Pool:
        is_carrier = decision.label == CARRIER
        weight = decision.count * decision.confidence**2 * (CARRIER_WEIGHT if is_carrier else 1)
        return cls(
            start=decision.start,
            end=decision.start + decision.count,
            decisions=1,
            sure=decision.confidence >= SURE and not is_carrier,
            votes={label: weight * each for label, each in decision.probabilities.items()},
            witnesses={decision.label: (weight, decision)},
            time=decision.time,
            heard=decision.count,
        )

    def joined(self, later: Pool) -> Pool:
        if not (self.decisions and later.decisions):
            return self if self.decisions else later
        heavier = {
            label: witness
            for label, witness in later.witnesses.items()
            if witness[0] > self.witnesses.get(label, (0,))[0]
        }
        votes = {label: each + later.votes[label] for label, each in self.votes.items()}
        counts = self.decisions + later.decisions, self.sure + later.sure
        witnesses, heard = self.witnesses | heavier, self.heard + later.heard
        return Pool(self.start, later.end, *counts, votes, witnesses, self.time, heard)

    @property
    def is_tone_like(self) -> bool:
        return self.witnesses.keys() <= set(TONE_LIKE)

    def allows(self, decision: Decision) -> bool:
        """Whether the two could be of one signal. A keyed signal may idle on its carrier."""
        leaders = _leader(self.votes), _leader(decision.probabilities)
        is_unsure = decision.label == UNKNOWN and self.sure > 0
        return CARRIER in leaders or is_unsure or decision.probabilities[leaders[0]] >= RULED_OUT

    def may_be_preamble_of(self, decision: Decision) -> bool:
        is_tones = self.is_tone_like and self.decisions <= PREAMBLE_DECISIONS
        return is_tones and decision.label not in TONE_LIKE

    def discount(self) -> None:
        self.votes = {label: CARRIER_WEIGHT**2 * each for label, each in self.votes.items()}
        self.witnesses, self.sure = {}, 0

    def as_bursts(self, naming: Naming) -> list[Burst]:
        if not self.decisions:
            return []
        shares = np.array(list(self.votes.values())) / sum(self.votes.values())
        label = str(naming.label(shares))
        heaviest = max(self.witnesses.values(), key=lambda each: each[0])
        witness = (heaviest if label == UNKNOWN else self.witnesses.get(label, heaviest))[1]
        burst = Burst(
            start=self.start,
            count=self.end - self.start,
            label=label,
            confidence=float(shares.max()),
            probabilities=dict(zip(self.votes, shares.tolist(), strict=True)),
            center=witness.center,
            bandwidth=witness.bandwidth,
            snr_db=witness.snr_db,
            symbol_rate=witness.symbol_rate,
            time=self.time,
            frequency=witness.frequency,
        )
        return [burst]
