"""The JED paper's experiments, run again."""

from .presets import PRESETS, Preset
from .runner import run_study

__all__ = ["PRESETS", "Preset", "run_study"]
