"""Bringing a signal to the centre and the rate that a model was trained on."""

from __future__ import annotations

from ..estimation.hints import Tuning
from ..metadata import Metadata
from .tuner import Measurement, Tuner, hinted_tuner

__all__ = ["Measurement", "Tuner", "Tuning", "make_tuner"]


def make_tuner(tuning: Tuning, model: Metadata) -> Tuner:
    if not model.self_tuning:
        return hinted_tuner(tuning, model.samples_per_symbol)
    from .self_tuner import SelfTuner  # SciPy is slow to load, and only this needs it

    return SelfTuner(tuning, model.samples_per_symbol)
