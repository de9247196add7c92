"""A user's examples through the self-tuner, each time cut and disturbed another way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from ..datasets import Dataset, Example
from ..dsp.samples import sanitised
from ..errors import JedError
from ..metadata import NOISE
from ..model import Samples
from ..tuning import Tuning
from ..tuning.segments import Segment, tuned_segments
from ..tuning.self_tuner import SelfTuner
from .tuned_examples import EARLIEST_SPLIT, FEWEST_SAMPLES, LONGEST_INPUT

LONGEST_TUNED = 8192  # samples; more adds time and teaches little
HINTED_SHARE = 0.5
MOST_FAILURES = 300  # in a row, for one label


def recorded_examples(
    data: Dataset,
    numbers: NDArray[np.intp],
    context: int,
    disturbs: bool,
    random: np.random.Generator,
) -> Iterator[tuple[Samples, str]]:
    """Yield samples, with `context` before them, and their label, taking the labels in turn."""
    labels = data.labels[numbers]
    by_label = {data.names[label]: numbers[labels == label] for label in np.unique(labels)}
    inputs_a_sample = dict.fromkeys(by_label, LONGEST_INPUT / LONGEST_TUNED)
    for label in cycle(by_label):
        for _ in range(MOST_FAILURES):
            number = int(random.choice(by_label[label]))
            length = data.length(number)
            count = min(
                length, max(4096, int(LONGEST_TUNED * inputs_a_sample[label])), LONGEST_INPUT
            )
            if disturbs and random.random() < 0.6:
                count = max(int(count * random.uniform(0.2, 1)), min(count, 1024))
            example = data.read(number, int(random.integers(length - count + 1)), count)
            segment = _tuned(example, label, disturbs, random)
            if segment and len(segment.samples) >= FEWEST_SAMPLES:
                break
        else:
            raise JedError(
                f"no signal was found in the examples of {label}; if it looks like noise, "
                "give its annotations frequency edges"
            )
        inputs_a_sample[label] = (segment.end - segment.start) / len(segment.samples)
        samples = np.pad(segment.samples, (context, 0))
        room = len(segment.samples) - 2 * EARLIEST_SPLIT
        # Later observations start in mid-signal.
        skipped = (
            int(random.integers(room)) if disturbs and room > 0 and random.random() < 0.4 else 0
        )
        yield samples[skipped:], label


def _tuned(
    example: Example, label: str, disturbs: bool, random: np.random.Generator
) -> Segment | None:
    """The longest stretch that the tuner spends on the example's own signal."""
    iq, center, width = sanitised(example.iq), example.center, example.bandwidth
    if disturbs:
        iq = _disturbed(iq, width, random)

    def is_wanted(segment: Segment) -> bool:
        found = segment.measured.center
        if found is None:
            return label == NOISE
        return center is None or width is None or abs(found - center) < width / 2

    hints = [Tuning()] if width is None or random.random() > HINTED_SHARE else []
    for tuning in hints + [Tuning(1.0, center, width)] * (width is not None):
        if segments := list(filter(is_wanted, tuned_segments(SelfTuner(tuning, 4), iq))):
            return max(segments, key=lambda each: each.end - each.start)
    return None


def _disturbed(iq: Samples, width: float | None, random: np.random.Generator) -> Samples:
    """Another path and more noise, so that a few recordings do not teach their own accidents."""
    if random.random() < 0.5:
        delay = 1 + int(random.uniform(0, 1.5 / (width or 0.2)))
        echo = random.uniform(0, 0.25) * np.exp(2j * np.pi * random.random())
        iq = iq + np.complex64(echo) * np.roll(iq, delay)
    if random.random() < 0.6:
        deviation = np.sqrt(iq.var() / 2) * 10 ** (-random.uniform(5, 30) / 20)
        iq = iq + np.float32(deviation) * random.standard_normal(2 * len(iq), np.float32).view(
            np.complex64
        )
    return iq
