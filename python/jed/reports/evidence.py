"""The page of `inspect --html`: the spectrogram, and for each signal the plots that suit it."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from . import page
from .findings import heading, packet_lines, parameter_rows
from .plot import Spectrogram

if TYPE_CHECKING:
    from ..inspection.inspector import Trace
    from ..inspection.result import Inspection
    from ..recordings.recording import Recording
    from ..signal import Signal

MOST_DRAWN, MOST_LISTED, MOST_OUTLINED = 24, 500, 2000  # signals
WIDTHS = {"trace": 1.7}  # of a panel, over the usual
LEADERS = 4


class EvidencePage:
    def __init__(self, recording: Recording, samples: range) -> None:
        self._recording, self._parts, self._count = recording, list[str](), 0
        self.picture = Spectrogram(samples.start, len(samples))

    def add(
        self,
        number: int,
        found: Inspection,
        trace_of: Callable[[], Trace | None],
        labels: Sequence[str],
    ) -> None:
        self._count += 1
        if self._count > MOST_LISTED:
            return
        rate = self._recording.sample_rate
        self._parts.append(page.element("h2", f"Signal {number}: {heading(found, rate)}"))
        if self._count <= MOST_DRAWN:
            panels = {name: each for name, each in found.evidence.items() if name in PANELS}
            panels |= {"probabilities": (trace, labels)} if (trace := trace_of()) else {}
            self._parts += [_figure(panels, rate)] if panels else []
        self._parts.append(page.table(parameter_rows(found, self._recording)))
        self._parts += [page.element("pre", "\n".join(packet_lines(found)))] * found.locked

    def write(self, file: BinaryIO, signals: list[Signal]) -> None:
        recording, png = self._recording, io.BytesIO()
        self.picture.save(
            png, signals[:MOST_OUTLINED], recording.sample_rate, recording.is_real, "", True
        )
        notes = ["No signal was found."] * (not signals)
        if self._count > MOST_DRAWN:
            notes.append(
                f"The first {MOST_DRAWN} signals have plots, and up to {MOST_LISTED} are listed. "
                "For any other, give --signal."
            )
        top = [page.image(png.getvalue(), "spectrogram"), *(page.element("p", n) for n in notes)]
        file.write(page.page(recording.path.name, [*top, *self._parts]))


def _figure(panels: dict[str, Any], rate: float | None) -> str:
    widths = [WIDTHS.get(name, 1) for name in panels]
    figure = Figure(figsize=(min(3.3 * sum(widths), 13), 3), layout="constrained")
    every = figure.subplots(1, len(panels), width_ratios=widths, squeeze=False)[0]
    for axes, (name, values) in zip(every, panels.items(), strict=True):
        PANELS[name](axes, bool(rate), *values)
        axes.tick_params(labelsize=8)
        for text, size in ((axes.title, 10), (axes.xaxis.label, 9), (axes.yaxis.label, 9)):
            text.set_fontsize(size)
    return page.image(page.png_of(figure), ", ".join(each.get_title() for each in every))


def _in_units(axis: Any, unit: str, has_rate: bool) -> None:
    if has_rate:
        axis.set_major_formatter(EngFormatter(unit))
        axis.get_major_locator().set_params(nbins=4)
    else:
        axis.set_label_text("samples" if unit == "s" else "cycles a sample")


def _constellation(axes: Axes, _: bool, symbols: np.ndarray, points: np.ndarray) -> None:
    reach = 1.45 * np.abs(points).max()
    axes.plot(symbols.real, symbols.imag, ".", markersize=2, alpha=0.5)
    axes.plot(points.real, points.imag, "+", color="C3", markersize=5)
    axes.set(title="Constellation", aspect="equal", xlim=(-reach, reach), ylim=(-reach, reach))


def _eye(axes: Axes, _: bool, traces: np.ndarray, name: str) -> None:
    axes.plot(np.linspace(-1, 1, traces.shape[1]), traces.T, color="C0", alpha=0.2, linewidth=0.6)
    axes.set(title="Eye", xlabel="symbols", ylabel=name)


def _trace(axes: Axes, has_rate: bool, values: np.ndarray, rate: float, name: str) -> None:
    axes.plot(np.arange(len(values)) / rate, values, linewidth=0.7)
    axes.set_title("Instantaneous frequency" if name == "frequency" else "Level")
    _in_units(axes.xaxis, "s", has_rate)
    if name == "frequency":
        _in_units(axes.yaxis, "Hz", has_rate)


def _widths(axes: Axes, has_rate: bool, pulses: np.ndarray, gaps: np.ndarray) -> None:
    longest = 1.4 * max(np.quantile(pulses, 0.9), np.quantile(gaps, 0.9))
    for widths, name in ((pulses, "pulses"), (gaps, "gaps")):
        axes.hist(widths, np.linspace(0, longest, 60), alpha=0.6, label=name)
    axes.set(title="Pulse and gap widths", ylabel="count")
    axes.legend(fontsize=8, frameon=False)
    _in_units(axes.xaxis, "s", has_rate)


def _beat(axes: Axes, has_rate: bool, power: np.ndarray, rate: float) -> None:
    lines = np.abs(np.fft.rfft(power - power.mean()))[: len(power) * 3 // 8]
    axes.plot(
        np.arange(len(lines)) * rate / len(power), lines / (lines.max() + 1e-30), linewidth=0.7
    )
    axes.set_title("Symbol-rate spectrum")
    _in_units(axes.xaxis, "Bd", has_rate)


def _autocorrelation(axes: Axes, has_rate: bool, values: np.ndarray, rate: float) -> None:
    axes.plot(np.arange(len(values)) / rate, values, linewidth=0.7)
    axes.set(title="Autocorrelation", ylim=(0, 1.5 * values[len(values) // 4 :].max()))
    _in_units(axes.xaxis, "s", has_rate)


def _probabilities(axes: Axes, _: bool, trace: Trace, labels: Sequence[str]) -> None:
    highest = trace.probabilities.max(0)
    for at in np.argsort(-highest)[:LEADERS]:
        if highest[at] > 0.02:
            own, name = trace.probabilities[:, at], labels[at].replace("$", r"\$")
            axes.plot(
                trace.samples,
                own,
                ".-" if len(own) < 9 else "-",
                drawstyle="steps-post",
                label=name,
            )
    if trace.stop is not None:
        axes.axvline(trace.samples[trace.stop], color="0.3", linestyle="--", label="stop")
    axes.set(title="Probabilities", xlabel="samples", xscale="log", ylim=(-0.03, 1.03))
    axes.set_xticks(np.unique(np.geomspace(trace.samples[0], trace.samples[-1], 3).round()))
    axes.xaxis.set(major_formatter=EngFormatter(places=1, sep=""), minor_formatter=NullFormatter())
    axes.legend(fontsize=8, frameon=False)


PANELS: dict[str, Callable[..., None]] = {
    "constellation": _constellation,
    "eye": _eye,
    "trace": _trace,
    "widths": _widths,
    "beat": _beat,
    "autocorrelation": _autocorrelation,
    "probabilities": _probabilities,
}
