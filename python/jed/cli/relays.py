"""Place relays so that a team of agents can all reach one another on little power."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import number, png_path, whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="AGENTS.csv", help="with the columns x,y, in metres")
    limit = parser.add_mutually_exclusive_group().add_argument
    limit(
        "--count", type=whole_number, metavar="N", help="default: one for each 29 m between agents"
    )
    limit("--power", type=number, metavar="MW", help="use few relays, with no link over so many mW")
    add("--model", metavar="PATH", help="in place of the shipped network")
    add("--plot", type=png_path, metavar="PNG", help="draw each method's placement")
    add("--json", action="store_true", help="write each relay of the best as a line of JSON")
    constant = parser.add_argument_group(
        "the channel", "A link of d metres needs erfinv(R)^2 N0 d^n / K milliwatts."
    ).add_argument
    constant("--exponent", type=number, default=2.52, metavar="n", help="default 2.52")
    constant("--noise", type=number, default=1e-7, metavar="N0", help="in mW (default 1e-7)")
    constant("--efficiency", type=number, default=5e-6, metavar="K", help="default 5e-6")
    constant("--link-rate", type=number, default=0.5, metavar="R", help="0 to 1 (default 0.5)")


def run(options: Namespace) -> None:
    from ..files import optional_output
    from ..signal import to_json
    from ..spatial import Channel, place_relays
    from ..spatial.tables import read_columns

    channel = Channel(options.exponent, options.noise, options.efficiency, options.link_rate)
    with (
        read_columns(options.file, {"x": "m", "y": "m"}) as agents,
        optional_output(options.plot) as file,
    ):
        placements = place_relays(
            agents, options.count, power_mw=options.power, channel=channel, model=options.model
        )
        if file:
            from ..spatial.plots import plot_relays

            plot_relays(agents, placements).savefig(file, format="png", dpi=100)
    if not options.json:
        print(f"{'method':17}{'relays':>7}{'mean link, mW':>16}{'worst link, mW':>16}")
        for each in placements:
            print(f"{each.method:17}{len(each.relays):7}{each.amtp_mw:16.4g}{each.worst_mw:16.4g}")
        print(f"\nThe relays of the {placements[0].method}:\n{'x, m':>12}{'y, m':>12}")
    for x, y in placements[0].relays.tolist():
        print(to_json({"x": x, "y": y}) if options.json else f"{x:12.2f}{y:12.2f}")
