"""Pooling a stream's decisions into one row for each transmission."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike

from ..metadata import NOISE
from ..model import DEFAULT_MODEL, Model, load_model
from ..modulations import CARRIER
from ..signal import Burst, Decision
from .naming import Naming
from .vote import Vote

LARGEST_STEP_DB = 15  # in power; a fade, or a packet beside its repeat, stays within it
CLEAR_SNR_DB = 7  # from which a sure label is right 19 times in 20
# With no gap or retune between them, two signals part when each has this many sure decisions.
RULED_OUT, SURE_DECISIONS = 0.02, 2
DROPOUT, DROPOUT_DECISIONS = 0.25, 4  # of a signal's length so far, and in decisions
LONGEST_GAP, LONGEST_GAP_S = 1 << 19, 1.0


def pool_bursts(
    decisions: Iterable[Decision],
    model: str | PathLike[str] | Model = DEFAULT_MODEL,
    labels: Iterable[str] | str | None = None,
    sample_rate: float = 1.0,
) -> Iterator[Burst]:
    """Yield each burst once it is over.

    `model` and `labels` are those that made the decisions. With `sample_rate`, it waits no more
    than a second for a packet's repeat.
    """
    metadata, pooler = load_model(model).metadata, None
    for decision in decisions:
        if pooler is None:
            # The decisions know their own labels, even if they are of another model than was given.
            own = tuple(decision.probabilities)
            if own != metadata.labels:
                metadata = replace(metadata, labels=own, devices={})
            pooler = BurstPooler(Naming(metadata, labels), sample_rate)
        yield from pooler.push(decision)
    yield from pooler.finish() if pooler else ()


@dataclass(frozen=True)
class _Run:
    """Decisions on one signal."""

    first: Decision
    last: Decision
    vote: Vote
    packet: int
    """The longest stretch with no silence in it."""

    @classmethod
    def of(cls, decision: Decision, naming: Naming) -> _Run:
        return cls(decision, decision, Vote.of(decision, naming), decision.count)

    @property
    def start(self) -> int:
        return self.first.start

    @property
    def end(self) -> int:
        return self.last.start + self.last.count

    def __add__(self, later: _Run) -> _Run:
        is_unbroken = later.start == self.end and self.last.reason != "end"
        packet = self.packet + later.packet if is_unbroken else max(self.packet, later.packet)
        # A short opening that looks like tones is a preamble, and has no say.
        is_preamble = not self.vote.is_keyed and self.vote.sure <= SURE_DECISIONS
        is_preamble &= later.vote.is_keyed and self.last.reason == "reset"
        return _Run(
            self.first, later.last, later.vote if is_preamble else self.vote + later.vote, packet
        )

    def goes_on_with(self, later: _Run) -> bool:
        """Whether nothing at all lies between them: no retune, no end and no change of label."""
        is_other = self.vote.sure and later.vote.sure and later.vote.leader != self.vote.leader
        return (
            self.last.reason in ("rule", "limit", "held")
            and _is_near(self.last, later.first)
            and not is_other
        )

    def is_same_signal(self, later: _Run) -> bool:
        ours, theirs = self.vote, later.vote
        pairs = (self.last, later.first), (ours.typical, theirs.typical)
        if ours.sure and theirs.sure and ours.leader == theirs.leader:
            return any(_is_near(*each) for each in pairs)
        is_ruled_out = (
            min(ours.sure, theirs.sure) >= SURE_DECISIONS and theirs.shares[ours.leader] < RULED_OUT
        )
        is_ruled_out &= {ours.leader, theirs.leader} != {"FSK", "MSK"}  # only the index differs
        # A keyed signal's idle pattern or its tail may be taken for an analogue one.
        if is_ruled_out and (theirs.is_keyed or not ours.is_keyed):
            return False
        return any(_is_near(*each) and abs(_step_db(*each)) < LARGEST_STEP_DB for each in pairs)

    def masks(self, other: _Run) -> bool:
        """Whether the other is only a spur or a leak, followed while this one was off the air."""
        typical = other.vote.typical
        is_clear = other.vote.is_keyed and (typical.snr_db or 0) > CLEAR_SNR_DB
        gap = max(other.start - self.end, self.start - other.end)
        return (
            not is_clear
            and gap < max(other.packet, self.packet)
            and _step_db(typical, self.vote.typical) > LARGEST_STEP_DB
        )


class BurstPooler:
    """It holds one transmission open, and after it the run of decisions that is still growing."""

    def __init__(self, naming: Naming, sample_rate: float = 1.0) -> None:
        self._naming = naming
        self._longest_gap = LONGEST_GAP if sample_rate == 1 else LONGEST_GAP_S * sample_rate
        self._closed: _Run | None = None
        self._open: _Run | None = None
        self._run: _Run | None = None
        self._silence = 0
        """The samples since the open transmission that were classified as something else."""

    def push(self, decision: Decision) -> list[Burst]:
        """Return the bursts that this decision shows to be over."""
        probabilities, latest = decision.probabilities, _Run.of(decision, self._naming)
        is_silence = decision.confidence in (min(probabilities.values()), probabilities.get(NOISE))
        if self._run and (is_silence or not self._run.goes_on_with(latest)):
            self._settle()
        if not is_silence:
            self._run = self._run + latest if self._run else latest
        run, held = self._run, self._open
        if held is None:
            return []
        if run is None or held.masks(run):
            self._silence += decision.count
            return [] if self._is_in_time(held, held.packet) else self._close()
        is_in_time = self._is_in_time(held, max(held.packet, run.packet), run)
        return [] if is_in_time and held.is_same_signal(run) else self._close()

    def so_far(self) -> Burst | None:
        run, held = None if self._is_masked() else self._run, self._open
        whole = held + run if held and run else held or run
        return self._result(whole) if whole else None

    def finish(self) -> list[Burst]:
        self._settle()
        over, self._closed = self._close(), None
        return over

    def _is_masked(self) -> bool:
        stronger = self._open or self._closed
        return bool(self._run and stronger and stronger.masks(self._run))

    def _settle(self) -> None:
        if self._run and not self._is_masked():
            self._open, self._silence = self._open + self._run if self._open else self._run, 0
        self._run = None

    def _close(self) -> list[Burst]:
        held, self._open = self._open, None
        if held is None or (self._run and self._run.masks(held)):
            return []
        self._closed = held
        return [self._result(held)]

    def _is_in_time(self, held: _Run, packet: int, run: _Run | None = None) -> bool:
        gap = held.vote.repeat_gap(packet)
        key_up = held.vote.key_up_gap(held.packet)
        gap = max(gap, min(key_up, run.vote.repeat_gap(run.packet)) if run else key_up)
        if held.last.reason != "end":
            gap = max(gap, DROPOUT * (held.end - held.start), DROPOUT_DECISIONS * held.last.count)
        return self._silence < min(gap, self._longest_gap)

    def _result(self, run: _Run) -> Burst:
        burst = run.vote.result(self._naming, run.start, run.end - run.start)
        return replace(burst, time=run.first.time)


def _is_near(a: Decision, b: Decision) -> bool:
    here, there = (each.center if each.frequency is None else each.frequency for each in (a, b))
    if not (a.bandwidth and b.bandwidth) or here is None or there is None:
        return True
    # A carrier's bandwidth is how far it drifted, and it goes on drifting.
    reach = 1.5 if a.label == b.label == CARRIER else 0.6
    return abs(here - there) < reach * (a.bandwidth + b.bandwidth)


def _step_db(a: Decision, b: Decision) -> float:
    """How much more power the second has, or 0 if that is not known."""
    if not (a.bandwidth and b.bandwidth) or a.snr_db is None or b.snr_db is None:
        return 0.0
    return b.snr_db - a.snr_db + 10 * math.log10(b.bandwidth / a.bandwidth)
