"""Reading signals from `live --log` and `--json` output into columns."""

from __future__ import annotations

import codecs
import math
import sys
import warnings
from array import array
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..errors import JedError, naming

COLUMNS = "time", "length", "frequency", "bandwidth", "symbol_rate", "snr_db", "label", "clock"
ROW = np.dtype([(name, float) for name in COLUMNS])
MOST_SIGHTINGS, LONGEST_LINE = 20_000_000, 1 << 20
UTC_CLOCK = 0


class Sightings:
    """`rows` has NaN for what is unknown. Times and lengths are in seconds.

    A row's `clock` is UTC_CLOCK, or else the number of the stream from whose start it counts. A
    line with no sample rate gets `rate`. If that is None too, its seconds are samples.
    """

    def __init__(self, files: Sequence[str], rate: float | None = None) -> None:
        self._values, self._rate, self._open = array("d"), rate, dict[Any, int]()
        self._labels: dict[str, int] = {}
        self._clocks: dict[Any, int] = {}
        self.has_rate = True
        for file in {Path(each).resolve(): each for each in files}.values():
            with (
                naming(file),
                nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as lines,
            ):
                self._read(file, iter(lambda: lines.readline(LONGEST_LINE), b""))
        self.rows = np.frombuffer(self._values, ROW)
        self.labels = list(self._labels)

    def _read(self, file: str, lines: Iterable[bytes]) -> None:
        good, bad, first_bad, number = 0, 0, 0, 0
        for number, line in enumerate(lines, 1):
            try:
                self._add(orjson.loads(line.removeprefix(codecs.BOM_UTF8)), file)
                good += 1
            except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
                if line.strip():
                    bad, first_bad = bad + 1, first_bad or number
            if bad > 1000 and not good:
                break
            if len(self._values) > MOST_SIGHTINGS * len(COLUMNS):
                raise JedError(
                    f"there are over {MOST_SIGHTINGS:,} signals; give fewer logs at once"
                )
        is_only_cut = bad == 1 and first_bad == number and not line.endswith(b"\n")
        if bad and not good and not (is_only_cut and line.startswith(b'{"event')):
            raise JedError(f"{file} is not JSON Lines in UTF-8, as live --log and --json write")
        if is_only_cut:
            warnings.warn(f"{file}: passing over its last line, which is cut short", stacklevel=1)
        elif bad:
            others = f" and {bad - 1} more" * (bad > 1)
            warnings.warn(
                f"{file}: passing over line {first_bad}{others}, not a signal", stacklevel=1
            )

    def _add(self, fields: dict[str, Any], file: str) -> None:
        get, nan = fields.get, math.nan
        event, key = get("event"), get("id")
        # A signal whose end is missing counts as far as it was seen, if its id says that it is.
        if event not in (None, "end") and (event not in ("start", "change") or key is None):
            return
        if "reason" in fields:
            raise JedError(f"{file} holds decisions; give classify --bursts with --json")
        rate, label = get("sample_rate") or self._rate, fields["label"]
        if not rate:
            rate, self.has_rate = 1, False
        if time := get("time"):
            time, clock = datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp(), UTC_CLOCK
        else:
            time = fields["start"] / rate
            clock = self._clocks.setdefault((file, get("file")), len(self._clocks) + 1)
        frequency, snr_db = get("frequency"), get("snr_db")
        row = array(
            "d",
            (
                time,
                fields["count"] / rate,
                (get("center") or 0) if frequency is None else frequency,
                get("bandwidth") or nan,
                get("symbol_rate") or nan,
                nan if snr_db is None else snr_db,
                self._labels.setdefault(label + "", len(self._labels)),
                clock,
            ),
        )
        at = self._open.pop(key, len(self._values))
        self._values[at : at + len(COLUMNS)] = row
        if event in ("start", "change"):
            self._open[key] = at
