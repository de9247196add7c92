"""Demodulating FSK and MSK, packet by packet."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..dsp.periodogram import moving_mean, ranked, runs_of
from ..excerpts import Excerpt
from ..receivers.baseband import Baseband
from ..receivers.keying import receive_fsk
from .line_codes import LONGEST_ZEROS, LineCode, identify
from .pulses import (
    LEAST_OPENING,
    Sliced,
    chips_of,
    code_parameters,
    is_sure,
    pulse_parameters,
    thinned,
)
from .result import Inspection, bits_of, gray, packets_of
from .tones import LONGEST_FIT, Tones, decide
from .tuned import Tuned

TONE_COUNTS = {"4FSK": (4,), "MFSK": (6, 8, 16, 32)}
SAMPLES_A_WIDTH, CUTOFF = 6, 0.7  # the second in widths
MOST_ERROR, CLEAN = 0.3, 0.22  # from the first up, clicks and slips of the clock grow common
LEAST_SPILL = 0.045  # the channel's filter gives nearly this to rectangular pulses


def inspect_fsk(excerpt: Excerpt, label: str) -> Inspection:
    """A box that was drawn too narrow would close the eye, so a wider filter is tried too."""
    width = max(excerpt.width, (excerpt.signal.symbol_rate or 0) / excerpt.rate)
    found = _inspect(excerpt, label, width)
    return (
        found
        if found.locked
        else max(found, _inspect(excerpt, label, 1.7 * width), key=lambda each: each.locked)
    )


def _inspect(excerpt: Excerpt, label: str, width: float) -> Inspection:
    signal = excerpt.signal
    tuned = Tuned.of(excerpt, SAMPLES_A_WIDTH * width, CUTOFF * width, 64 * SAMPLES_A_WIDTH)
    turns, spans = tuned.turns(), _on_air(tuned, excerpt)
    if not spans:
        return Inspection(signal)
    longest = max(spans, key=lambda each: each.stop - each.start)
    best = _best_clock(tuned, turns, longest, label, signal.symbol_rate)
    period = float(np.diff(best.edges).mean()) if best else SAMPLES_A_WIDTH
    shown = moving_mean(turns[longest][: int(120 * period)], round(period / 3))
    evidence: dict[str, Any] = {
        "trace": thinned(tuned.center + shown * tuned.rate, tuned.rate, "frequency")
    }
    if best is None:
        is_binary = label not in TONE_COUNTS
        return _unclocked(excerpt, tuned, turns, spans if is_binary else [], evidence)

    tried = ((span, decide(turns[span], 1 / period, best.count)) for span in spans)
    decided = [(span.start, each) for span, each in tried if each and each.error < MOST_ERROR]
    if not decided:
        return Inspection(signal, evidence=evidence)
    evidence["eye"] = _eye(turns[longest], best), "tone"
    parameters = _tone_parameters(best, tuned, period)
    rows = [
        (first + each.edges[0], bits_of(gray(each.numbers), best.count)) for first, each in decided
    ]
    symbols = np.concatenate([each.soft for _, each in decided]).astype(np.float32)
    if best.count > 2:
        packets = packets_of([(tuned.in_stream(start), bits) for start, bits in rows])
        mapping = "polarity; the mapping, here Gray from the lowest tone"
        parameters |= {"coding": "NRZ", "packets": len(packets), "ambiguity": mapping}
        return Inspection(signal, parameters, True, symbols, packets, evidence=evidence)

    trains = [first + t.edges[runs_of(t.levels > 0, 0).ravel()] for first, t in decided]
    code = identify(trains)
    if code and is_sure(code) and code.name != "NRZ":
        rows = [row for each in trains if len(each) for row in code.packets(each)]
    else:
        code = LineCode("NRZ", period, period, LONGEST_ZEROS * period, 1)
    packets = packets_of([(tuned.in_stream(start), bits) for start, bits in rows])
    widths, histogram = pulse_parameters(trains, tuned.rate)
    parameters |= widths | code_parameters(
        "FSK", code, packets, trains, tuned.rate, tuned.stream_rate
    )
    return Inspection(signal, parameters, True, symbols, packets, evidence=evidence | histogram)


def _on_air(tuned: Tuned, excerpt: Excerpt) -> list[slice]:
    """The packets, between which the level falls by half or more."""
    signal, levels = excerpt.signal, moving_mean(np.abs(tuned.samples), SAMPLES_A_WIDTH)
    if len(levels) < 16 * SAMPLES_A_WIDTH:
        return []
    runs = runs_of(
        levels > 0.5 * ranked(levels[:: 1 + len(levels) // 9973], 0.9), 4 * SAMPLES_A_WIDTH
    )
    return [
        slice(first, min(end, len(levels) - 1))
        for first, end in runs.tolist()
        if end - first > 16 * SAMPLES_A_WIDTH
        and signal.start < tuned.in_stream((first + end) / 2) < signal.start + signal.count
    ]


def _best_clock(
    tuned: Tuned, turns: np.ndarray, span: slice, label: str, symbol_rate: float | None
) -> Tones | None:
    """The symbols of one packet, at the slowest rate that opens their eye."""

    def candidates() -> Iterator[float]:
        rates = [symbol_rate / tuned.rate] if symbol_rate else []
        yield from rates
        clock = receive_fsk(Baseband(tuned.samples[span][: 1 << 16])).clock
        rates += [clock.rate] * clock.is_locked
        yield from rates[bool(symbol_rate) :]
        yield from (2 * each for each in rates[-1:])  # Manchester has a line at half of its rate

    found: list[Tones] = []
    for rate in candidates():
        for count in TONE_COUNTS.get(label, (2,)):
            own = turns[span][: int(LONGEST_FIT / rate)]
            tones = decide(own, rate, count)
            if tones and tones.shortest_run > 1:
                tones = decide(own, rate / tones.shortest_run, count)
            found += [tones] if tones and tones.shortest_run == 1 else []
        if any(each.error < CLEAN for each in found):
            break
    best = min(found, key=lambda each: each.error, default=None)
    return best if best and best.error < MOST_ERROR else None


def _tone_parameters(tones: Tones, tuned: Tuned, period: float) -> dict[str, Any]:
    middle, half_spacing, spill = tones.response()
    # A Gaussian pulse spills sigma / sqrt(2 pi), where sigma is sqrt(ln 2) / (2 pi BT) symbols.
    bt = np.sqrt(np.log(2)) / (2 * np.pi) ** 1.5 / spill if spill > LEAST_SPILL else None
    places = middle + half_spacing * np.arange(1 - tones.count, tones.count, 2)
    return {
        "symbol_rate": tuned.rate / period,
        "tones": (tuned.center + places * tuned.rate).tolist(),
        "deviation": half_spacing * (tones.count - 1) * tuned.rate,
        "index": 2 * half_spacing * period,
        "bt": bt and round(float(bt), 2),
    }


def _eye(turns: np.ndarray, tones: Tones) -> np.ndarray:
    middle, half_spacing, _ = tones.response()
    period, first = float(np.diff(tones.edges).mean()), max(len(tones.edges) - 202, 1)
    places = tones.edges[first:-2, None] + period * np.linspace(-0.5, 1.5, 25)
    smooth = moving_mean(turns[: int(tones.edges[-1]) + 1], round(period / 3))
    return (np.interp(places, np.arange(len(smooth)), smooth) - middle) / half_spacing


def _unclocked(
    excerpt: Excerpt, tuned: Tuned, turns: np.ndarray, spans: list[slice], evidence: dict[str, Any]
) -> Inspection:
    """PWM and PPM need no clock, and their widths need not be whole multiples of any."""
    slicings = [(span, Sliced(turns[span], SAMPLES_A_WIDTH, fades=False)) for span in spans]
    slicings = [each for each in slicings if each[1].opening > LEAST_OPENING]
    trains = [span.start + each.edges for span, each in slicings]
    code = identify(trains)
    if not (code and is_sure(code)):
        return Inspection(excerpt.signal, evidence=evidence)
    rows = [row for each in trains for row in code.packets(each)]
    packets = packets_of([(tuned.in_stream(start), bits) for start, bits in rows])
    sliced = slicings[0][1]
    widths, histogram = pulse_parameters(trains, tuned.rate)
    parameters = {
        "tones": [tuned.center + each * tuned.rate for each in (sliced.low, sliced.high)],
        "deviation": (sliced.high - sliced.low) / 2 * tuned.rate,
        **widths,
        **code_parameters("FSK", code, packets, trains, tuned.rate, tuned.stream_rate),
    }
    unit, chips = chips_of(sliced.edges, sliced.shortest, code)
    parameters["symbol_rate"], evidence = tuned.rate / unit, evidence | histogram
    symbols = 2 * chips - 1 if packets else None
    return Inspection(
        excerpt.signal, parameters, bool(packets), symbols, packets, evidence=evidence
    )
