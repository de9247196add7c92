"""A picture of a recording with its bursts marked, gathered as the samples go by."""

from __future__ import annotations

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter
from scipy import fft

from ..metadata import NOISE, UNKNOWN
from ..model import Samples
from ..signal import Burst, Decision, Signal

COLUMNS, MOST_BINS = 1200, 512
DEEPEST_DB = 70
LETTERS_ACROSS, LINES_UP = 115, 34  # what fits, so that labels do not cover one another
QUIET_COLOURS = {NOISE: "0.85", UNKNOWN: "0.45"}


class Spectrogram:
    """Of `count` samples from index `first` on. Its memory does not grow with `count`."""

    def __init__(self, first: int, count: int) -> None:
        self._first, self._count = first, count
        self._bins = int(np.clip(2 ** round(np.log2(count) / 2 + 0.5), 16, MOST_BINS))
        self._frames = max(1, count // self._bins)
        self._power = np.zeros((min(COLUMNS, self._frames), self._bins))
        self._held, self._done = np.empty(0, np.complex64), 0
        self._labels: list[str | None] = [None] * COLUMNS

    def push(self, samples: Samples) -> None:
        held = np.concatenate([self._held, np.nan_to_num(samples, posinf=0, neginf=0)])
        count = len(held) // self._bins
        frames, self._held = held[: count * self._bins], held[count * self._bins :]
        if count:
            window = np.hanning(self._bins).astype(np.float32)
            power = np.abs(fft.fft(frames.reshape(count, -1) * window)).astype(float) ** 2
            columns, firsts = np.unique(
                self._column_of(self._done + np.arange(count)), return_index=True
            )
            self._power[columns] += np.add.reduceat(power, firsts)
            self._done += count

    def note(self, decision: Decision) -> Decision:
        ends = np.array([0, decision.count]) + decision.start - self._first
        first, last = np.minimum(ends * COLUMNS // self._count, COLUMNS - 1)
        for column in range(first, last + 1):
            # A short burst must not be painted over by the noise that shares its column.
            if self._labels[column] in (None, *QUIET_COLOURS):
                self._labels[column] = decision.label
        return decision

    def save(
        self,
        file: BinaryIO,
        bursts: Sequence[Burst | Signal],
        sample_rate: float | None,
        is_real: bool,
        title: str,
        numbered: bool = False,
    ) -> None:
        rate = sample_rate or 1.0
        figure = Figure(figsize=(12, 6), layout="constrained")
        span = self._first / rate, (self._first + self._count) / rate
        if any(self._labels):
            strip, axes = figure.subplots(2, 1, sharex=True, height_ratios=[1, 22])
            self._draw_decisions(strip, span)
        else:
            axes = figure.subplots()
        counts = np.bincount(self._column_of(np.arange(0, self._frames, 1 + self._frames // 10**6)))
        levels = 10 * np.log10(
            np.fft.fftshift(self._power / np.maximum(counts, 1)[:, None], 1).T + 1e-30
        )
        levels -= levels.max()
        shown = levels[self._bins // 2 :] if is_real else levels
        half_bin = 0.5 / self._bins
        image = axes.imshow(
            levels, "magma", origin="lower", aspect="auto", vmax=0,
            vmin=np.clip(np.percentile(shown, 5), -DEEPEST_DB, -10),
            extent=(*span, (-0.5 - half_bin) * rate, (0.5 - half_bin) * rate),
        )  # fmt: skip
        axes.set_ylim(0 if is_real else -rate / 2, rate / 2)
        figure.colorbar(image, ax=axes, label="dB from the peak", pad=0.01)
        axes.set_xlabel("seconds" if sample_rate else "samples")
        axes.set_ylabel("frequency" if sample_rate else "cycles a sample")
        if sample_rate:
            axes.yaxis.set_major_formatter(EngFormatter("Hz"))
        self._draw_bursts(axes, bursts, rate, numbered)
        figure.suptitle(title, parse_math=False)
        figure.savefig(file, format="png", dpi=110)

    def _column_of(self, frames: np.ndarray) -> np.ndarray:
        return np.minimum(frames * len(self._power) // self._frames, len(self._power) - 1)

    def _draw_decisions(self, strip: Axes, span: tuple[float, float]) -> None:
        width = (span[1] - span[0]) / COLUMNS
        named = sorted({label for label in self._labels if label and label not in QUIET_COLOURS})
        palette = colormaps["tab20"](
            [*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19] * len(named)
        )
        for label, colour in (QUIET_COLOURS | dict(zip(named, palette, strict=False))).items():
            columns = [at for at, each in enumerate(self._labels) if each == label]
            if columns:
                bars = [(span[0] + at * width, width) for at in columns]
                strip.broken_barh(bars, (0, 1), color=colour, label=label.replace("$", r"\$"))
        strip.set(yticks=[], ylim=(0, 1))
        strip.set_ylabel("decisions", rotation=0, ha="right", va="center")
        strip.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=10, frameon=False, fontsize=9)

    def _draw_bursts(
        self, axes: Axes, bursts: Sequence[Burst | Signal], rate: float, numbered: bool
    ) -> None:
        bottom, top = axes.get_ylim()
        outline = [patheffects.withStroke(linewidth=2.5, foreground="black")]
        taken: list[tuple[float, float, float]] = []
        # The largest are labelled first, and the unknown last.
        ranks = [(each.label == UNKNOWN, -each.count * (each.bandwidth or 1)) for each in bursts]
        for at, burst in sorted(enumerate(bursts), key=lambda each: ranks[each[0]]):
            height = max(burst.bandwidth or top - bottom, (top - bottom) / 60)
            low = bottom if burst.center is None else burst.center - height / 2
            corner = burst.start / rate, low
            axes.add_patch(Rectangle(corner, burst.count / rate, height, fill=False, color="cyan"))
            level = min(low + height, bottom + 0.94 * (top - bottom))
            left = (burst.start - self._first) / self._count * LETTERS_ACROSS
            name = f"{burst.family}?" if burst.label == UNKNOWN and burst.family else burst.label
            name = f"{at + 1} " * numbered + name
            right, line = left + len(name) + 1, level / (top - bottom) * LINES_UP
            if not any(a < right and left < b and abs(line - c) < 1 for a, b, c in taken):
                taken.append((left, right, line))
                axes.annotate(
                    name, (corner[0], level), (2, 3), textcoords="offset points",
                    color="white", path_effects=outline, parse_math=False,
                )  # fmt: skip
