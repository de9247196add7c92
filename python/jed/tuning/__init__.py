"""Bringing a signal to the centre and the samples a symbol that a model was trained on."""

from .tuner import Tuner, Tuning, make_tuner

__all__ = ["Tuner", "Tuning", "make_tuner"]
