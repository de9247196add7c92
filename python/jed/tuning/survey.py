"""Looking at one window of samples: where its strongest signal is, when, and at what rate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from scipy import fft

from ..model import Floats, Samples
from .band import Band, band_at, find_band
from .clusters import LINE_BINS
from .cycles import Cycles
from .hints import Tuning
from .spectrum import Spectrum, moving_mean, power_of, ranked, runs_of

FEWEST_SAMPLES = 64
WIDEST_CORE = 2.3  # symbol rates; a wider signal is tuned by its width
NOMINAL_WIDTH = 1.35  # symbol rates
DC_SCORE = 10.0
LOYAL_SHARE = 0.25
WIDEST_KEYING = 70  # over the longest gap
STEADIEST_NOISE = 1.6  # kurtosis


class Kind(Enum):
    """What repeats in a signal, which decides how it is tuned."""

    SYMBOLS = auto()
    PREFIX = auto()
    OTHER = auto()
    FEATURELESS = auto()


@dataclass(frozen=True)
class Sighting:
    """Frequencies are in cycles a sample, and `first`, `end` and `gap` in samples."""

    center: float
    width: float
    bandwidth: float
    room: float
    filled: float
    """The time-bandwidth product of what was heard."""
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
    kind: Kind = Kind.OTHER
    symbol_rate: float | None = None
    lag: float = 0
    """In samples, at which OFDM repeats."""


def survey(
    samples: Samples,
    hints: Tuning,
    background: Floats | None = None,
    least_filled: float = 0,
    following: float | None = None,
) -> tuple[complex, Sighting | None]:
    """Return the DC offset and the signal, if there is one.

    Args:
        hints: in cycles a sample.
        background: the noise's density before the signal came, in the order of an FFT's bins.
        least_filled: cycles are not looked for in a smaller time-bandwidth product.
        following: the frequency of a signal to keep to, unless another is much stronger.
    """
    if len(samples) < FEWEST_SAMPLES:
        return 0j, None
    mean = complex(samples.mean(dtype=complex))
    varying = samples - np.complex64(mean)
    scale = float(np.abs(varying.view(np.float32)).max())
    if scale <= 1e-6 * abs(mean) or scale < 1e-30:
        return mean, None
    varying *= np.float32(1 / scale)
    spectrum = Spectrum(varying)
    dc_power = abs(mean / scale) ** 2
    if not _stands_out(spectrum, dc_power):
        dc_power = 0
    if not dc_power or _is_carrier(varying, mean / scale):
        varying += np.complex64(mean / scale)
        mean, spectrum = 0j, Spectrum(varying) if dc_power else spectrum
        dc_power = 0

    def locate(spectrum: Spectrum) -> Band | None:
        band = _locate(spectrum, hints, 0, dc_power, following)
        if band is None or background is None:
            return band
        # Behind a receiver's filter, only the past shows the floor. Its gain may have fallen since.
        across = (
            spectrum.frequency(band.center) + np.linspace(-0.5, 0.5, 9) * band.core / spectrum.size
        )
        before = ranked(background.take((across * len(background)).astype(int), mode="wrap"))
        floor = min(before / scale**2 / spectrum.size, 0.3 * band.power / band.core)
        return (
            floor > 3 * band.floor and _locate(spectrum, hints, floor, dc_power, following)
        ) or band

    band = locate(spectrum) or _whole_stream(spectrum, varying, hints)
    if band is None:
        return mean, None
    first, end, gap, peak = _extent(spectrum, band, len(samples))
    if end - first < FEWEST_SAMPLES:
        return mean, None
    if end - first < 0.8 * len(samples):
        spectrum = Spectrum(varying[first:end])
        band = locate(spectrum)
        if band is None:
            return mean, None
    size, gain = spectrum.size, scale**2
    if band.bare_width and gap:
        # Sharp or clipped pulses reach far, but the model needs to see many of them, not edges.
        width = max(band.bare_width, min(band.width, WIDEST_KEYING * size / gap))
        band = replace(
            band, width=width, core=min(band.core, width), filled=min(band.filled, width)
        )
    sighting = Sighting(
        center=spectrum.frequency(band.center),
        width=band.width / size,
        bandwidth=band.bandwidth / size,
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
    )
    if band.filled > max(least_filled, LINE_BINS):
        sighting = _with_cycle(sighting, spectrum, band, hints)
    if hints.symbol_rate and sighting.symbol_rate is None:
        sighting = _at_rate(sighting, hints.symbol_rate, band.core / size)
    return mean, sighting


def _stands_out(spectrum: Spectrum, dc_power: float) -> bool:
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


def _locate(
    spectrum: Spectrum, hints: Tuning, floor: float, dc_power: float, following: float | None
) -> Band | None:
    center = None if hints.center is None else spectrum.position(hints.center)
    if hints.bandwidth:
        return band_at(spectrum, floor, center, max(hints.bandwidth * spectrum.size, 2))
    if center is None and following is not None:
        band = find_band(spectrum, floor, dc_power, spectrum.position(following), LOYAL_SHARE)
    else:
        band = find_band(spectrum, floor, dc_power, center)
    if hints.symbol_rate:
        # A signal that is too weak to show, or is lost in a wider one, is taken on trust.
        rate = hints.symbol_rate * spectrum.size
        if band is None or not 0.7 * rate < band.width < 16 * rate or _misses(band, center):
            return band_at(
                spectrum, floor, center, max(min(NOMINAL_WIDTH * rate, spectrum.size), 2)
            )
    return None if band is None or _misses(band, center) else band


def _whole_stream(spectrum: Spectrum, samples: Samples, hints: Tuning) -> Band | None:
    """A signal that fills the stream leaves no floor to stand on, but its steady level shows."""
    power = power_of(samples[: 1 << 13])
    kurtosis = power @ power * len(power) / (power.sum() ** 2 + 1e-30)
    if hints.center or kurtosis > STEADIEST_NOISE - 8 / np.sqrt(len(power)):
        return None
    size, total = spectrum.size, float(power.mean())
    # For a signal of one level in Gaussian noise, this is its share of the power.
    share = min(np.sqrt(2 - kurtosis), 0.999)
    return Band(size / 2, size, 0.9 * size, size, size, share * total, (1 - share) * total / size)


def _misses(band: Band, center: float | None) -> bool:
    return center is not None and abs(band.center - center) > max(band.width, 1.5 * LINE_BINS)


def _extent(spectrum: Spectrum, band: Band, count: int) -> tuple[int, int, int, float]:
    """When the band is first and last in use, its longest silence, and its peak power."""
    reach = int(min(max(0.6 * band.width, 16), spectrum.size / 2))
    bins = spectrum.cut(round(band.center) - reach, round(band.center) + reach)
    envelope = power_of(spectrum.baseband(bins, fft.next_fast_len(2 * reach)))
    noise = min(band.floor * 2 * reach, float(envelope.mean()))
    length = int(min(6, 1 + reach / 16) + min(60 * noise / band.power, len(envelope) / 8))
    smooth = moving_mean(envelope, length) - noise
    level = float(smooth @ smooth / (np.abs(smooth).sum() + 1e-30))
    peak = float(smooth.max())
    active = runs_of(smooth > 0.12 * level + 4 * noise / np.sqrt(length))
    if level < 2 * noise or not len(active):
        return 0, count, 0, peak
    active = np.round(active * (count / len(envelope))).astype(int)
    first, end = int(active[0, 0]), int(active[-1, 1])
    # The taper hides both ends.
    hidden = count // 20
    gap = int((active[1:, 0] - active[:-1, 1]).max(initial=0))
    return first if first > hidden else 0, end if end < count - hidden else count, gap, peak


def _with_cycle(sighting: Sighting, spectrum: Spectrum, band: Band, hints: Tuning) -> Sighting:
    cycles, size = Cycles(spectrum, band), spectrum.size
    nominal = hints.symbol_rate and hints.symbol_rate * size
    cycle = cycles.frequency_steps(nominal)
    if cycle is None:
        cycle = cycles.symbol_line(nominal)
        if cycle is None or WIDEST_CORE * cycle.rate < band.core:
            cycle = cycles.square_lines(nominal) or cycle
    if cycle and cycle.rate > 3 * band.filled:
        cycle = None  # only the beat of two tones
    timed = _at_rate(sighting, cycle.rate / size, band.core / size) if cycle else sighting
    # OFDM's pilots can beat like a symbol rate, but leave its level as uneven as that of noise.
    is_doubtful = timed.kind is not Kind.SYMBOLS or cycles.envelope.kurtosis > 1.88
    if is_doubtful and (prefix := cycles.cyclic_prefix()):
        rate, lag = prefix.rate / size, prefix.lag * size
        return replace(sighting, kind=Kind.PREFIX, symbol_rate=rate, lag=lag)
    if cycle and timed.kind is Kind.SYMBOLS:
        center = timed.center if cycle.center is None else spectrum.frequency(cycle.center)
        return replace(timed, center=center)
    # Hum and switching put slow lines into noise too.
    if cycles.is_noise_like() or (cycle is None and cycles.envelope.is_gaussian):
        return replace(sighting, kind=Kind.FEATURELESS)
    return timed


def _at_rate(sighting: Sighting, symbol_rate: float, core: float) -> Sighting:
    # A few slow pulses would leave the model too few samples.
    symbols = symbol_rate * (sighting.end - sighting.first)
    fits = core <= WIDEST_CORE * symbol_rate and symbols >= min(100, sighting.filled / 1.6)
    return replace(sighting, kind=Kind.SYMBOLS if fits else Kind.OTHER, symbol_rate=symbol_rate)
