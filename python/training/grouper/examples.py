"""Boxes from generated scenes, with their cues and the right verdict on each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...classification.dwells import take_dwells
from ...classification.observation import Classifier
from ...classification.schedule import Schedule, outcome
from ...detection.boxes import Box
from ...detection.cues import ENVELOPE_CUES, Cues
from ...detection.detector import DOUBT, Detector
from ...detection.grouping import Array, Grouper, Verdict, cue_rows
from ...detection.tracks import Track, extend
from ...detection.window import Window
from ...dsp.history import History
from ...dsp.periodogram import wrapped
from ...modulations import CARRIER
from ...synthesis import scenes
from ...synthesis.captures import lobed_capture, random_capture, strong_capture
from ...synthesis.random_scenes import channel_scene, faint_scene, random_scene

LONGEST_WINDOW = (1 << 20) + (1 << 17)
SURE = 9.0
SCRAP = 0.03  # of a transmission's area
INSIDE, COVERED = 0.6, 0.6  # of a box's band, and of a transmission's
WIDEST_MATCH, WIDEST_LOOSE_MATCH = 2.5, 8  # times a transmission's band


@dataclass(frozen=True)
class Example:
    rows: Array
    """Its cues beside each rival."""
    is_own: float
    """Whether it is a transmission of its own, or NaN if either answer would do."""
    is_part: list[float]


@dataclass
class Teacher:
    """A judge that knows the truth and keeps every example.

    With a `pupil`, it is the pupil's verdicts that stand, so that examples follow its mistakes too.
    """

    scene: scenes.Scene
    pupil: Grouper | None = None
    examples: list[Example] = field(default_factory=list)
    _claims: list[tuple[scenes.Box, Box]] = field(default_factory=list)

    def __call__(self, cues: Cues, box: Box, rivals: list[Box]) -> Verdict:
        rows = cue_rows(cues, box, rivals)
        if rivals:
            rows[:, -ENVELOPE_CUES:] = cues.envelope_pairs(box, rivals)
        source = match(box, self.scene.signals)
        is_kin = [bool(source) and match(each, self.scene.signals) is source for each in rivals]
        # A part makes the box fit better. Any other box of the same transmission only repeats it.
        is_part = [
            float(
                bool(
                    source
                    and is_same
                    and _overlap(each.joined(box), source) > 1.05 * _overlap(each, source)
                )
            )
            for each, is_same in zip(rivals, is_kin, strict=True)
        ]
        # The first box of a stretch of a transmission is its own, and later ones are not.
        is_claimed = any(
            each is source
            and min(box.end, other.end) - max(box.start, other.start) > box.length / 2
            for each, other in self._claims
        )
        is_own = float(bool(source) and not any(is_kin) and not is_claimed)
        is_scrap = source and _overlap(box, source) < SCRAP and box.certainty < 0.5
        is_moot = (is_own and is_scrap) or (not source and self.is_whole_spur(box))
        self.examples.append(Example(rows, np.nan if is_moot else is_own, is_part))
        verdict = Verdict(SURE if is_own else -SURE, is_part.index(1) if any(is_part) else None)
        verdict = self.pupil(cues, box, rivals) if self.pupil else verdict
        if source and verdict.part_of is None and verdict.log_odds > -DOUBT:
            self._claims.append((source, box))
        return verdict

    def is_whole_spur(self, box: Box) -> bool:
        """It is really there, so it may be reported as a carrier, but not in pieces."""
        return box.length > 0.9 * len(self.scene.iq) and match(box, self.scene.spurs) is not None


def draw_scene(kind: str, random: np.random.Generator) -> scenes.Scene:
    scene = SCENE_KINDS[kind](random)
    return replace(scene, iq=scene.iq[:LONGEST_WINDOW])


def _noise(random: np.random.Generator) -> scenes.Scene:
    """With a DC spike and steps in gain, which may move the spike too."""
    length, dc = int(LONGEST_WINDOW * random.choice([1, 1, 0.3])), random.uniform(0, 20)
    steps = np.sort(random.integers(length, size=random.integers(6)))
    levels = (10 ** random.uniform(-0.75, 0.75, len(steps) + 1)).astype(np.float32)
    gain = np.repeat(levels, np.diff([0, *steps, length]))
    iq = scenes.compose([], length, seed=int(random.integers(2**63))).iq
    return scenes.Scene(
        (iq + np.float32(dc)) * gain if random.random() < 0.5 else iq * gain + np.float32(dc), []
    )


SCENE_KINDS: dict[str, Callable[[np.random.Generator], scenes.Scene]] = {
    "captures": random_capture,
    "strong": lambda random: strong_capture(random, int(2 ** random.uniform(11, 20))),
    "pairs": lambda random: strong_capture(random, int(2 ** random.uniform(15, 19)), pairs=1),
    "lobes": lobed_capture,
    "bands": partial(random_scene, is_long=False),
    "long_bands": partial(random_scene, is_long=True),
    "channels": channel_scene,
    "faint": faint_scene,
    "noise": _noise,
}


def match(box: Box, truths: Sequence[scenes.Box]) -> scenes.Box | None:
    """The transmission that a box is of. A strong one's box may take in its skirts."""
    fits = []
    for each in truths:
        along, (inside, covered) = _along(box, each), _shares(box, each)
        if along > 0 and (inside > INSIDE or covered > COVERED):
            fits.append(
                (inside * covered * along / max(box.length, each.end - each.start), along, each)
            )
    if not fits:
        return None
    best = max(fits, key=lambda each: each[0])[2]
    lane = [abs(wrapped(each.center - best.center)) < best.bandwidth / 2 for *_, each in fits]
    beside = [
        each for (*_, each), is_in_lane in zip(fits, lane, strict=True)
        if not is_in_lane and each.level * each.bandwidth > 0.05 * best.level * best.bandwidth
        and _shares(box, best)[0] < INSIDE
    ]  # fmt: skip
    along = sum(each[1] for each, is_in_lane in zip(fits, lane, strict=True) if is_in_lane)
    widening = box.width / max(best.bandwidth, 3 / box.resolution.bins)
    is_loose = widening < WIDEST_LOOSE_MATCH and best.snr > 10 * widening
    if (
        beside
        or along < (0.8 if sum(lane) > 1 else 0.4) * box.length
        or not (widening < WIDEST_MATCH or is_loose)
    ):
        return None
    return best


