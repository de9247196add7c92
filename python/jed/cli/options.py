"""Options that several subcommands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

SIGNAL_SETTINGS = {
    "modulations": "labels, such as BPSK,QPSK",
    "samples_per_symbol": "any real number from 1 up",
    "rolloff": "of the root-raised-cosine pulse, 0 to 1",
    "snr_db": "Es/N0; inf for no noise",
    "carrier_offset": "cycles a sample",
    "phase": "radians",
    "timing_offset": "symbols",
    "carrier_drift": "cycles a sample, each sample",
    "clock_error": "as a fraction of the symbol rate",
    "phase_noise": "radians a symbol",
    "echo": "amplitude of a copy one symbol late",
    "passband": "the receiver's width in symbol rates",
    "onset": "samples of noise before the signal",
}


def add_classifier_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default="nuisance",
        metavar="NAME|PATH",
        help="nuisance (default), paper or a file",
    )
    parser.add_argument(
        "--rule",
        help="when to stop: optimal:COST (the default; 0.01 to 0.5, lower waits longer), "
        "fixed:SAMPLES, threshold:LEVEL, subset:DURATION, "
        "subset-above-threshold:LEVEL,DURATION or delta-threshold:DELTA,DURATION. "
        "All but fixed take MAX_SAMPLES last",
    )


def add_signal_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "signals", "Each number is fixed (5), or drawn for each burst (0:10, or 2,4,8)."
    )
    group.add_argument(
        "--scenario",
        default="nuisance",
        help="symbol, sample or nuisance (default), as in the paper",
    )
    group.add_argument("--seed", type=int, default=0)
    for name, meaning in SIGNAL_SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=meaning)


def signal_settings(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in SIGNAL_SETTINGS}
