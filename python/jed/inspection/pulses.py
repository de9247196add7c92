"""Demodulating OOK, and what it shares with two-tone FSK: from a level against time to packets."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import ndimage

from ..dsp.periodogram import moving_mean, ranked, runs_of
from ..excerpts import Excerpt
from ..model import Floats
from ..receivers.lines import Doubles
from .line_codes import LineCode, common_widths, identify
from .result import DIFFERENTIAL, Inspection, Packet, packets_of
from .tuned import Tuned

REACH, PULSE_REACH = 1.5, 3  # the filter's cutoff, in bandwidths and in symbol rates
SAMPLES_A_CUTOFF = 8
GLITCH = 0.35  # of the shortest usual width
LEAST_OPENING = 4.2  # from each level to the threshold, in its standard deviations
LEAST_EXPLAINED = 0.7
SHOWN_PULSES = 40


class Sliced:
    """A two-level trace, smoothed over half of its shortest pulse or gap and then thresholded."""

    def __init__(self, trace: np.ndarray, shortest: float, fades: bool) -> None:
        for _ in range(3):
            self.smooth = moving_mean(trace, round(shortest / 2))
            self._slice(shortest, fades)
            widths = np.diff(self.edges)
            # Noise makes many short runs, so a width counts for as long as it lasts.
            usual = [_shortest_usual(widths[at::2]) for at in (0, 1) if len(widths) > at]
            before, shortest = shortest, min(usual, default=shortest)
            if 0.8 < shortest / before < 1.25:
                break
        self.shortest = shortest

    def _slice(self, shortest: float, fades: bool) -> None:
        some = self.smooth[:: 1 + len(self.smooth) // 20_000]
        low, high = ranked(some, 0.02), float(self.smooth.max() if fades else ranked(some, 0.98))
        middle = low + (high - low) * (0.35 if fades else 0.5)
        for _ in range(3):
            sides = some[some <= middle], some[some > middle]
            low, high = (ranked(each) if len(each) else middle for each in sides)
            middle = (low + high) / 2
        self.low, self.high, self.threshold = low, high, middle
        peaks = ndimage.maximum_filter1d(self.smooth, int(64 * shortest) + 1) if fades else high
        limits = (low + np.clip(peaks, low + (high - low) / 2, high)) / 2
        runs = runs_of(self.smooth > limits, int(GLITCH * shortest))
        self.edges: Doubles = (
            runs[runs[:, 1] - runs[:, 0] > GLITCH * shortest].ravel().astype(float)
        )

    @property
    def opening(self) -> float:
        """How far the middles of its pulses and gaps keep from the threshold, in their scatter."""
        middles = self.smooth[((self.edges[1:] + self.edges[:-1]) / 2).astype(int)]
        if len(middles) < 5:
            return 0.0
        # Steps from one to the next leave a slow fade out.
        scatters = [1.05 * ranked(np.abs(np.diff(middles[at::2]))) + 1e-30 for at in (0, 1)]
        return (ranked(middles[::2]) - ranked(middles[1::2])) / sum(scatters)


def _shortest_usual(widths: Doubles) -> float:
    usual = common_widths(widths, 0.04)
    times = [widths[np.abs(widths / each - 1) < 0.2].sum() for each in usual]
    lasting = [each for each, time in zip(usual, times, strict=True) if time > 0.1 * max(times)]
    return min(lasting, default=ranked(widths))


def inspect_ook(excerpt: Excerpt, label: str) -> Inspection:
    signal, symbol_rate = excerpt.signal, (excerpt.signal.symbol_rate or 0) / excerpt.rate
    cutoff = max(REACH * excerpt.width, PULSE_REACH * symbol_rate)
    own_rate = min(SAMPLES_A_CUTOFF * cutoff, max(1, 8 * symbol_rate))
    tuned = Tuned.of(excerpt, own_rate, cutoff, len(excerpt.samples))
    start, end = (
        (each - tuned.first) / tuned.step for each in (signal.start, signal.start + signal.count)
    )
    during, rate = slice(start, end), tuned.rate
    sliced, code = _best_slicing(np.abs(tuned.samples), max(0.5 * own_rate / excerpt.width, 2))
    inside = sliced.edges.reshape(-1, 2)
    inside = inside[(inside[:, 1] > during.start) & (inside[:, 0] < during.stop)].ravel()
    parameters, evidence = pulse_parameters([inside], rate)
    if len(inside):
        first = max(int(inside[0] - 4 * sliced.shortest), 0)
        shown = sliced.smooth[first : int(inside[: 2 * SHOWN_PULSES][-1] + 4 * sliced.shortest)]
        evidence["trace"] = thinned(shown / sliced.high, rate, "level")
    if not is_sure(code) or sliced.opening < LEAST_OPENING or code is None:
        return Inspection(signal, parameters, evidence=evidence)
    rows = list(code.packets(sliced.edges))
    # The lead and the tail may hold another signal's packets.
    ends = [*(start for start, _ in rows[1:]), np.inf]
    lasts = sliced.edges[np.searchsorted(sliced.edges, ends) - 1]
    packets = packets_of(
        [
            (tuned.in_stream(start), bits)
            for (start, bits), last in zip(rows, lasts, strict=False)
            if start < during.stop and last > during.start
        ]
    )
    if not packets:
        return Inspection(signal, parameters, evidence=evidence)
    unit, symbols = chips_of(inside, sliced.shortest, code)
    parameters, evidence["threshold"] = (
        {"symbol_rate": rate / unit} | parameters,
        sliced.threshold * tuned.level,
    )
    parameters |= code_parameters("OOK", code, packets, [inside], rate, excerpt.stream_rate)
    return Inspection(signal, parameters, True, symbols, packets, evidence=evidence)


def _best_slicing(levels: np.ndarray, shortest: float) -> tuple[Sliced, LineCode | None]:
    """A wandering carrier is far wider than its pulses, whose noise may hide them unsmoothed."""
    tried: list[tuple[Sliced, LineCode | None]] = []
    while not tried or shortest < len(levels) / 64:
        sliced = Sliced(levels, shortest, fades=True)
        tried.append((sliced, code := identify([sliced.edges])))
        if is_sure(code) and sliced.opening >= LEAST_OPENING:
            return sliced, code
        shortest *= 5
    return max(tried, key=lambda each: each[0].opening)


def chips_of(edges: Doubles, shortest: float, code: LineCode) -> tuple[float, Floats]:
    """The unit that the widths are most nearly multiples of, and a 1 or a 0 for each unit."""
    widths, unit = np.diff(edges), code.long
    if code.name not in ("NRZ", "Manchester"):
        # A period is the same whatever the threshold, and a width is not.
        periods = np.diff(edges[::2])
        periods = periods[periods < 2 * code.longest_gap]
        counts = np.round(periods / shortest).clip(1)
        unit = float(periods.sum() / counts.sum()) if len(periods) else shortest
    counts = np.round(widths / unit).clip(1, 1000).astype(int)
    return unit, np.repeat(1 - np.arange(len(counts)) % 2, counts).astype(np.float32)


def is_sure(code: LineCode | None) -> bool:
    return code is not None and code.explained >= LEAST_EXPLAINED


def thinned(trace: np.ndarray, rate: float, name: str) -> tuple[np.ndarray, float, str]:
    step = 1 + len(trace) // 4000
    return trace[::step].astype(np.float32), rate / step, name


def pulse_parameters(trains: list[Doubles], rate: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """The usual widths, and all of them for a histogram."""
    pulses, gaps = (np.concatenate([np.diff(t)[at::2] for t in trains]) / rate for at in (0, 1))
    usual = {"pulse_widths": pulses, "gap_widths": gaps}
    parameters = {
        name: sorted(common_widths(each, max(0.02, 1.5 / (len(each) + 1))))
        for name, each in usual.items()
    }
    return parameters, {"widths": (pulses[:10_000], gaps[:10_000])} if len(gaps) else {}


def code_parameters(
    keying: str,
    code: LineCode,
    packets: list[Packet],
    trains: list[Doubles],
    rate: float,
    stream_rate: float,
) -> dict[str, Any]:
    senses = {
        "PWM": "a short pulse is 1",
        "PPM": "a long gap is 1",
        "Manchester": "a falling edge is 1",
    }
    plain = (
        "the higher tone is 1" if keying == "FSK" else "zeros before and after a packet are unseen"
    )
    parameters = {
        "coding": code.name,
        "packets": len(packets),
        "repeats": sum(each.repeats is not None for each in packets),
        "ambiguity": f"polarity: {senses.get(code.name, plain)}; {DIFFERENTIAL}",
    }
    longest = max(float(np.diff(each)[1::2].max(initial=0)) for each in trains)
    flex = stream_rate != 1 and _flex_decoder(keying, code, longest, 1e6 / rate)
    return parameters | ({"rtl_433": flex} if flex else {})


def _flex_decoder(keying: str, code: LineCode, longest: float, microseconds: float) -> str | None:
    """What rtl_433's -X option takes, if it has a slicer for the code."""
    gap = code.longest_gap
    reset = max(1.2 * longest, 1.5 * gap)
    slicer, times = {
        "NRZ": ("PCM", {"s": code.long, "l": code.long, "r": reset if keying == "FSK" else gap}),
        "RZ": ("PCM", {"s": code.short, "l": code.long, "r": gap}),
        "Manchester": ("MC_ZEROBIT", {"s": code.long, "l": code.long, "r": gap}),
        "PWM": ("PWM", {"s": code.short, "l": code.long, "y": code.sync, "g": gap, "r": reset}),
        "PPM": ("PPM", {"s": code.short, "l": code.long, "g": gap, "r": reset}),
    }[code.name]
    if (keying, slicer) == ("FSK", "PPM"):
        return None
    settings = [
        f"{name}={round(time * microseconds, 1):.10g}" for name, time in times.items() if time
    ]
    return ",".join(["n=jed", f"m={keying}_{slicer}", *settings])
