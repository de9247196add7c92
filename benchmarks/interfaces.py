"""Seconds and peak memory for each feature through each interface, at three sizes.

Usage: interfaces.py [--huge]. Each job is a process of its own, start-up included, on every core.
`--huge` also scans a 10 GB capture, in the temporary folder.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bands import LAP, steady
from gnuradio import jed
from gnuradio.jed.model import Samples
from gnuradio.jed.recordings.raw import encode
from gnuradio.jed.spatial import Area, simulate
from gnuradio.jed.spatial.trials import as_table, random_team
from timing import GR_JED

SEED = 505
SAMPLES = 50_000, 12_500_000, 125_000_000
# A parent's memory counts towards its child's peak, so a small process stands between.
WATCHER = """
import os, sys
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(used.ru_maxrss >> 10, file=sys.stderr)
sys.exit(status > 0)
"""
LIBRARY = """
import sys
from gnuradio import jed
consumer = jed.{}()
for _, chunk in jed.open_recording(sys.argv[1]).chunks():
    consumer.push(chunk)
consumer.finish()
"""
BLOCKS = """
import sys
from gnuradio import blocks, gr, jed
graph, chain = gr.top_block(), [jed.recording_source(sys.argv[1]), {}]
graph.connect(*chain)
for port in range(chain[-1].output_signature().max_streams()):
    graph.connect((chain[-1], port), blocks.null_sink(gr.sizeof_gr_complex))
jed.run(graph, *chain)
"""


def measured(*command: object) -> str:
    began = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-S", "-c", WATCHER, *map(str, command)],
        capture_output=True,
        text=True,
        check=True,
    )
    return f"{time.perf_counter() - began:7.2f} s {result.stderr.split()[-1]:>4} MB"


def captures(folder: Path, iq: Samples, sizes: tuple[int, ...]) -> Iterator[Path]:
    lap = encode(iq, "cf32")
    for size in sizes:
        with (path := folder / f"{size}.cf32").open("wb") as file:
            for at in range(0, 8 * size, len(lap)):
                file.write(lap[: 8 * size - at])
        yield path


def row(name: str, cells: Iterator[str]) -> None:
    print(f"{name:34}", *cells, flush=True)


def radio_jobs(folder: Path) -> None:
    print("Samples:", *(f"{each:,}" for each in SAMPLES))
    every_class = jed.generate(jed.Scenario("general"), LAP >> 18, 1 << 18, seed=SEED).iq.ravel()
    python = sys.executable, "-c"
    for iq, jobs in (
        (
            every_class,
            {
                "classify, library": (*python, LIBRARY.format("Engine")),
                "classify, block": (*python, BLOCKS.format("jed.classifier()")),
                "classify and route, blocks": (
                    *python,
                    BLOCKS.format('jed.classifier(), jed.router(["QPSK"])'),
                ),
                "classify, command": (GR_JED, "classify"),
            },
        ),
        (
            steady(SEED),
            {
                "scan, library": (*python, LIBRARY.format("Scanner")),
                "scan, block": (*python, BLOCKS.format("jed.scanner()")),
                "scan, command": (GR_JED, "scan"),
                "scan, command with a plot": (GR_JED, "scan", "--plot", folder / "a.png"),
            },
        ),
    ):
        paths = list(captures(folder, iq, SAMPLES))
        for name, command in jobs.items():
            row(name, (measured(*command, path) for path in paths))
    row(
        "generate, command",
        (
            measured(
                GR_JED,
                "generate",
                folder / f"{n}.cu8",
                "--scenario",
                "general",
                "--burst-length",
                50_000,
                "--bursts",
                n // 50_000,
            )
            for n in SAMPLES
        ),
    )


def spatial_jobs(folder: Path) -> None:
    def tracked(side: float, steps: int) -> str:
        rows, header = (
            as_table(simulate(Area.square(side), steps, SEED)),
            "time,sensor_x,sensor_y,range,bearing",
        )
        np.savetxt(folder / "a.csv", rows, "%.4f", ",", header=header)
        return measured(GR_JED, "track", folder / "a.csv", "--area", 0, 0, side, side)

    def placed(side: float) -> str:
        np.savetxt(folder / "a.csv", random_team(side, [SEED]), "%.2f", ",", header="x,y")
        return measured(GR_JED, "relays", folder / "a.csv")

    row("track 100 steps, 1, 5 and 16 km", (tracked(side, 100) for side in (1e3, 5e3, 16e3)))
    row("relays for 5, 125 and 1250", (placed(side) for side in (320, 1600, 5060)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        row("--help", iter([measured(GR_JED, "--help")]))
        radio_jobs(Path(name))
        spatial_jobs(Path(name))
        if "--huge" in sys.argv:
            row(
                "scan 10 GB, command",
                (
                    measured(GR_JED, "scan", each)
                    for each in captures(Path(name), steady(SEED), (1_250_000_000,))
                ),
            )
