"""Setting up a SoapySDR device, and reading back what its driver really took."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from gnuradio import soapy

from ..errors import JedError, SettingError, check_range, check_sample_rate


@dataclass(frozen=True)
class DeviceSettings:
    """`gains_db` maps a stage's name, or "" for the overall gain, to dB. `settings` are the
    driver's own, such as a bias tee."""

    device: str
    sample_rate: float
    gains_db: dict[str, float] = field(default_factory=dict)
    agc: bool = False
    ppm: float = 0.0
    antenna: str | None = None
    settings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "=" not in self.device:
            raise SettingError(
                f"give the device as SoapySDR arguments such as driver=rtlsdr, not '{self.device}'"
            )
        check_sample_rate("the rate", self.sample_rate)
        check_range("ppm", self.ppm, -1000, 1000)


class Device:
    """Its rates and frequencies are true ones, in Hz: the driver's, times `clock_ratio`."""

    def __init__(self, wanted: DeviceSettings) -> None:
        self._name = wanted.device
        # Not the driver's correction: tuning resets an RTL-SDR's, and it has no fractions.
        self.clock_ratio = 1 + wanted.ppm / 1e6
        with _reported_as(f"cannot open the device {self._name}"):
            self.source = soapy.source(wanted.device, "fc32", 1, "", "", [""], [""])
        with _reported_as(self._name):
            # These come first, because one such as direct sampling changes the tuning range.
            for key, value in wanted.settings.items():
                self.source.write_setting(key, value)
            self.sample_rate = self._set_sample_rate(wanted.sample_rate) * self.clock_ratio
            if wanted.antenna is not None:
                _check_choice("antenna", wanted.antenna, self.source.list_antennas(0))
                self.source.set_antenna(0, wanted.antenna)
        self._wanted = wanted

    def tune(self, frequency: float, offset: float) -> float:
        """Tune `offset` under `frequency`, or over it at the edge of the range, and set the gain.

        Return the frequency of the stream's middle.
        """
        with _reported_as(self._name):
            ranges = [
                (each.minimum(), each.maximum()) for each in self.source.get_frequency_range(0)
            ]

            def is_in_range(dial: float) -> bool:
                return any(low <= dial <= high for low, high in ranges or [(0, dial)])

            if not is_in_range(frequency):
                spans = ", ".join(f"{low / 1e6:g} to {high / 1e6:g} MHz" for low, high in ranges)
                raise ValueError(
                    f"the frequency {frequency / 1e6:.9g} MHz is outside its range, {spans}"
                )
            dials = [(frequency + shift) / self.clock_ratio for shift in (-offset, offset, 0)]
            dial = next(filter(is_in_range, dials), frequency)
            self.source.set_frequency(0, dial)
            middle = (self.source.get_frequency(0) or dial) * self.clock_ratio
            if abs(middle - frequency) >= self.sample_rate / 2:
                raise ValueError(
                    f"it tuned to {middle / 1e6:.9g} MHz, too far from {frequency / 1e6:.9g} MHz"
                )
            self._set_gains()  # after tuning, since a gain's range may depend on the band
        return middle

    def _set_sample_rate(self, wanted: float) -> float:
        self.source.set_sample_rate(0, wanted)
        taken: float = self.source.get_sample_rate(0) or wanted
        if abs(taken / wanted - 1) > 0.001:
            warnings.warn(
                f"the device runs at {taken:.9g} samples a second, not {wanted:.9g}", stacklevel=1
            )
        return taken

    def _set_gains(self) -> None:
        source, gains_db = self.source, self._wanted.gains_db
        if source.has_gain_mode(0):
            # With no gain given, a radio left at its lowest would hear nothing.
            source.set_gain_mode(0, not gains_db)
        elif self._wanted.agc:
            raise ValueError("it has no automatic gain control")
        # The overall gain sorts first, so that it does not undo a stage's.
        for name, gain_db in sorted(gains_db.items(), key=lambda each: bool(each[0])):
            stage = [name] if name else []
            if name:
                _check_choice("gain stage", name, source.list_gains(0))
            limits, title = source.get_gain_range(0, *stage), " ".join(["its", *stage, "gain"])
            if limits.maximum() > limits.minimum():
                check_range(title, gain_db, limits.minimum(), limits.maximum())
                source.set_gain(0, *stage, gain_db)
            else:
                warnings.warn(f"{self._name}: {title} cannot be set", stacklevel=1)


def _check_choice(kind: str, name: str, choices: Sequence[str]) -> None:
    if name not in choices:
        raise ValueError(f"it has no {kind} '{name}'; choose from {', '.join(choices) or 'none'}")


@contextmanager
def _reported_as(subject: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, TypeError) as error:
        raise JedError(f"{subject}: {' '.join(str(error).split())}") from None
