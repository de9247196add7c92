"""Counting a model's answers as right, misnamed or not named, for the scripts that judge it."""

from __future__ import annotations

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from gnuradio import jed
from gnuradio.jed.evaluation.metrics import wilson_interval

UNNAMED = "unknown", "noise"


def answer(rows: Iterable[jed.Signal]) -> str:
    """The label that covers most samples. One that is only a family is written as `QAM?`."""
    covered = Counter({"unknown": 0})
    for row in rows:
        covered[f"{row.family}?" if row.label == "unknown" and row.family else row.label] += (
            row.count
        )
    return covered.most_common(1)[0][0]


def share(hits: int, total: int) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(hits / total, *wilson_interval(hits / total, total))


@dataclass
class Tally:
    right: int = 0
    misnamed: int = 0
    total: int = 0
    misses: dict[str, Counter[str]] = field(default_factory=dict)

    def add(self, kind: str, given: str, accepted: Collection[str]) -> None:
        self.total += 1
        self.right += given in accepted
        if given not in accepted:
            self.misnamed += given not in UNNAMED and not given.endswith("?")
            self.misses.setdefault(kind, Counter())[given] += 1

    def __str__(self) -> str:
        lines = [f"right {share(self.right, self.total)} of {self.total}"]
        lines[0] += f", misnamed {share(self.misnamed, self.total)}"
        return "\n".join(lines + [f"  {kind}: {dict(each)}" for kind, each in self.misses.items()])


def parser_for(description: str | None, tests: Collection[str], count: int) -> ArgumentParser:
    """The options of a script that runs one of its `tests` on a model."""
    parser = ArgumentParser(description=description)
    parser.add_argument("test", choices=tests)
    parser.add_argument("--model", default="general")
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--seed", type=int, default=0)
    return parser
