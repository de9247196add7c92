"""The `rows` network against the residual CNN, on data sets from radioml_style.py.

Usage: rows.py [LENGTH]... It works in the current folder, and keeps what it has made. Both are
trained by `train_on`, and the CNN is given steps until all of its run takes as much processor time
as all of ours. They are tested on a set from another seed.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from gnuradio import jed
from gnuradio.jed.evaluation import recorded, recorded_report
from gnuradio.jed.training import Recipe, load_recipe, train_on
from radioml_style import make

# For each length: the rows of each kind to train and to test on, our steps, and the CNN's stacks.
# The CNN did no better with other stacks, a lower or higher learning rate, or smaller batches.
SIZES = {128: (1000, 256, 16_000, 4), 1024: (300, 48, 4000, 6)}
TESTED = 10_000


def seconds(data: Path, output: Path, recipe: Recipe | None, steps: int) -> float:
    began = time.process_time()
    train_on(data, output, recipe=recipe, steps=steps, progress=False)
    return time.process_time() - began


def train_both(data: Path, ours: Path, peer: Path, length: int) -> None:
    *_, steps, stacks = SIZES[length]
    network = {"name": "residual_cnn:ResidualCNN", "window": length, "stacks": stacks}
    recipe = replace(load_recipe("rows"), network=network)
    with tempfile.TemporaryDirectory() as folder:
        _, short, long = (
            seconds(data, Path(folder) / f"{count}.onnx", recipe, count) for count in (1, 10, 110)
        )
    allowed = seconds(data, ours, None, steps)
    steps = 10 + round((allowed - short) / (long - short) * 100)
    taken = seconds(data, peer, recipe, steps)
    print(f"{length}: rows took {allowed:.0f} s, and the CNN {taken:.0f} s for {steps} steps")


def compare(length: int) -> None:
    training, test = (Path(f"{name}{length}.npz") for name in ("training", "test"))
    for path, rows, seed in zip((training, test), SIZES[length], (1, 2027), strict=False):
        if not path.exists():
            make(str(path), length, rows, seed)
    paths = [Path(f"{name}{length}.onnx") for name in ("rows", "cnn")]
    if not paths[1].exists():
        train_both(training, paths[0], paths[1], length)
    results = recorded.evaluate_on(list(map(jed.load_model, paths)), test, TESTED, 0)
    Path(f"rows{length}.json").write_text(json.dumps(results))
    Path(f"rows{length}.html").write_bytes(recorded_report.html_report(results))
    print(*recorded_report.headlines(results)[2], sep="  ")
    for model in results["models"]:
        by_snr = model["forced"]["by_snr_db"]
        print(model["name"], "by SNR:", *(f"{e['value']:g}: {e['accuracy']:.1%};" for e in by_snr))
        for rule in ("fixed", "optimal"):
            points = {
                f"{e['mean_samples']:.0f}: {e['accuracy']:.1%};": 0 for e in model["rules"][rule]
            }
            print(" ", rule, "by samples:", *points, flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or SIZES:
        compare(int(each))
