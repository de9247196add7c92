"""Tracking targets and placing relays, with networks that were trained on small windows.

Distances are in metres. Points are rows of x and y.
"""

from .images import Area
from .links import Channel
from .metrics import ospa
from .relays import Placement, place_relays
from .tracking import track
from .world import World, simulate

__all__ = ["Area", "Channel", "Placement", "World", "ospa", "place_relays", "simulate", "track"]
