"""Run both papers' experiments, and set the results beside theirs. Run it again to resume."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import check_count


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--preset", choices=["small", "full"], default="small", help="small suits two cores")
    add("--only", choices=["jed", "transfer"], help="one paper's experiments (default: both)")
    add("--output", type=Path, metavar="FOLDER", help="default: study-PRESET")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="networks to train at once")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add("--seed", type=int, default=0)


def run(options: Namespace) -> None:
    from dataclasses import replace

    from ..training.study import PRESETS, run_study
    from ..training.study.page import write_page
    from ..training.study.transfer import write_transfer_page

    check_count("seed", options.seed, 0, 10**9)
    preset = replace(PRESETS[options.preset], seed=options.seed)
    folder = options.output or Path(f"study-{options.preset}")
    if options.only != "transfer":
        results = run_study(preset, folder, options.jobs, options.device)
        print(f"Wrote {write_page(results, folder)}")
    if options.only != "jed":
        print(f"Wrote {write_transfer_page(preset, folder)}")
