"""Grouping by common fate: one detection for each transmission in a window.

Seeds are taken from the strongest down. A small fitted model sets each new box beside the stronger
transmissions of its time, and says whether it is another transmission, a part of one of them (a
tone of FSK), or neither (a side lobe, an image, a harmonic, or something that the receiver does).
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dsp.compiled import kernel
from ..dsp.periodogram import wrapped
from ..dsp.spectrogram import FRAMES_A_ROW, RESOLUTIONS
from ..tiling import IMAGE_MODELS
from .boxes import BLUR_BINS, NAMELESS_SNR, PLAIN_SNR, STEADY_RISE, Box
from .cues import ENVELOPE_CUES, PAIR_CUES, Cues
from .seeds import Seed

Array = NDArray[np.float64]

SHIPPED_GROUPER = IMAGE_MODELS.parent / "grouper.json"
MOST_RIVALS = 3
SURE = 3.5  # log odds, past which the dearer cues could hardly turn the verdict
SURE_PART = 0.5  # log odds: a wrong join spoils two signals, and a missed one only one
MUCH_SURER = 2  # log odds
RAISED = 10  # SNR over rise, for a box whose band was as high before it
WIDEST_CUE = 12  # 52 dB, beyond which a level says no more
HUMP_AREA = 2000  # the time-bandwidth product from which a clock shows at 0 dB
INSIDE = 0.7  # of a seed's area


@dataclass(frozen=True)
class Detection:
    box: Box
    log_odds: float
    """That it is a transmission of its own, before it is classified."""
    is_alone: bool = False
    """Whether nothing stronger was on the air, so that it is no side lobe, image or harmonic."""


@dataclass(frozen=True)
class Verdict:
    log_odds: float
    part_of: int | None = None
    """Which of the rivals, if any."""


Judge = Callable[[Cues, Box, list[Box]], Verdict]


class Grouper:
    """A perceptron that `gr_jed train grouper` fits to generated captures.

    For a box beside one rival it gives two log odds: that the box is a transmission of its own,
    and that it is a part of the rival. `outcomes` holds what each answer of the classifier adds to
    the first.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self._layers = [
            (np.array(each["weight"]), np.array(each["bias"])) for each in fields["layers"]
        ]
        self.outcomes: dict[str, list[float]] = fields["outcomes"]
        self.threshold: float = fields["threshold"]

    def __call__(self, cues: Cues, box: Box, rivals: list[Box]) -> Verdict:
        rows = cue_rows(cues, box, rivals)
        own, part = self.log_odds(rows).T
        # The envelopes are compared only with the rivals for which that could turn the verdict.
        is_open = (part > -SURE / 2) | ((own < SURE) & (own.min() > -SURE))
        if rivals and is_open.any():
            rows[is_open, -ENVELOPE_CUES:] = cues.envelope_pairs(box, [*compress(rivals, is_open)])
            own, part = self.log_odds(rows).T
        return Verdict(
            float(own.min()), int(part.argmax()) if rivals and part.max() > SURE_PART else None
        )

    def log_odds(self, rows: Array) -> Array:
        for weight, bias in self._layers[:-1]:
            rows = np.tanh(rows @ weight + bias)
        return rows @ self._layers[-1][0] + self._layers[-1][1]


@lru_cache
def shipped_grouper() -> Grouper:
    return Grouper(json.loads(SHIPPED_GROUPER.read_text()))


def cue_rows(cues: Cues, box: Box, rivals: list[Box]) -> Array:
    """A row for each rival, or one without. The cues of their envelopes are left at 0."""
    own, pairs = cues.own(box), [cues.pair(box, each) for each in rivals] or [[0.0] * PAIR_CUES]
    return np.array([own + each + [0.0] * ENVELOPE_CUES for each in pairs]).clip(
        -WIDEST_CUE, WIDEST_CUE
    )


