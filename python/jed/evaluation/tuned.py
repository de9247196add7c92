"""Generated signals as a self-tuning model meets them."""

from __future__ import annotations

from ..model import Samples
from ..synthesis.scenario import Scenario, generate
from ..tuning import Tuning
from ..tuning.segments import Segment, tuned_segments
from ..tuning.self_tuner import SelfTuner

LONGEST_INPUT = 1 << 19


def tuned_burst(scenario: Scenario, length: int, seed: int, index: int) -> tuple[str, Segment]:
    """A burst's label, and its longest stretch under one tuning, about `length` samples long.

    The tuner gets no hints. It gives fewer samples of a bare carrier, and of noise.
    """
    truth = generate(scenario, 1, 1, seed=seed, first=index).truth
    count = (1.1 * length + 256) * max(truth["samples_per_symbol"][0], 4) / 3.3
    iq = generate(scenario, 1, int(min(count, LONGEST_INPUT)), seed=seed, first=index).iq[0]
    return str(truth["label"][0]), longest_segment(iq, Tuning())


def longest_segment(iq: Samples, tuning: Tuning) -> Segment:
    return max(tuned_segments(SelfTuner(tuning, 4), iq), key=lambda each: each.end - each.start)
