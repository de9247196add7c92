"""A scene's receiver: its own noise and tones, its gain control and its converter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from ..dsp.periodogram import power_of
from ..model import Floats, Samples

AGC_BLOCK = 64  # samples that share one gain


@dataclass(frozen=True)
class Spur:
    """A tone of the receiver's own. Frequencies are in cycles a sample; the noise has power 1."""

    frequency: float
    power: float
    wander: float = 0
    """The RMS of its frequency's slow random walk."""
    lines: int = 1
    """More than one makes a comb, from `frequency` up."""
    spacing: float = 0


@dataclass(frozen=True)
class Hump:
    """More noise for a while, with a bell-shaped spectrum `bandwidth` wide at half height."""

    start: int
    count: int
    center: float
    bandwidth: float
    density: float
    """At its top, over the usual noise's."""


@dataclass(frozen=True)
class Agc:
    """Turns the gain down while the RMS level is over `level`. Time constants are in samples."""

    level: float
    attack: float
    release: float


@dataclass(frozen=True)
class Receiver:
    """Its faults. The noise has a power of 1.

    They apply in this order: `noise`, `swell`, `humps`, `spurs`, `clicks`, `response`, `hum`,
    `gain`, `agc`, `limiter`, `iq_imbalance`, `dc_offset`, `clipping`, `full_scale` and `step`.
    """

    noise: Floats | None = None
    """The noise's power at evenly spaced frequencies, from -0.5 to 0.5."""
    response: Floats | None = None
    """The filter's gain in power, likewise."""
    clicks: Sequence[tuple[int, complex]] = ()
    gain: Floats | None = None
    """An amplitude for each sample."""
    iq_imbalance: complex = 0
    dc_offset: complex = 0
    clipping: float = 0
    """Where I and Q clip, in multiples of their RMS level."""
    step: float = 0
    """Between the converter's levels."""
    spurs: Sequence[Spur] = ()
    hum: Spur | None = None
    """The mains and its harmonics, as a comb that falls by 6 dB an octave."""
    agc: Agc | None = None
    swell: Floats | None = None
    """The noise's power at evenly spaced times, from the first sample to the last."""
    humps: Sequence[Hump] = ()
    limiter: float = 0
    """The amplitude at which the tuner saturates. It squeezes the noise, with no harmonics."""
    full_scale: float = 0
    """Where I and Q clip, whatever the signal. An 8-bit converter's `step` is 1/128 of it."""
    is_real: bool = False
    """Mono audio: only I is converted, and the scene is its analytic signal."""


def receive(iq: Samples, receiver: Receiver) -> tuple[Samples, float]:
    """The stages from `agc` on, in place. Also the share of a small signal that clipping leaves."""
    if receiver.agc:
        iq *= _agc_gain(iq, receiver.agc)
    if receiver.limiter:
        iq /= np.sqrt(np.sqrt(1 + (power_of(iq) / np.float32(receiver.limiter**2)) ** 2))
    if receiver.iq_imbalance:
        iq += np.complex64(receiver.iq_imbalance) * iq.conj()
    iq += np.complex64(receiver.dc_offset)
    parts, kept = iq.real.copy() if receiver.is_real else iq.view(np.float32), 1.0
    if receiver.clipping:
        level = receiver.clipping * float(np.sqrt(np.mean(parts**2)))
        kept = float(np.mean(np.abs(parts) < level)) ** 2
        parts.clip(-level, level, parts)
    if receiver.full_scale:
        top = receiver.full_scale - receiver.step / 2
        parts.clip(-top, top, parts)
    if receiver.step:
        parts[:] = (np.floor(parts / receiver.step) + 0.5) * receiver.step
    if receiver.is_real:
        iq = signal.hilbert(parts, fft.next_fast_len(len(iq)))[: len(iq)].astype(np.complex64)
    return iq, kept


def _agc_gain(iq: Samples, agc: Agc) -> Floats:
    powers = np.add.reduceat(power_of(iq), np.arange(0, len(iq), AGC_BLOCK)) / AGC_BLOCK
    attack, release = (float(1 - np.exp(-AGC_BLOCK / each)) for each in (agc.attack, agc.release))
    # The loop works on the logarithm of the gain, as a real one does.
    cut, cuts = 0.0, [0.0]
    for wanted in (np.log(np.maximum(powers / agc.level**2, 1)) / 2).tolist():
        cut += (attack if wanted > cut else release) * (wanted - cut)
        cuts.append(cut)
    return ramps(np.exp(-np.array(cuts)), AGC_BLOCK)[: len(iq)]


def ramps(levels: Floats, step: int) -> Floats:
    """Straight lines between levels that are `step` samples apart."""
    levels = levels.astype(np.float32)
    rise = np.arange(step, dtype=np.float32) / step
    return (levels[:-1, None] + np.diff(levels)[:, None] * rise).ravel()
