"""Measuring models on fresh generated examples. It needs neither PyTorch nor GNU Radio."""

from .evaluate import evaluate
from .window_model import WindowModel

__all__ = ["WindowModel", "evaluate"]
