"""Estimating one signal from a window of samples: its band, its times and its symbol rate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from scipy import fft

from ..dsp.periodogram import Periodogram, moving_mean, power_of, ranked, runs_of
from ..model import Samples
from .band import Band
from .clusters import LINE_BINS, TONE_BINS
from .cycles import Cycles
from .locators import Locator, Window

FEWEST_SAMPLES = 64
WIDEST_CORE = 2.3  # symbol rates; a wider signal is tuned by its width
DC_SCORE = 10.0
PACKET_GAP = 500  # over the bandwidth, which is longer than a pause in speech
STEADY_SWING = 0.5  # a tone's, under noise of its own power; keying gives nearly 1
WIDEST_KEYING = 70  # over the longest gap
CLEAR_SHARE, MOST_PATIENCE = 0.75, 50  # the signal's share of the power in its band, at 5 dB


class Kind(Enum):
    """What repeats in a signal, which decides how it is tuned."""

    SYMBOLS = auto()
    PREFIX = auto()
    OTHER = auto()
    FEATURELESS = auto()


@dataclass(frozen=True)
class Estimate:
    """Frequencies are in cycles a sample, and `first`, `end` and `gap` in samples."""

    center: float
    width: float
    bandwidth: float
    room: float
    filled: float
    """The time-bandwidth product of what was seen."""
    power: float
    floor: float
    """The noise's power in a band of width 1."""
    snr: float
    peak_power: float
    first: int
    end: int
    gap: int
    """The longest silence between `first` and `end`."""
    is_carrier: bool
    """Whether one tone has much of the power."""
    is_tone: bool
    """Whether it is only that tone, with no sidebands and a steady level."""
    is_faint_burst: bool = False
    """Whether the detector found it, though it may be too faint to tell from noise."""
    kind: Kind = Kind.OTHER
    symbol_rate: float | None = None
    lag: float = 0
    """In samples, at which OFDM repeats."""

    @property
    def is_faint(self) -> bool:
        """Whether it is a band so weak that its evidence must add up over a long time."""
        return patience(self.snr) > 1 and self.area > TONE_BINS and not self.is_tone

    @property
    def area(self) -> float:
        """As `filled`, but with the empty parts of the band."""
        return self.width * (self.end - self.first)


def estimate_signal(
    samples: Samples, locate: Locator, symbol_rate: float | None = None, least_filled: float = 0
) -> tuple[complex, Estimate | None]:
    """Return the DC offset and the signal, if there is one.

    Args:
        locate: finds the signal's band.
        symbol_rate: a nominal one, in cycles a sample.
        least_filled: cycles are not looked for in a smaller time-bandwidth product.
    """
    if len(samples) < FEWEST_SAMPLES:
        return 0j, None
    mean = complex(samples.mean(dtype=complex))
    varying = samples - np.complex64(mean)
    scale = float(np.abs(varying.view(np.float32)).max())
    if scale <= 1e-6 * abs(mean) or scale < 1e-30:
        return mean, None
    varying *= np.float32(1 / scale)
    spectrum, dc_power = Periodogram(varying), abs(mean / scale) ** 2
    is_dc = _stands_out(spectrum, dc_power)
    if not is_dc or _is_carrier(varying, mean / scale):
        varying += np.complex64(mean / scale)
        mean, spectrum, dc_power = 0j, Periodogram(varying) if is_dc else spectrum, 0

    first, end = 0, len(samples)
    # The taper hides an edge that is near the window's end, so a shorter window is tried again.
    for tries_left in (2, 1, 0):
        if (found := locate(Window(varying[first:end], spectrum, scale**2, dc_power))) is None:
            return mean, None
        band = found
        low, high, gap, peak, swing = _extent(spectrum, band, end - first)
        if high - low < FEWEST_SAMPLES:
            return mean, None
        is_whole = high - low > 0.9 * (end - first) or (tries_left == 1 and gap)
        first, end = first + low, first + high
        if is_whole or not tries_left:
            break
        spectrum = Periodogram(varying[first:end])
    size, gain = spectrum.size, scale**2
    if band.bare_width and gap:
        # Sharp or clipped pulses reach far, but the model needs to see many of them, not edges.
        width = max(band.bare_width, min(band.width, WIDEST_KEYING * size / gap))
        band = replace(
            band, width=width, core=min(band.core, width), filled=min(band.filled, width)
        )
    estimate = Estimate(
        center=spectrum.frequency(band.center),
        width=band.width / size,
        bandwidth=min(band.bandwidth / size, 1),
        room=band.room / size,
        filled=band.filled,
        power=band.power * gain,
        floor=band.floor * size * gain,
        snr=band.power / ((band.true_floor or band.floor) * band.bandwidth),
        peak_power=peak * gain,
        first=first,
        end=end,
        gap=gap,
        is_carrier=band.bare_width is not None,
        is_tone=band.bare_width == band.width
        and band.filled < TONE_BINS
        and not gap
        and swing < STEADY_SWING,
    )
    if band.filled > max(least_filled, LINE_BINS):
        estimate = _with_cycle(estimate, spectrum, band, symbol_rate)
    if symbol_rate and estimate.symbol_rate is None:
        estimate = _at_rate(estimate, symbol_rate, band.core / size)
    return mean, estimate


def patience(snr: float) -> float:
    """How many times more samples a signal needs at this SNR than a strong one does.

    What tells it from noise is of fourth order, so it goes with the signal's share to that power.
    """
    return min(max(CLEAR_SHARE * (1 + 1 / max(snr, 1e-3)), 1) ** 4, MOST_PATIENCE)


