"""Sweeping, saving, summing up a log, and what the display costs.

Usage: monitoring.py {sweep,saved,log,display} [--seed N] [--folder AIR]
"""

from __future__ import annotations

import argparse
import io
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import redirect_stdout
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
import replay
from gnuradio import blocks, gr, jed
from gnuradio.jed.cli import main as gr_jed
from gnuradio.jed.signal import to_json
from interfaces import measured
from tally import share
from timing import GR_JED

LABELS = "BPSK", "QPSK", "FSK", "16QAM", "MSK", "8PSK", "4FSK", "QPSK"


def sweep(options: Any, folder: Path) -> None:
    """Eight signals of 1 to 200 kBd in 20 MHz. The time is that of a first sweep, at 2.4 MS/s."""
    random = np.random.default_rng(options.seed)
    places = 431e6 + 2.4e6 * np.arange(len(LABELS)) + random.uniform(-0.6e6, 0.6e6, len(LABELS))
    rates = random.permutation(np.geomspace(12, 2400, len(LABELS)))
    signals = list(zip(places.tolist(), LABELS, rates.tolist(), strict=True))
    band = replay.steady_band(folder, signals, options.seed)
    (0.01 * jed.compose([], 1 << 23, jed.Receiver(dc_offset=3)).iq).tofile(folder / "air.cf32")
    for dwell in ("0.5", "0.03:0.03", "0.06:0.06", "0.12:0.12", "0.25:0.25"):
        given = f"--freq 430M:450M --rate 2.4M --dwell {dwell} --heartbeat 0.05 --duration 18"
        events = replay.live(folder, given, band)
        swept = next(at for at, each in enumerate(events) if each.get("sweeps"))
        named = sum(
            [e["label"] for e in events[:swept] if abs(e.get("frequency", 0) - place) < 50e3][-1:]
            == [label]
            for place, label, _ in signals
        )
        starts = sum(each["event"] == "start" for each in events)
        print(
            f"--dwell {dwell}: {events[swept]['samples'] / 2.4e6:.1f} s,",
            f"{named} named, {starts} starts in 18 s",
        )


def decoded(path: Path, rate: float, kind: str) -> set[str]:
    command = ["rtl_433", "-c", "0", "-F", "json", "-s", f"{rate:.0f}", "-r", f"{kind}:{path}"]
    lines = subprocess.run(command, capture_output=True).stdout.splitlines()
    return {json.loads(line)["model"] for line in lines}


def saved(options: Any, folder: Path) -> None:
    tally: Counter[str] = Counter()
    for number, entry in enumerate(json.loads((options.folder / "manifest.json").read_text())):
        path, rate, own = options.folder / entry["file"], entry["sample_rate"], folder / str(number)
        if entry["family"] != "ism" or path.suffix != ".cu8":
            continue
        with redirect_stdout(io.StringIO()):
            gr_jed(
                [
                    "scan",
                    str(path),
                    "--rate",
                    str(rate),
                    "--freq",
                    "433.92M",
                    "--json",
                    "--save",
                    str(own),
                ]
            )
        models = set[str]()
        for meta in own.glob("*.sigmf-meta"):
            copy = jed.open_recording(meta)
            (truth,), middle = copy.annotations(), copy.anchors[0].frequency
            found = max(
                jed.scan(copy.read(0, copy.length)), key=lambda each: each.count, default=None
            )
            models |= decoded(copy.path, copy.sample_rate, "cf32")
            if truth.label != "unknown" and middle:
                is_there = found and abs(found.center - truth.center) < truth.bandwidth / 2
                tally.update(
                    ["named"] + ["again"] * bool(is_there and found and found.label == truth.label)
                )
        if wanted := decoded(path, rate, "cu8"):
            tally.update(["decoded"] + ["still"] * bool(wanted & models))
    print("Named again, in the same band:", share(tally["again"], tally["named"]))
    print("Still decoded by rtl_433:", share(tally["still"], tally["decoded"]))


def log(options: Any, folder: Path) -> None:
    """A million events, of 50 emitters, as `live` writes them without --scan: the longest kind."""
    random, start = np.random.default_rng(options.seed), datetime(2027, 1, 1, tzinfo=timezone.utc)
    probabilities = dict(zip(jed.load_model().labels, random.random(28).tolist(), strict=True))
    with (folder / "a.log").open("w") as file:
        for number, jitter in enumerate(random.normal(1, 0.01, 500_000).tolist()):
            offset, when = (
                40e3 * (number % 50) + 1e3 * jitter,
                start + timedelta(seconds=number / 10),
            )
            signal = jed.Signal(
                number * 240_000,
                int(5e4 * jitter),
                "OOK",
                0.9 * jitter,
                offset,
                2e4 * jitter,
                20 * jitter,
                2e3 * jitter,
                when,
                433e6 + offset,
                "ASK",
            )
            fields = {"id": f"0123abcd-{number}", **vars(signal), "sample_rate": 2.4e6}
            for kind in ("start", "end"):
                print(to_json({"event": kind, **fields, "probabilities": probabilities}), file=file)
    for more in ([], ["--html", folder / "a.html"]):
        print(measured(GR_JED, "emitters", folder / "a.log", *more), *more[:1])


def display(options: Any, folder: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from gnuradio.jed.wideband.example import example_scene
    from PyQt5 import QtWidgets

    application, iq = QtWidgets.QApplication([]), example_scene().iq
    for is_shown in (False, False, True, False, True):
        flowgraph, scanner = gr.top_block(), jed.scanner(2.4e6)
        head = blocks.head(gr.sizeof_gr_complex, 30 * len(iq))
        flowgraph.connect(blocks.vector_source_c(iq, True), head, scanner)
        if is_shown:
            flowgraph.connect(head, shown := jed.display(2.4e6))
            for port in ("starts", "signals"):
                flowgraph.msg_connect(scanner, port, shown, port)
            shown.widget().resize(1100, 600)
            shown.widget().show()
        began, runner = time.perf_counter(), threading.Thread(target=flowgraph.run)
        runner.start()
        while runner.is_alive():
            application.processEvents()
            time.sleep(0.005)
        print(
            f"Scanning {'with' if is_shown else 'without'} it:",
            f"{30 * len(iq) / (time.perf_counter() - began) / 1e6:.1f} MS/s",
        )
        runner.join()
        application.closeAllWindows()


def main() -> None:
    jobs = {each.__name__: each for each in (sweep, saved, log, display)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--seed", type=int, default=5)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        jobs[options.job](options, Path(name))


if __name__ == "__main__":
    main()