def group(
    seeds: list[Seed],
    fit: Callable[[Seed], Box],
    cues: Cues,
    judge: Judge,
    least: float,
    enough: Callable[[list[Detection]], bool],
) -> list[Detection]:
    """Those whose log odds are over `least`, until there are `enough`, and the clearest hump."""
    seeds, found = sorted(seeds, key=lambda each: -each.rank), list[Detection]()
    unexplained, judged, their_rivals = _Unexplained(seeds), set[Box](), list[list[int]]()
    humps = list[Detection]()
    for at, seed in enumerate(seeds):
        if not unexplained.is_left[at] or (box := fit(seed)) in judged:
            continue
        judged.add(box)
        rivals = _rivals(box, found)
        verdict = judge(cues, box, [found[each].box for each in rivals])
        if verdict.part_of is not None:
            whole = rivals[verdict.part_of]
            found[whole] = replace(found[whole], box=found[whole].box.joined(box))
        elif verdict.log_odds > least:
            found.append(Detection(box, verdict.log_odds))
            their_rivals.append(rivals)
        elif _is_hump(box):
            humps.append(Detection(box, verdict.log_odds))
        unexplained.explain(box, verdict.part_of is not None or verdict.log_odds > 0)
        if enough(found):
            break
    is_kept = _without_repeats(found)
    # A rival that is dropped was only another drawing of the same signal.
    is_alone = [not is_kept[each].any() for each in their_rivals]
    alone = (replace(each, is_alone=own) for each, own in zip(found, is_alone, strict=True))
    return _with_clearest_hump(list(compress(alone, is_kept)), humps)


def _is_hump(box: Box) -> bool:
    """A faint, steady signal and a hump in a receiver's noise differ only in their samples."""
    is_steady = box.rise < STEADY_RISE and box.width * box.length > HUMP_AREA
    return is_steady and box.is_resolved and box.contrast - 1 > NAMELESS_SNR and box.snr < PLAIN_SNR


def _with_clearest_hump(found: list[Detection], humps: list[Detection]) -> list[Detection]:
    """In place of doubtful drawings of it, unless it could be a stronger signal's lobe or image."""
    doubtful = [each for each in found if each.log_odds < 0 and _is_hump(each.box)]
    # This goes as the square of a radiometer's deflection.
    boxes = (each.box for each in humps + doubtful)
    if not (hump := max(boxes, key=lambda box: box.snr**2 * box.width, default=None)):
        return found

    def is_drawing(other: Detection) -> bool:
        return abs(wrapped(other.box.center - hump.center)) < other.box.width / 2

    others = [each for each in found if not (each in doubtful and is_drawing(each))]
    energy = hump.power * hump.length
    if any(4 * each.box.power * each.box.length > energy for each in others):
        return found
    log_odds = max(each.log_odds for each in humps + doubtful if is_drawing(each))
    return [Detection(hump, log_odds, is_alone=True), *others]


def _without_repeats(found: list[Detection]) -> NDArray[np.bool_]:
    """Non-maximum suppression, since a box that has taken in parts may now cover another."""
    rows = [
        (b.start, b.end, b.center, b.width, b.power, each.log_odds, b.snr > RAISED * b.rise)
        for each in found
        for b in [each.box]
    ]
    table = np.array(rows, float).reshape(-1, 7)
    by_area = np.argsort((table[:, 1] - table[:, 0]) * table[:, 3], kind="stable")
    return _kept(table, by_area)


@kernel
def _kept(boxes: Array, by_area: NDArray[np.intp]) -> NDArray[np.bool_]:
    is_kept = np.ones(len(boxes), np.bool_)
    for at in by_area:
        if not is_kept[at]:
            continue
        start, end, center, width, power, log_odds, _ = boxes[at]
        is_kept[at], is_covered, borrowed = False, False, 0.0
        for other in range(len(boxes)):
            its_start, its_end, its_center, its_width, its_power, its_odds, is_raised = boxes[other]
            along = min(its_end, end) - max(its_start, start)
            if not is_kept[other] or along <= 0:
                continue
            across = min((its_width + width) / 2 - abs(wrapped(its_center - center)), width)
            covers = along * across > INSIDE * (end - start) * width and its_odds > 0
            # A burst on top of a wide signal is far narrower, and stands well over it.
            is_alike, is_over = its_width < 3 * width, power / width > 2 * its_power / its_width
            # One that fills much of a raised band is all that made the band look like a signal.
            if covers and is_alike and is_over and is_raised and its_odds < log_odds:
                is_kept[other] = False
                continue
            is_covered |= covers and (is_alike or not is_over)
            # A loose box may hold little but the energy of surer ones.
            if its_odds > log_odds + MUCH_SURER:
                borrowed += its_power * along * min(max(across / its_width, 0), 1)
        is_kept[at] = not is_covered and borrowed < INSIDE * power * (end - start)
    return is_kept


