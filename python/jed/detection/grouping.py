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

from ..dsp.periodogram import wrapped
from ..dsp.spectrogram import FRAMES_A_ROW
from ..tiling import IMAGE_MODELS
from .boxes import BLUR_BINS, Box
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
    """Those whose log odds are over `least`, until there are `enough`."""
    seeds, found = sorted(seeds, key=lambda each: -each.rank), list[Detection]()
    unexplained, judged = _Unexplained(seeds), set[Box]()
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
            found.append(Detection(box, verdict.log_odds, not rivals))
        unexplained.explain(box, verdict.part_of is not None or verdict.log_odds > 0)
        if enough(found):
            break
    return _without_repeats(found)


def _without_repeats(found: list[Detection]) -> list[Detection]:
    """Non-maximum suppression, since a box that has taken in parts may now cover another."""
    rows = [(b.start, b.end, b.center, b.width, b.power) for b in (each.box for each in found)]
    start, end, center, width, power = np.reshape(rows, (-1, 5)).T
    log_odds, area = np.array([each.log_odds for each in found]), (end - start) * width
    is_kept = np.ones(len(found), bool)
    is_raised = np.array([each.box.snr > RAISED * each.box.rise for each in found])
    for at in np.argsort(area, kind="stable").tolist():
        if not is_kept[at]:
            continue
        along = np.minimum(end, end[at]) - np.maximum(start, start[at])
        across = np.minimum(
            (width + width[at]) / 2 - np.abs(wrapped(center - center[at])), width[at]
        )
        is_kept[at] = False
        covers = is_kept & (along > 0) & (along * across > INSIDE * area[at]) & (log_odds > 0)
        # A burst on top of a wide signal is far narrower, and stands well over it.
        is_alike, is_over = width < 3 * width[at], power[at] / width[at] > 2 * power / width
        # One that fills much of a raised band is all that made the band look like a signal.
        is_kept &= ~(covers & is_alike & is_over & is_raised & (log_odds < log_odds[at]))
        covers &= is_kept & (is_alike | ~is_over)
        # A loose box may hold little but the energy of surer ones.
        is_surer = is_kept & (log_odds > log_odds[at] + MUCH_SURER)
        borrowed = power * along.clip(0) * (across / width).clip(0, 1) @ is_surer
        is_kept[at] = not covers.any() and borrowed < INSIDE * power[at] * (end[at] - start[at])
    return list(compress(found, is_kept))


class _Unexplained:
    """Which seeds still need a box of their own, given the boxes so far."""

    def __init__(self, seeds: list[Seed]) -> None:
        self.is_left, self._explained = np.ones(len(seeds), bool), np.zeros(len(seeds))
        top, bottom, low, high = np.reshape([each.pixels for each in seeds], (-1, 4)).T
        self._bins = np.array([each.spectrogram.bins for each in seeds])
        self._row = self._bins * (FRAMES_A_ROW // 2)
        self._start, self._end = top * self._row, bottom * self._row
        self._center, self._width = (
            (low + high - 1) / 2 / self._bins - 0.5,
            (high - low) / self._bins,
        )
        measures = [(each.level, each.power, each.rise, each.certainty) for each in seeds]
        self._level, self._power, self._rise, self._certainty = np.reshape(measures, (-1, 4)).T

    def explain(self, box: Box, is_transmission: bool) -> None:
        length, apart = self._end - self._start, np.abs(wrapped(self._center - box.center))
        along = (np.minimum(self._end, box.end) - np.maximum(self._start, box.start)).clip(0)
        across = np.minimum(
            (box.width + self._width) / 2 - apart, np.minimum(box.width, self._width)
        )
        # A spectrogram blurs each seed by a row, and by a few bins.
        is_during = along > INSIDE * (length - self._row).clip(1)
        is_inside = is_during & (across > (INSIDE * (self._width - BLUR_BINS / self._bins)).clip(0))
        # One that stands out from the box's flat top is something else.
        is_inside &= (self._level < box.level * (1.4 if box.rise < 2 else 3)) | (box.flatness < 0.5)
        is_other = (box.rise < 1.1) & (self._rise > 1.15) & (2 * length < box.length)
        if not box.is_resolved:
            is_other |= (self._bins > box.resolution.bins) & (self._certainty > box.certainty)
        if is_transmission:
            # One box round several transmissions holds no more than they do.
            share = ((across + 1 / self._bins).clip(0) / box.width).clip(0, 1)
            self._explained += box.power * share * along / (self._power * length)
            is_inside |= (self._explained > INSIDE) & (self._certainty < box.certainty)
        else:
            # Another resolution, or a smaller box, may yet draw it better.
            is_like = (4 * self._width > box.width) | (not box.is_resolved)
            is_inside &= is_like & (self._bins == box.resolution.bins)
        self.is_left &= is_other | ~is_inside


def _rivals(box: Box, found: list[Detection]) -> list[int]:
    """The transmissions of its time that would leak most into it, and the nearest."""
    leaks = []
    for at, (other, log_odds) in enumerate((each.box, each.log_odds) for each in found):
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
