"""Packets within a band that is as loud without them, which no spectrogram shows.

An FM receiver's audio is such a band, and so is a busy wireless LAN channel. The engine follows it
through time, and retunes wherever it changes.
"""

from __future__ import annotations

from dataclasses import replace

from ..engine import Engine
from ..model import Samples
from ..modulations import TONE_LIKE
from ..signal import Decision
from .observation import Classifier
from .vote import SURE


def packets_in(samples: Samples, first: int, scale: int, classifier: Classifier) -> Decision | None:
    """The weightiest sure decision with a symbol rate, from the first like it to the last.

    The samples start at the stream's `first`, and each stands for `scale` of the stream's.
    """
    naming = classifier.naming
    rate = naming.sample_rate / scale
    engine = Engine(classifier.model, classifier.rule, rate, labels=naming.allowed)
    sure = [
        each
        for each in engine.push(samples) + engine.finish()
        if each.confidence >= SURE and each.symbol_rate and each.family
        if each.label not in TONE_LIKE
    ]
    if not (best := max(sure, key=lambda each: each.count, default=None)):
        return None
    alike = [each for each in sure if each.label == best.label]
    start, end = alike[0].start, alike[-1].start + alike[-1].count
    return replace(
        best,
        start=first + start * scale,
        count=(end - start) * scale,
        symbol_rate=(best.symbol_rate or 0) / naming.sample_rate,
    )
