"""Scan a generated band, then classify generated signals in a flowgraph."""

from __future__ import annotations

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..errors import check_count
from .options import add_classifier_options, add_signal_options, signal_settings
from .reading import new_picture

ROW = "{:<9}{:>9}{:>16}   {:<9}{:>10}{:>9}{}"
LONGEST_TUNED = 1 << 14  # ample for a signal that is clear of the noise
TYPICAL_DECIMATION = 4  # input samples for each of a self-tuning model's


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--bursts", type=int, default=20, help="how many (default 20)")
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="PNG",
        help="where to draw the band (default: a temporary file)",
    )
    add_classifier_options(parser)
    add_signal_options(parser, scenario=None)


def run(options: Namespace) -> None:
    from gnuradio import blocks, gr

    from .. import Engine, classifier, scorer, signal_source
    from ..blocks.runner import run as run_flowgraph

    check_count("bursts", options.bursts, 1, 100_000)
    engine = Engine(options.model, options.rule)
    length = engine.rule.limit(engine.model.metadata) * engine.model.stride
    is_general = engine.model.metadata.self_tuning
    scenario = options.scenario or ("general" if is_general else "nuisance")
    if is_general:
        length = min(length, LONGEST_TUNED) * TYPICAL_DECIMATION
    source = signal_source(scenario, length, options.seed, **signal_settings(options))
    namer = classifier(
        engine.model, engine.rule, labels=options.labels, burst_tag="jed_truth", once_per_burst=True
    )
    rows: list[str] = []
    judge = scorer(on_pair=lambda truth, decision: rows.append(_row(truth, decision)))
    flowgraph = gr.top_block()
    flowgraph.connect(
        source, blocks.head(gr.sizeof_gr_complex, options.bursts * length), namer, judge
    )
    run_flowgraph(flowgraph, namer)
    _scan_a_band(options.plot, options.seed)
    print("\nSingle signals, each named from just enough of it:")
    print(ROW.format("truth", "SNR", "samples/symbol", "decision", "confidence", "samples", ""))
    print(*rows, judge.summary(), sep="\n")


def _scan_a_band(plot: Path | None, seed: int) -> None:
    from ..files import atomic_write
    from ..pipeline import scan
    from ..reports.table import Table
    from ..wideband.example import SAMPLE_RATE, example_scene

    plot = plot or Path(tempfile.mkdtemp(prefix="gr-jed-")) / "scan.png"
    iq = example_scene(seed).iq
    picture, signals, table = (
        new_picture(plot, "", 0, len(iq)),
        scan(iq, SAMPLE_RATE),
        Table(SAMPLE_RATE),
    )
    picture.push(iq)
    with atomic_write(plot) as file:
        picture.save(file, signals, SAMPLE_RATE, False, "A generated band, scanned with no hints")
    print(f"A generated band, scanned with no hints and drawn in {plot}:")
    for signal in signals:
        table.add(signal)


def _row(truth: dict[str, Any], decision: dict[str, Any]) -> str:
    return ROW.format(
        truth["label"],
        f"{truth['snr_db']:.1f} dB",
        f"{truth['samples_per_symbol']:.3g}",
        decision["label"],
        f"{decision['confidence']:.0%}",
        decision["count"],
        "" if truth["label"] == decision["label"] else "  miss",
    )
