"""What a model file says about itself: JSON under the ONNX metadata key `jed`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from .errors import ModelError, check_count, check_range
from .stop_fit import StopFit

KEY = "jed"
FORMAT_VERSION = 4
UNKNOWN, NOISE = "unknown", "noise"


@dataclass(frozen=True)
class Device:
    """A label that is one kind of a modulation. The tuner hides its symbol rate from the network.

    `symbol_rates` are in the units of `sample_rate`, which is 1 if it was not known.
    """

    modulation: str
    symbol_rates: tuple[float, ...] = ()
    sample_rate: float = 1.0

    TOLERANCE: ClassVar[float] = 0.02

    def __post_init__(self) -> None:
        object.__setattr__(self, "symbol_rates", tuple(self.symbol_rates))
        for rate in (*self.symbol_rates, self.sample_rate):
            check_range("a device's rate", rate, 1e-12, 1e12)

    def may_send_at(self, symbol_rate: float | None, sample_rate: float) -> bool:
        """In cycles a sample. If either sample rate is not known, the two are taken to be alike."""
        if not (self.symbol_rates and symbol_rate):
            return not self.symbol_rates
        rate = symbol_rate * (
            self.sample_rate if 1 in (sample_rate, self.sample_rate) else sample_rate
        )
        return any(abs(math.log(rate / each)) < self.TOLERANCE for each in self.symbol_rates)


@dataclass(frozen=True)
class Metadata:
    """docs/models.md gives the meaning of each field."""

    labels: tuple[str, ...]
    stride: int = 1
    context: int = 0
    samples_per_symbol: float = 4
    self_tuning: bool = False
    unknown_level: float = 1.0
    training: dict[str, Any] = field(default_factory=dict)
    stop: StopFit | None = None
    least_confidence: float = 0.0
    rule: str | None = None
    looks: bool = False
    devices: dict[str, Device] = field(default_factory=dict)

    def __post_init__(self) -> None:
        named = all(isinstance(label, str) and label for label in self.labels)
        if not named or len(set(self.labels)) < max(2, len(self.labels)):
            raise ModelError("labels must be two or more different names")
        for name, lowest in (("stride", 1), ("context", 0)):
            check_count(name, getattr(self, name), lowest, 1 << 16)
            object.__setattr__(self, name, int(getattr(self, name)))
        check_range("samples_per_symbol", self.samples_per_symbol, 2, 16)
        check_range("unknown_level", self.unknown_level, 0, 1)
        check_range("least_confidence", self.least_confidence, 0, 1)
        if not isinstance(self.rule, str | None):
            raise ModelError("rule must be a stop rule's text")
        if self.looks and (self.context or not self.self_tuning):
            raise ModelError("a model that looks must be self-tuning, and have no context")
        named_by = {
            name for label, each in self.devices.items() for name in (label, each.modulation)
        }
        if not named_by.issubset(self.labels):
            raise ModelError("each device and its modulation must be among the labels")

    def modulation_of(self, label: str) -> str:
        return self.devices[label].modulation if label in self.devices else label

    def to_json(self) -> str:
        devices = {label: vars(each) for label, each in self.devices.items()}
        fields = {"format_version": FORMAT_VERSION, **vars(self), "devices": devices}
        return json.dumps(fields, separators=(",", ":"), default=StopFit.to_fields)

    @classmethod
    def from_json(cls, text: str) -> Metadata:
        with stored_fields(text, FORMAT_VERSION) as fields:
            if fields.get("stop") is not None:
                fields["stop"] = StopFit.from_fields(fields["stop"], len(fields["labels"]))
            devices = {key: Device(**each) for key, each in dict(fields.get("devices", {})).items()}
            return cls(**{**fields, "labels": tuple(fields["labels"]), "devices": devices})


@contextmanager
def stored_fields(text: str, newest_version: int) -> Iterator[dict[str, Any]]:
    """A model's metadata. Whatever goes wrong in making use of it is the model's fault."""
    try:
        fields = dict(json.loads(text))
        if (version := fields.pop("format_version")) > newest_version:
            raise ModelError(f"it has format version {version}; upgrade gr-jed to read it")
        yield fields
    except ModelError:
        raise
    except KeyError as error:
        raise ModelError(f"its metadata lacks {error}") from None
    except (ValueError, TypeError) as error:
        raise ModelError(f"its metadata is not valid: {error}") from None