class _Unexplained:
    """Which seeds still need a box of their own, given the boxes so far."""

    def __init__(self, seeds: list[Seed]) -> None:
        self.is_left, self._explained = np.ones(len(seeds), bool), np.zeros(len(seeds))
        rows = [
            (*s.pixels, s.spectrogram.bins, s.level, s.power, s.rise, s.certainty) for s in seeds
        ]
        self._seeds = np.array(rows, float).reshape(-1, 9)

    def explain(self, box: Box, is_transmission: bool) -> None:
        extent = box.start, box.end, box.center, box.width, box.resolution.bins, box.is_resolved
        levels = box.level, box.power, box.rise, box.flatness, box.certainty
        own = np.array(extent + levels, float)
        _explain(self._seeds, own, is_transmission, self._explained, self.is_left)


@kernel
def _explain(
    seeds: Array, box: Array, is_transmission: bool, explained: Array, is_left: NDArray[np.bool_]
) -> None:
    start, end, center, width, bins, is_resolved, level, power, rise, flatness, certainty = box
    for at in range(len(seeds)):
        top, bottom, low, high, its_bins, its_level, its_power, its_rise, its_certainty = seeds[at]
        row, its_width = its_bins * (FRAMES_A_ROW // 2), (high - low) / its_bins
        length, along = (bottom - top) * row, max(min(bottom * row, end) - max(top * row, start), 0)
        apart = abs(wrapped((low + high - 1) / 2 / its_bins - 0.5 - center))
        across = min((width + its_width) / 2 - apart, width, its_width)
        # A spectrogram blurs each seed by a row, and by a few bins.
        is_inside = along > INSIDE * max(length - row, 1)
        is_inside &= across > max(INSIDE * (its_width - BLUR_BINS / its_bins), 0)
        # One that stands out from the box's flat top is something else.
        is_inside &= its_level < level * (1.4 if rise < 2 else 3) or flatness < 0.5
        is_other = rise < 1.1 and its_rise > 1.15 and 2 * length < end - start
        is_other |= not is_resolved and its_bins > bins and its_certainty > certainty
        if is_transmission:
            # One box round several transmissions holds no more than they do.
            share = min(max(across + 1 / its_bins, 0) / width, 1)
            explained[at] += power * share * along / (its_power * length)
            is_inside |= explained[at] > INSIDE and its_certainty < certainty
        else:
            # Another resolution, or a smaller box, may yet draw it better.
            is_inside &= (4 * its_width > width or not is_resolved) and its_bins == bins
        is_left[at] &= is_other or not is_inside


def _rivals(box: Box, found: list[Detection]) -> list[int]:
    """The transmissions of its time that would leak most into it, and the nearest."""
    leaks, most_slack = [], 2 * RESOLUTIONS[-1].row_samples
    first, end = box.start - most_slack, box.end + most_slack
    for at in [
        at for at, each in enumerate(found) if each.box.end > first and each.box.start < end
    ]:
        other, log_odds = found[at].box, found[at].log_odds
        slack = 2 * max(box.resolution.row_samples, other.resolution.row_samples)
        along = min(box.end, other.end) - max(box.start, other.start) + slack
        # A doubtful box that does not rise with this burst is only a poorer drawing of it.
        is_poorer = log_odds < 0 and other.rise < 1 and box.rise > 10
        if along > 0 and not is_poorer:
            apart = abs(wrapped(box.center - other.center)) / (box.width + other.width) + 0.5
            leaks.append((other.power * along / apart, along / apart**2, at))
    nearest = max(leaks, key=lambda each: each[1], default=None)
    leaks.sort(key=lambda each: (each is not nearest, -each[0]))
    return [at for *_, at in leaks[:MOST_RIVALS]]
