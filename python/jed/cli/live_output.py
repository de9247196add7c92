"""What `gr_jed live` prints and logs."""

from __future__ import annotations

import sys
import time
from argparse import Namespace
from datetime import datetime, timezone
from typing import Any, TextIO

from ..clipping import ClippingMeter
from ..live.events import Event, Ids, Log
from ..live.monitor import Monitor
from ..live.radio import Radio
from ..live.sweep import Sweep
from ..model import Samples
from ..reports.table import figures, runners_up
from ..signal import iso_time, to_json

CLIPPING_WARNINGS_S = 60.0


class Printer:
    def __init__(
        self,
        output: TextIO,
        options: Namespace,
        radio: Radio,
        monitor: Monitor | Sweep,
        log: Log | None,
    ) -> None:
        self._output, self._options, self._radio, self._monitor = output, options, radio, monitor
        self._beat, self._clipping = (0, 0), ClippingMeter()
        self._log, self._ids = log, Ids()
        self._warned_at = -CLIPPING_WARNINGS_S

    def events(self, events: list[Event]) -> None:
        for event in events:
            if event.kind == "decision" and not self._options.decisions:
                continue
            found = event.signal
            length = f"after {found.count / self._radio.sample_rate:.4g} s" * (event.kind == "end")
            own = {} if event.kind == "decision" else {"id": self._ids.of(event)}
            fields = own | vars(found) | {"sample_rate": self._radio.sample_rate}
            self._write(event.kind, fields, *figures(found, True), length, runners_up(found))

    def heartbeat(self) -> None:
        tap, counts = self._radio.tap, (self._monitor.classified, self._radio.tap.received)
        classified, received = (
            now - before for now, before in zip(counts, self._beat, strict=True)
        )
        self._beat, share = counts, min(1.0, classified / max(received, 1))
        fields = {
            "time": datetime.now(timezone.utc),
            "samples": tap.received,
            "dropped": tap.dropped,
            "overflows": tap.overflows,
            "retunes": tap.retunes,
            "classified": share,
        }
        sweeps = {"sweeps": self._monitor.sweeps} if isinstance(self._monitor, Sweep) else {}
        self._write(
            "heartbeat",
            fields | sweeps,
            f"{share:.1%} classified",
            f"{tap.overflows} overflows",
            f"{tap.retunes} retunes",
            *(f"{count} sweeps" for count in sweeps.values()),
        )

    def _write(self, kind: str, fields: dict[str, Any], *words: str) -> None:
        when = fields["time"] if kind == "start" else datetime.now(timezone.utc)
        text = "  ".join(filter(None, [iso_time(when, "milliseconds"), f"{kind:9}", *words]))
        line = to_json({"event": kind, **fields})
        if self._log:
            self._log.add(line)
        print(line if self._options.json else text, file=self._output)

    def warn_of_clipping(self, samples: Samples) -> None:
        share, now = self._clipping.push(samples), time.monotonic()
        if share and now - self._warned_at >= CLIPPING_WARNINGS_S:
            self._warned_at = now
            warning = f"gr_jed: warning: {share:.1%} of samples are clipping; lower --gain"
            print(warning, file=sys.stderr)
