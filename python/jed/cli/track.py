"""Find targets, step by step, in the detections of range-bearing sensors."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path

from .options import number, png_path

COLUMNS = {"time": "s", "sensor_x": "m", "sensor_y": "m", "range": "m", "bearing": "rad"}
PLOTTED_STEPS = 100


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        type=Path,
        metavar="DETECTIONS.csv",
        help=f"with the columns {','.join(COLUMNS)}: in s, m and radians anticlockwise from +x",
    )
    add(
        "--area",
        required=True,
        type=number,
        nargs=4,
        metavar=("X0", "Y0", "X1", "Y1"),
        help="where to look, in metres",
    )
    add("--model", metavar="PATH", help="in place of the shipped tracker")
    add("--plot", type=png_path, metavar="PNG", help=f"draw the last {PLOTTED_STEPS} steps")
    add("--json", action="store_true", help="write each target at each step as a line of JSON")


def run(options: Namespace) -> None:
    from ..files import optional_output
    from ..signal import to_json
    from ..spatial import Area, track
    from ..spatial.images import Points
    from ..spatial.tables import read_columns

    area, recent = Area(*options.area), deque[tuple[float, Points]](maxlen=PLOTTED_STEPS)
    with read_columns(options.file, COLUMNS) as detections, optional_output(options.plot) as file:
        steps = track(detections, area, options.model)
        if not options.json:
            print(f"{'time, s':>14}{'x, m':>12}{'y, m':>12}")
        for time, targets in steps:
            recent.append((time, targets))
            for x, y in targets.tolist():
                print(
                    to_json({"time": time, "x": x, "y": y})
                    if options.json
                    else f"{time:14.12g}{x:12.1f}{y:12.1f}"
                )
        if file:
            from ..spatial.plots import plot_targets

            plot_targets(detections, recent, area).savefig(file, format="png", dpi=110)
