"""Group the signals in logs into emitters, with each one's count, period and duty cycle."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import SettingError, check_sample_rate
from .options import number


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("logs", nargs="+", metavar="LOG", help="from live --log or scan --json, or - for a pipe")
    add("--rate", type=number, metavar="HZ", help="the sample rate, for lines that give none")
    add("--html", type=Path, metavar="OUT", help="write a page with a timeline and the occupancy")
    add("--json", action="store_true", help="write each emitter as a line of JSON")


def run(options: Namespace) -> None:
    from ..emitters.grouping import emitters_in
    from ..emitters.sightings import Sightings
    from ..files import optional_output
    from ..reports.emitters import emitters_page, table_lines
    from ..reports.table import write_line
    from ..signal import to_json

    if options.rate is not None:
        check_sample_rate("the rate", options.rate)
    logs = [Path(each).resolve() for each in options.logs]
    if options.html and (
        options.html.suffix.lower() not in (".html", ".htm") or options.html.resolve() in logs
    ):
        raise SettingError("--html needs a name that ends in .html and is not a log's")
    with optional_output(options.html) as page:
        sightings = Sightings(options.logs, options.rate)
        emitters = emitters_in(sightings)
        if options.json:
            lines = [to_json({k: v for k, v in vars(e).items() if k != "rows"}) for e in emitters]
        else:
            lines = (
                table_lines(emitters, sightings.has_rate) if emitters else ["No signal was logged."]
            )
        for line in lines:
            write_line(line)
        if page:
            page.write(emitters_page(emitters, sightings.has_rate))
