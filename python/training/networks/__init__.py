"""The shipped networks, and finding a user's own."""

from __future__ import annotations

import pkgutil
from typing import Any

from ...errors import SettingError
from .base import State, StreamingNetwork

__all__ = ["State", "StreamingNetwork", "build_network"]

SHIPPED = {
    "general": f"{__name__}.general:GeneralNetwork",
    "paper": f"{__name__}.paper:PaperNetwork",
    "nuisance": f"{__name__}.nuisance:NuisanceNetwork",
    "rows": f"{__name__}.rows:RowsNetwork",
    "taught": f"{__name__}.taught:TaughtNetwork",
}


def build_network(classes: int, name: str = "", **options: Any) -> StreamingNetwork:
    """Construct a shipped network by name, or a StreamingNetwork named as ``module:Class``."""
    if name not in SHIPPED and ":" not in str(name):
        raise SettingError(
            f"the network's name must be {', '.join(SHIPPED)} or module:Class, not {name!r}"
        )
    try:
        kind = pkgutil.resolve_name(SHIPPED.get(name, name))
        if not (isinstance(kind, type) and issubclass(kind, StreamingNetwork)):
            raise TypeError("it is not a subclass of StreamingNetwork")
        return kind(classes=classes, **options)
    except (ImportError, AttributeError, TypeError) as error:
        raise SettingError(f"cannot build the network {name}: {error}") from None
