"""Options that several subcommands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from .._synthesiser import settings

SIGNAL_SETTINGS = {
    "modulations": "labels, such as BPSK,QPSK",
    **{
        each.name: ": ".join(filter(None, [each.meaning, ", ".join(each.names)]))
        for each in settings()
    },
}


def add_classifier_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default="general",
        metavar="NAME|PATH",
        help="general (default), nuisance, paper or a file",
    )
    parser.add_argument(
        "--labels", metavar="A,B", help="the candidates, such as BPSK,QPSK; all else is unknown"
    )
    parser.add_argument(
        "--rule",
        help="when to stop: optimal:COST (the default; 0.01 to 0.5, lower waits longer), "
        "fixed:SAMPLES, threshold:LEVEL, subset:DURATION, "
        "subset-above-threshold:LEVEL,DURATION or delta-threshold:DELTA,DURATION. "
        "All but fixed take MAX_SAMPLES last",
    )


def add_signal_options(parser: ArgumentParser, scenario: str | None = "nuisance") -> None:
    group = parser.add_argument_group(
        "signals", "Each number is fixed (5), or drawn for each burst (0:10, or 2,4,8)."
    )
    group.add_argument(
        "--scenario",
        default=scenario,
        help="general (every class, as on the air), or the paper's symbol, sample or nuisance "
        f"(default: {scenario or 'as suits the model'})",
    )
    group.add_argument("--seed", type=int, default=0)
    for name, meaning in SIGNAL_SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=meaning)


def signal_settings(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in SIGNAL_SETTINGS}
