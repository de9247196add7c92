"""gr-jed: names a signal's modulation as soon as it can be known.

Names load on first use, so the library works without GNU Radio and starts quickly.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "classify": "engine",
    "Engine": "engine",
    "Decision": "signal",
    "Burst": "signal",
    "pool_bursts": "classification.fusion",
    "scan": "pipeline",
    "Scanner": "pipeline",
    "Signal": "signal",
    "inspect": "inspection.inspector",
    "Inspection": "inspection.result",
    "Emission": "synthesis.scenes",
    "Receiver": "synthesis.scenes",
    "compose": "synthesis.scenes",
    "Model": "model",
    "load_model": "model",
    "Scenario": "synthesis.scenario",
    "generate": "synthesis.scenario",
    "open_recording": "recordings",
    "JedError": "errors",
    "classifier": "blocks.classifier",
    "signal_source": "blocks.signal_source",
    "recording_source": "blocks.recording_source",
    "scanner": "blocks.scanner",
    "display": "blocks.display",
    "router": "blocks.router",
    "scorer": "blocks.scorer",
    "run": "blocks.runner",
}
__all__ = ["rules", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "rules":
        return import_module(".rules", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
