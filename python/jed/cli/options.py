"""Options that several subcommands share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._synthesiser import settings
from ..errors import SettingError
from ..units import si_count, si_number

if TYPE_CHECKING:
    from ..engine import Engine
    from ..pipeline import Scanner

SIGNAL_SETTINGS = {
    "modulations": "labels, such as BPSK,QPSK",
    **{
        each.name: ": ".join(filter(None, [each.meaning, ", ".join(each.names)]))
        for each in settings()
    },
}


def _as_type(read: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return read(text)
        except SettingError as error:
            raise ArgumentTypeError(str(error)) from None

    return convert


number, whole_number = _as_type(si_number), _as_type(si_count)


def add_data_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        metavar="PATH",
        help="recordings in a subfolder for each label, annotated SigMF, .npz or HDF5",
    )
    parser.add_argument(
        "--map",
        type=_label_pairs,
        action="extend",
        default=[],
        metavar="OLD=NEW,...",
        help="rename labels in the data",
    )


def _label_pairs(text: str) -> list[tuple[str, str]]:
    pairs = [[name.strip() for name in each.split("=")] for each in text.split(",") if each.strip()]
    if not pairs or not all(len(each) == 2 and all(each) for each in pairs):
        raise ArgumentTypeError(f"write it as PAM4=ASK,WBFM=FM, not {text}")
    return [(old, new) for old, new in pairs]


def png_path(text: str) -> Path:
    if not text.lower().endswith(".png"):
        raise ArgumentTypeError(f"the name must end in .png, not {text}")
    return Path(text)


def add_hints(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--center", type=number, metavar="HZ", help="from the stream's middle, or audio frequency")
    add("--bandwidth", type=number, metavar="HZ", help="the width with 99%% of the signal's power")
    add("--symbol-rate", type=number, metavar="HZ", help="nominal; may be up to 2%% off")


def add_tuning_options(parser: ArgumentParser) -> None:
    add_hints(parser)
    add = parser.add_argument
    add(
        "--no-hold",
        action="store_true",
        help="classify a steady signal again and again, and not only when it changes",
    )
    add(
        "--holdoff",
        type=whole_number,
        default=0,
        metavar="N",
        help="samples to skip after each decision",
    )


def make_engine(
    options: Namespace, sample_rate: float, center: float | None, first_sample: int = 0
) -> Engine:
    from ..engine import Engine

    return Engine(
        options.model,
        options.rule,
        sample_rate,
        center,
        options.bandwidth,
        options.symbol_rate,
        labels=options.labels,
        hold=not options.no_hold,
        holdoff=options.holdoff,
        first_sample=first_sample,
    )


def add_scanning_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sensitivity",
        type=float,
        default=0.0,
        metavar="X",
        help="-5 to 5 (default 0); higher finds weaker signals, and more that are false",
    )
    parser.add_argument("--detector", metavar="PATH", help="in place of the shipped detector")


def make_scanner(
    options: Namespace, sample_rate: float, may_lag: bool = True, **more: Any
) -> Scanner:
    from ..pipeline import Scanner

    names = "sensitivity", "detector", "model", "rule", "labels"
    settings: dict[str, Any] = {name: getattr(options, name) for name in names}
    return Scanner(sample_rate, may_lag=may_lag, **settings | more)


def add_classifier_options(
    parser: ArgumentParser, labels: str = "the candidates, such as BPSK,QPSK; all else is unknown"
) -> None:
    parser.add_argument(
        "--model",
        default="general",
        metavar="NAME|PATH",
        help="general (default), nuisance, paper or a file",
    )
    parser.add_argument("--labels", metavar="A,B", help=labels)
    parser.add_argument(
        "--rule",
        help="when to stop: optimal:COST (the default; 0.0001 to 0.5, lower waits longer), "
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
    group.add_argument("--seed", type=int, default=0, help="the same seed gives the same signals")
    for name, meaning in SIGNAL_SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=meaning)


def signal_settings(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in SIGNAL_SETTINGS}
