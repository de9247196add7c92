"""Decisions, bursts and signals as a table."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from ..errors import naming
from ..metadata import UNKNOWN
from ..signal import Burst, Decision, Signal, iso_time

ROW = "{:>11} {:>10}  {:<9}{:>10} {:>14} {:>10} {:>6} {:>12}  {}"
PREFIXES = ("", "k", "M", "G")
RUNNERS_UP = 3
WITH_ORDERS = "PSK", "QAM", "APSK", "ASK", "FSK"


Row = Burst | Decision | Signal


def write_line(line: str) -> None:
    # On a terminal, the progress bar has to make way.
    with naming("standard output"):
        (tqdm.write if sys.stdout.isatty() else print)(line)


class Table:
    """Times are in seconds if there is a sample rate, and otherwise in samples."""

    def __init__(
        self,
        sample_rate: float | None,
        with_reason: bool = False,
        write: Callable[[str], object] = write_line,
    ) -> None:
        self._rate, self._with_reason, self._write = sample_rate, with_reason, write
        self.rows = 0

    def add(self, row: Row, remark: str = "") -> None:
        if not self.rows:
            where = "centre" if row.frequency is None else "frequency"
            extra = f"{'UTC':26}" * (row.time is not None) + "reason" * self._with_reason
            names = "start", "length", "label", "confidence", where, "bandwidth", "SNR"
            self._write(ROW.format(*names, "symbol rate", extra).rstrip())
        self.rows += 1
        remarks = [iso_time(row.time, "milliseconds")] if row.time else []
        remarks += [row.reason] if isinstance(row, Decision) else []
        self._write(
            ROW.format(
                self._time(row.start),
                self._time(row.count),
                *figures(row, self._rate is not None),
                "  ".join([*remarks, runners_up(row) or remark]),
            ).rstrip()
        )

    def _time(self, samples: int) -> str:
        if self._rate is None:
            return str(samples)
        # Fine enough to show a hundred samples.
        return f"{samples / self._rate:.{min(9, max(1, round(math.log10(self._rate)) - 1))}f} s"


def figures(row: Row, in_hertz: bool) -> list[str]:
    """The label, confidence, frequency, bandwidth, SNR and symbol rate, or "" for each unknown."""

    def show(value: float | None, unit: str, digits: int) -> str:
        if value is None:
            return ""
        return with_prefix(value, unit, digits) if in_hertz else f"{value:.{digits - 1}g}"

    return [
        row.label,
        "" if row.label == UNKNOWN else f"{row.confidence:.0%}",
        show(row.center, "Hz", 5) if row.frequency is None else with_prefix(row.frequency, "Hz", 7),
        show(row.bandwidth, "Hz", 3),
        "" if row.snr_db is None else f"{row.snr_db:.0f} dB",
        show(row.symbol_rate, "Bd", 4),
    ]


def family_only(row: Row) -> str:
    """What is known of a signal that has a family but no label."""
    if row.label != UNKNOWN or not row.family:
        return ""
    return f"{row.family}, {'order' if row.family in WITH_ORDERS else 'kind'} unknown"


def runners_up(row: Row) -> str:
    if family_only(row):
        return family_only(row)
    if not isinstance(row, Burst):
        return ""
    if row.label != UNKNOWN or row.confidence == min(row.probabilities.values()):
        return ""
    leading = sorted(row.probabilities.items(), key=lambda each: -each[1])[:RUNNERS_UP]
    return "nearest: " + ", ".join(f"{name} {share:.0%}" for name, share in leading)


def quantity(value: Any, unit: str | None, has_rate: bool) -> str:
    """With no sample rate, times are in samples and frequencies have no unit."""
    if unit is None:
        return f"{value:.3g}" if isinstance(value, float) else str(value)
    if unit == "%":
        return f"{value:.1%}"
    if not has_rate:
        return f"{value:.0f} samples" if unit == "s" else f"{value:.4g}"
    if unit != "s":
        return with_prefix(value, unit, 4)
    scale, prefix = (1, "") if not 0 < value < 1 else (1e3, "m") if value >= 1e-3 else (1e6, "µ")
    return f"{float(f'{value * scale:.4g}'):g} {prefix}s"


def with_prefix(value: float, unit: str, digits: int) -> str:
    value = float(f"{value:.{digits}g}")
    step = min(int(math.log10(max(abs(value), 1)) // 3), len(PREFIXES) - 1)
    return f"{round(value / 1000**step, 6):.{digits}g} {PREFIXES[step]}{unit}"
