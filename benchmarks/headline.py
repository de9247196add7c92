"""Draws the README's plot of accuracy against mean samples.

Usage: headline.py OUTPUT.png EVALUATION.json..., which hold any of nuisance, paper and peer.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from gnuradio.jed.evaluation.plots import against_samples, panels
from gnuradio.jed.reports.page import png_of
from gnuradio.jed.training.study import published

CURVES = [
    ("nuisance", "optimal", "gr-jed: nuisance, OptimalStop", "C0", "-"),
    ("nuisance", "delta-threshold", "nuisance, the paper's stop rule", "C0", "--"),
    ("nuisance", "fixed", "nuisance, fixed length", "C0", ":"),
    ("peer", "fixed", "residual CNN, fixed length", "C2", ":"),
    ("paper", "fixed", "our small plain LSTM, fixed length", "C1", ":"),
]


def main(output: Path, *evaluations: Path) -> None:
    models = {
        model["name"]: model
        for path in evaluations
        for model in json.loads(path.read_bytes())["models"]
    }
    figure, ((axes,),) = panels(1, 1, 9.5, 4.4)
    for model, rule, label, colour, style in (each for each in CURVES if each[0] in models):
        points = models[model]["rules"][rule]["settings"]
        against_samples(axes, points, label=label, color=colour, linestyle=style)
    theirs = published.by_length(1024)
    axes.plot(list(theirs), list(theirs.values()), "k.:", label="the paper, fixed length")
    axes.plot(*reversed(published.BEST_STOP[1024]), "k*", markersize=13, label="the paper's best")
    axes.set(xlabel="mean samples observed", xlim=(120, 4300), ylim=(0.48, 0.9))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    output.write_bytes(png_of(figure))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