def _overlap(box: Box, truth: scenes.Box) -> float:
    """Their intersection over their union."""
    along = max(min(box.end, truth.end) - max(box.start, truth.start), 0)
    shared = along * _shares(box, truth)[1] * truth.bandwidth
    return shared / (box.length * box.width + (truth.end - truth.start) * truth.bandwidth - shared)


def _along(box: Box, truth: scenes.Box) -> int:
    blur = box.resolution.row_samples
    return min(box.end, truth.end + blur) - max(box.start, truth.start - blur)


def _shares(box: Box, truth: scenes.Box) -> tuple[float, float]:
    """How much of the box's band is the transmission's, and how much of that the box covers."""
    apart, grown = (
        abs(wrapped(box.center - truth.center)),
        1.2 * truth.bandwidth + 2 / box.resolution.bins,
    )
    inside, covered = (
        min(max((box.width + width) / 2 - apart, 0), box.width, width)
        for width in (grown, truth.bandwidth)
    )
    return inside / box.width, covered / truth.bandwidth


def box_examples(scene: scenes.Scene, pupil: Grouper | None) -> list[Example]:
    teacher = Teacher(scene, pupil)
    Detector(judge=teacher).detect(Window(scene.iq))
    return teacher.examples


def outcome_examples(
    scene: scenes.Scene, grouper: Grouper, classifier: Classifier
) -> list[tuple[str, int, float, bool]]:
    """For each track: what it was classified as, its kind, its log odds, and the truth."""
    history, tracks, whole = History(), list[Track](), range(len(scene.iq))
    history.append(scene.iq)
    extend(tracks, Detector(judge=grouper).detect(Window(scene.iq)), 0, whole, len(whole))
    take = partial(take_dwells, history=history, classifier=classifier)
    Schedule(history, take, classifier.naming).classify(tracks, len(whole) + 1)
    teacher, examples = Teacher(scene), []
    for track in tracks:
        is_spur = outcome(track)[0] == CARRIER and teacher.is_whole_spur(track.box)
        source = match(track.box, scene.signals)
        # A scrap of a transmission is no transmission, but it says nothing of the classifier.
        if not is_spur and not (source and _overlap(track.box, source) < 0.3):
            examples.append((*outcome(track), track.log_odds, source is not None))
    return examples
