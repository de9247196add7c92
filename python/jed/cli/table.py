"""The table that `classify` prints."""

from __future__ import annotations

import math
import sys

from tqdm import tqdm

from ..bursts import Burst
from ..decision import Decision
from ..metadata import UNKNOWN

ROW = "{:>11} {:>10}  {:<9}{:>10} {:>12} {:>11} {:>6} {:>12}  {}"
PREFIXES = ("", "k", "M", "G")
RUNNERS_UP = 3


class Table:
    """Times are in seconds if there is a sample rate, and otherwise in samples."""

    def __init__(self, sample_rate: float | None, with_reason: bool) -> None:
        self._rate, self._with_reason = sample_rate, with_reason
        self.rows = 0

    @staticmethod
    def write(line: str) -> None:
        # On a terminal, the progress bar has to make way.
        (tqdm.write if sys.stdout.isatty() else print)(line.rstrip())

    def add(self, row: Burst | Decision) -> None:
        if not self.rows:
            self.write(
                ROW.format(
                    "start",
                    "length",
                    "label",
                    "confidence",
                    "centre",
                    "bandwidth",
                    "SNR",
                    "symbol rate",
                    "reason" * self._with_reason,
                )
            )
        self.rows += 1
        remarks: list[str] = [row.reason] if isinstance(row, Decision) else []
        if row.label == UNKNOWN and row.confidence > min(row.probabilities.values()):
            leading = sorted(row.probabilities.items(), key=lambda each: -each[1])[:RUNNERS_UP]
            remarks.append("nearest: " + ", ".join(f"{name} {p:.0%}" for name, p in leading))
        self.write(
            ROW.format(
                self._time(row.start),
                self._time(row.count),
                row.label,
                "" if row.label == UNKNOWN else f"{row.confidence:.0%}",
                self._frequency(row.center, "Hz", 5),
                self._frequency(row.bandwidth, "Hz", 3),
                "" if row.snr_db is None else f"{row.snr_db:.0f} dB",
                self._frequency(row.symbol_rate, "Bd", 4),
                "  ".join(remarks),
            )
        )

    def _time(self, samples: int) -> str:
        if self._rate is None:
            return str(samples)
        # Fine enough to show a hundred samples.
        return f"{samples / self._rate:.{min(9, max(1, round(math.log10(self._rate)) - 1))}f} s"

    def _frequency(self, value: float | None, unit: str, digits: int) -> str:
        if value is None:
            return ""
        if self._rate is None:
            return f"{value:.{digits - 1}g}"
        value = float(f"{value:.{digits}g}")
        step = min(int(math.log10(max(abs(value), 1)) // 3), len(PREFIXES) - 1)
        return f"{round(value / 1000**step, 4):g} {PREFIXES[step]}{unit}"