def snr_in_db(snr: float) -> float | None:
    """None if it is too low to measure, or so high that a filter must be hiding the noise."""
    return float(10 * np.log10(snr)) if 0.03 < snr < 1e7 else None


def _stands_out(spectrum: Periodogram, dc_power: float) -> bool:
    """Whether a mean is more than the signal and noise around 0 Hz would leave by chance."""
    around = spectrum.power[spectrum.size // 2 - 16 :][:33]
    return dc_power > DC_SCORE * np.partition(around, 16)[16] / np.log(2)


def _is_carrier(varying: Samples, mean: complex) -> bool:
    """Whether the mean belongs to a signal that is tuned exactly to 0 Hz."""
    step = len(varying) // 4096 | 1
    rest, following = varying[:-1:step], varying[1::step]
    if np.vdot(rest, following).real < 0.2 * np.vdot(rest, rest).real:
        return False  # what is left is not near 0 Hz
    turned = rest * np.complex64(mean.conjugate() / abs(mean))
    along, across = float(turned.real @ turned.real), float(turned.imag @ turned.imag)
    # AM and OOK vary only along their carrier, by no more than its size on the side towards zero.
    if along > across * (1.25 + 8 / np.sqrt(len(rest))):
        spread = np.sqrt(across / len(rest))
        return bool(
            np.mean(turned.real < -abs(mean) - 0.35 * np.sqrt(along / len(rest)) - 2.5 * spread)
            < 0.03
        )
    # The envelope of FM is steadier with its carrier than without.
    return bool(power_of(rest + np.complex64(mean)).var() < 0.8 * power_of(rest).var())


def _extent(spectrum: Periodogram, band: Band, count: int) -> tuple[int, int, int, float, float]:
    """When the band is first and last in use, its longest silence, its peak power, and
    how far its level swings, as a share of that."""
    reach = int(min(max(0.6 * band.width, 16), spectrum.size / 2))
    bins = spectrum.cut(round(band.center) - reach, round(band.center) + reach)
    envelope = power_of(spectrum.baseband(bins, fft.next_fast_len(2 * reach)))
    noise = min(band.floor * 2 * reach, float(envelope.mean()))
    length = int(min(6, 1 + reach / 16) + min(60 * noise / band.power, len(envelope) / 8))
    smooth = moving_mean(envelope, length) - noise
    level = float(smooth @ smooth / (np.abs(smooth).sum() + 1e-30))
    peak = float(smooth.max())
    active = runs_of(smooth > 0.12 * level + 4 * noise / np.sqrt(length), 0)
    if level < 2 * noise or not len(active):
        return 0, count, 0, peak, 1.0
    during = smooth[active[0, 0] : active[-1, 1]]
    swing = 1 - ranked(during, 0.25) / (ranked(during, 0.9) + 1e-30)
    active = np.round(active * (count / len(envelope))).astype(int)
    first, end = int(active[0, 0]), int(active[-1, 1])
    gaps = active[1:, 0] - active[:-1, 1]
    if (
        len(breaks := np.nonzero(gaps * band.core > PACKET_GAP * spectrum.size)[0])
        and not band.bare_width
    ):
        # The silence between packets is no part of their modulation, so the longest is taken.
        packet = max(np.split(active, breaks + 1), key=lambda each: each[-1, 1] - each[0, 0])
        if (packet[-1, 1] - packet[0, 0]) * band.core > PACKET_GAP * spectrum.size:
            active, first, end = packet, int(packet[0, 0]), int(packet[-1, 1])
    # The taper hides both ends.
    hidden = count // 20
    gap = int((active[1:, 0] - active[:-1, 1]).max(initial=0))
    return first if first > hidden else 0, end if end < count - hidden else count, gap, peak, swing


def _with_cycle(
    estimate: Estimate, spectrum: Periodogram, band: Band, symbol_rate: float | None
) -> Estimate:
    cycles, size = Cycles(spectrum, band), spectrum.size
    nominal = symbol_rate and symbol_rate * size
    cycle = cycles.frequency_steps(nominal)
    if cycle is None:
        cycle = cycles.symbol_line(nominal)
        if cycle is None or WIDEST_CORE * cycle.rate < band.core:
            cycle = cycles.square_lines(nominal) or cycle
    if cycle and cycle.rate > 3 * band.filled:
        cycle = None  # only the beat of two tones
    timed = _at_rate(estimate, cycle.rate / size, band.core / size) if cycle else estimate
    # OFDM's pilots can beat like a symbol rate, but leave its level as uneven as that of noise.
    is_doubtful = timed.kind is not Kind.SYMBOLS or cycles.envelope.kurtosis > 1.88
    if is_doubtful and (prefix := cycles.cyclic_prefix()):
        rate, lag = prefix.rate / size, prefix.lag * size
        return replace(estimate, kind=Kind.PREFIX, symbol_rate=rate, lag=lag)
    if cycle and timed.kind is Kind.SYMBOLS:
        center = timed.center if cycle.center is None else spectrum.frequency(cycle.center)
        return replace(timed, center=center)
    # Hum and switching put slow lines into noise too.
    is_noise_like = cycles.is_noise_like() or (cycle is None and cycles.envelope.is_gaussian)
    if is_noise_like and not cycles.is_steadier_than_noise():
        return replace(estimate, kind=Kind.FEATURELESS)
    return timed


def _at_rate(estimate: Estimate, symbol_rate: float, core: float) -> Estimate:
    # A few slow pulses would leave the model too few samples.
    symbols = symbol_rate * (estimate.end - estimate.first)
    fits = core <= WIDEST_CORE * symbol_rate and symbols >= min(100, estimate.filled / 1.6)
    return replace(estimate, kind=Kind.SYMBOLS if fits else Kind.OTHER, symbol_rate=symbol_rate)
