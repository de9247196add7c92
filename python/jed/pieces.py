"""Scanning one long recording in pieces, side by side, with the rows that one process would give.

A helper scans its piece and returns only its memo: each window's detections and each dwell's
finding. The one scanner that gives the rows then goes through the whole recording, and works out
only what is not in a memo. So a piece that is lost, or a signal that crosses many, changes nothing.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from numpy.typing import ArrayLike

from .consumer import Wrapper
from .detection.windows import LONGEST_HOLD, Pace
from .pipeline import Scanner
from .recordings import Source
from .signal import Signal

LEAST_SAMPLES = 1 << 22  # in a piece
RUN_IN = 2  # windows before a piece, so that a burst across its start is seen whole

Memo = dict[tuple[int, Hashable], Any]


@dataclass(frozen=True)
class Piece:
    """Some `windows` of a `stretch` of samples that has no retune or gap."""

    stretch: range
    windows: range
    first_sample: int


def pieces_of(recording: Source, start: int, count: int) -> list[Piece]:
    pace, pieces = Pace.at(recording.sample_rate), []
    step = LONGEST_HOLD * -(-LEAST_SAMPLES // (LONGEST_HOLD * pace.hop))
    breaks = (each for each in recording.breaks if start < each < start + count)
    for first, end in pairwise([start, *breaks, start + count]):
        windows = max(end - first - pace.lookahead, 0) // pace.hop + 1
        pieces += [
            Piece(range(first, end), range(at, at + step), first + at * pace.hop)
            for at in range(0, windows, step)
        ]
    return pieces


def memo_of(piece: Piece, recording: Source, scanner: Scanner) -> Memo:
    """The scanner must be new, and must count from the start of the piece's stretch."""
    pace, (first, end) = scanner.pace, (piece.stretch.start, piece.stretch.stop)
    scanner.memo = memo = Memo()
    scanner.skip_windows(max(piece.windows.start - RUN_IN, 0))
    needed = first + piece.windows.stop * pace.hop + pace.lookahead
    for _, chunk in recording.chunks(scanner.position, min(needed, end) - scanner.position):
        scanner.push(chunk)
    if end < needed:
        scanner.finish()
    # Whether a window of the run-in is held depends on windows that this scanner has not seen.
    own = piece.windows.start * pace.hop
    return {
        (origin, task): result
        for (origin, task), result in memo.items()
        if not (isinstance(task, range) and task.start < own)
    }


class HelpedScanner(Wrapper[Signal]):
    """Gives a scanner each piece's memo just before the piece's samples."""

    def __init__(self, scanner: Scanner, pieces: list[Piece], memos: Iterable[Memo]) -> None:
        super().__init__(scanner)
        self._scanner, self._pieces, self._memos = scanner, pieces[::-1], iter(memos)
        self._recent: list[Memo] = []

    def push(self, samples: ArrayLike) -> list[Signal]:
        while self._pieces and self._pieces[-1].first_sample <= self.position:
            self._pieces.pop()
            # A piece's last window ends within the next piece.
            self._recent = [next(self._memos), *self._recent[:1]]
            self._scanner.memo = ChainMap(*self._recent)
        return self._scanner.push(samples)
