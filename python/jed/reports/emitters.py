"""Emitters as a table, and as a page with a timeline and the band's occupancy."""

from __future__ import annotations

from datetime import datetime, timezone

import numpy as np

from ..emitters.grouping import Emitter
from ..signal import iso_time
from .table import quantity, with_prefix

HEADER = (
    "frequency",
    "label",
    "symbol rate",
    "bursts",
    "length",
    "period",
    "duty",
    "SNR",
    "first",
    "last",
)
MOST_DRAWN, MOST_LISTED, COLUMNS = 40, 2000, 900


def cells(emitter: Emitter, has_rate: bool) -> list[str]:
    def shown(value: float | datetime | None, unit: str) -> str:
        if isinstance(value, datetime):
            return iso_time(value, "seconds")
        return "" if value is None else quantity(value, unit, has_rate)

    return [
        _frequency(emitter, has_rate),
        emitter.label,
        shown(emitter.symbol_rate, "Bd"),
        str(emitter.bursts),
        shown(emitter.length, "s"),
        shown(emitter.period, "s"),
        f"{100 * emitter.duty_cycle:.3g}%",
        "" if emitter.snr_db is None else f"{emitter.snr_db:.0f} dB",
        shown(emitter.first, "s"),
        shown(emitter.last, "s"),
    ]


def table_lines(emitters: list[Emitter], has_rate: bool) -> list[str]:
    rows = [list(HEADER), *(cells(each, has_rate) for each in emitters)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def emitters_page(emitters: list[Emitter], has_rate: bool) -> bytes:
    from . import page

    parts = [page.element("p", "No signal was logged.")]
    if emitters:
        busiest = sorted(range(len(emitters)), key=lambda at: -emitters[at].bursts)
        drawn, listed = (
            [emitters[at] for at in sorted(busiest[:n])] for n in (MOST_DRAWN, MOST_LISTED)
        )
        note = (
            f"The timeline has the {len(drawn)} with the most bursts, and the table {len(listed)}."
        )
        parts = [
            page.element("p", f"{len(emitters)} in all. " + note * (len(drawn) < len(emitters))),
            page.image(_plots(drawn, emitters, has_rate), "timeline and occupancy"),
            page.table((cells(each, has_rate) for each in listed), HEADER),
        ]
    return page.page("Emitters", parts)


def _frequency(emitter: Emitter, has_rate: bool) -> str:
    is_in_hertz = has_rate or abs(emitter.frequency) > 1
    return with_prefix(emitter.frequency, "Hz", 7) if is_in_hertz else f"{emitter.frequency:.4g}"


def _plots(drawn: list[Emitter], emitters: list[Emitter], has_rate: bool) -> bytes:
    from matplotlib import dates
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    from .page import png_of

    height = 0.9 + 0.26 * len(drawn)
    figure = Figure(figsize=(12, height + 2.8), layout="constrained")
    timeline, occupancy = figure.subplots(2, 1, height_ratios=[height, 2])
    start = min(each.rows["time"].min() for each in drawn)
    span = max((each.rows["time"] + each.rows["length"]).max() for each in drawn) - start or 1
    is_utc = all(isinstance(each.first, datetime) for each in drawn)
    places = start + np.linspace(0, span, COLUMNS + 1)
    if is_utc:
        places = dates.date2num([datetime.fromtimestamp(each, timezone.utc) for each in places])
        timeline.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz=timezone.utc))
        timeline.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, timezone.utc))
    for at, each in enumerate(drawn):
        edges = each.rows["time"], each.rows["time"] + each.rows["length"]
        firsts, lasts = (
            ((e - start) / span * COLUMNS).astype(int).clip(0, COLUMNS - 1) for e in edges
        )
        steps = np.bincount(firsts, minlength=COLUMNS + 1) - np.bincount(
            lasts + 1, minlength=COLUMNS + 1
        )
        bars = [(place, places[1] - places[0]) for place in places[steps.cumsum() > 0]]
        timeline.broken_barh(bars, (at - 0.35, 0.7), color=f"C{at % 10}", linewidth=0.4)
    names = [f"{_frequency(each, has_rate)} {each.label}" for each in drawn]
    timeline.set_yticks(range(len(drawn)), names, parse_math=False)
    unit = "UTC" if is_utc else "seconds" if has_rate else "samples"
    timeline.set(title="Timeline", xlabel=unit, ylim=(-0.6, len(drawn) - 0.4))

    lows, highs = (
        np.array([e.frequency + side * (e.bandwidth or 0) / 2 for e in emitters])
        for side in (-1, 1)
    )
    margin = 0.05 * (highs.max() - lows.min()) or 1
    frequencies = np.linspace(lows.min() - margin, highs.max() + margin, COLUMNS)
    shares = np.zeros(COLUMNS)
    for first, last, each in zip(
        *np.searchsorted(frequencies, [lows, highs]), emitters, strict=True
    ):
        shares[first : last + 1] += 100 * each.duty_cycle
    occupancy.fill_between(frequencies, shares.clip(1e-4, 100), 1e-4, step="mid")
    least = max(min(shares[shares > 0].min(initial=1) / 3, 1), 1e-3)
    occupancy.set(title="Occupancy", ylabel="% of the time", yscale="log", ylim=(least, 130))
    occupancy.yaxis.set_major_formatter("{x:g}")
    occupancy.xaxis.set_major_formatter(EngFormatter("Hz") if has_rate else "{x:g}")
    return png_of(figure)
