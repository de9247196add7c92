"""Offline training. Running a model needs nothing from here."""

from ..metadata import Metadata
from .data import SignalBatches
from .exporting import export
from .networks import State, StreamingNetwork
from .own_data import train_on
from .pipeline import train
from .recipe import Recipe, load_recipe
from .stopping import add_stop_rule, fit_stop_rule

__all__ = [
    "Metadata",
    "Recipe",
    "SignalBatches",
    "State",
    "StreamingNetwork",
    "add_stop_rule",
    "export",
    "fit_stop_rule",
    "load_recipe",
    "train",
    "train_on",
]
