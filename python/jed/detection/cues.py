"""What tells a transmission from a receiver's artefact, and from a part or a copy of another.

Each cue is a ratio, so the receiver's gain changes none. Most are logarithms. The fitted model in
`grouping` weighs them, and depends on their order.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..dsp.periodogram import Periodogram, ranked, wrapped
from ..dsp.spectrogram import RESOLUTIONS, Spectrogram, band_levels, mean_of
from ..estimation.envelope import circular_kurtosis
from ..model import Floats, Samples
from .boxes import Box

OWN_CUES, PAIR_CUES, ENVELOPE_CUES = 25, 25, 6
# A receiver's imbalance, clipping and distortion copy a signal to these multiples of its frequency.
MULTIPLES = -1, -3, 5, -7, 9, 3, 2, -2
ENVELOPE_SAMPLES, LONGEST_COMPARISON = 200, 1 << 15  # independent ones; and in the stream
SUBSAMPLE = 2048
NEAR_FULL_SCALE = 0.98


class Cues:
    """Of boxes in one window of samples. `coarse` is its spectrogram with the shortest rows."""

    def __init__(self, samples: Samples, coarse: Spectrogram) -> None:
        self._samples, self._coarse = samples, coarse
        self._row_power = np.cumsum(np.r_[0, coarse.power.mean(1)], dtype=float)

    def own(self, box: Box) -> list[float]:
        length, row = len(self._samples), box.resolution.row_samples
        rows = self._rows(box.start, box.end)
        stream = (self._row_power[rows.stop] - self._row_power[rows.start]) / (
            rows.stop - rows.start
        )
        some = self._samples[box.start : box.end : 1 + box.length // SUBSAMPLE].copy()
        clipped = np.count_nonzero(np.abs(some.view(np.float32)) > self._full_scale)
        return [
            *(float(box.resolution is each) for each in RESOLUTIONS[1:]),
            *map(math.log, (box.width * box.resolution.bins, box.length / row, box.width)),
            *map(math.log, (box.snr, box.rise, box.contrast, box.flatness, box.duty, box.gain)),
            math.asinh(box.score),
            box.certainty,
            # Its deflection over the noise and over its own band's past, in standard deviations.
            math.log(min(box.snr, 10) * math.sqrt(box.width * box.length)),
            math.asinh(min(box.rise - 1, 10) * math.sqrt(box.width * box.length) / 4),
            float(box.start == 0) + float(box.end == length),
            math.log(box.length / length),
            math.log(abs(box.center) / box.width + 0.1),
            math.log(box.power / stream),
            math.log(box.level / stream),
            math.log(circular_kurtosis(some) + 0.1),
            math.log(clipped / (2 * len(some)) + 0.01),
            *self._receiver,
        ]

    def pair(self, box: Box, stronger: Box) -> list[float]:
        """What the two boxes and the spectrogram show."""
        apart = abs(wrapped(box.center - stronger.center))
        across = min((box.width + stronger.width) / 2 - apart, box.width, stronger.width)
        along = min(box.end, stronger.end) - max(box.start, stronger.start)
        blur = max(box.resolution.row_samples, stronger.resolution.row_samples)
        # An edge that is the window's own says nothing of a common fate.
        starts = stronger.start > 0, box.start - stronger.start
        ends = stronger.end < len(self._samples), stronger.end - box.end
        from_copy = _from_nearest_copy(box.center, box.width, stronger.center, stronger.width)
        margin = box.length // 4 + blur
        rows = self._rows(box.start - margin, box.end + margin)
        likeness = _correlation(self._envelope(box, rows), self._envelope(stronger, rows))
        return [
            1.0,
            *(math.log(getattr(box, n) / getattr(stronger, n)) for n in _COMPARED),
            *map(math.log, (stronger.snr, stronger.rise, stronger.flatness, stronger.duty)),
            stronger.certainty,
            math.log(stronger.width * stronger.resolution.bins),
            math.log(stronger.resolution.bins / box.resolution.bins),
            max(across, 0) / box.width,
            max(across, 0) / stronger.width,
            max(along, 0) / box.length,
            math.log(apart / (box.width + stronger.width) + 0.05),
            math.log(abs(stronger.center) / stronger.width + 0.1),
            *(float(is_seen) for is_seen, _ in (starts, ends)),
            *(math.asinh(inside / blur) for _, inside in (starts, ends)),
            math.asinh(along / blur),
            math.log(from_copy + 0.02),
            likeness,
            math.asinh(likeness * math.sqrt(rows.stop - rows.start)),
        ]

    def envelope_pairs(self, box: Box, stronger: list[Box]) -> list[list[float]]:
        """How the box's level follows each other's level, frequency and edges, symbol by symbol."""
        count = min(int(ENVELOPE_SAMPLES / box.width), LONGEST_COMPARISON)
        count = min(max(count, 4 * RESOLUTIONS[0].row_samples), max(box.length, 1024))
        first = max(0, min(max(box.peak - count // 2, box.start), box.end - count))
        spectrum = Periodogram(_scaled(self._samples[first : first + count]))
        return [envelope_cues(spectrum, box.center, box.width, s.center, s.width) for s in stronger]

    @cached_property
    def _receiver(self) -> list[float]:
        """How far the window is from plain noise: in its gain, its spectrum and its level."""
        coarse = self._coarse
        steps = np.abs(np.diff(np.log(coarse.gain[::8]), append=np.log(coarse.gain[-1])))
        slopes = np.abs(np.diff(np.log(coarse.usual[::4])))
        return [
            math.log(float(steps.mean()) + 0.01),
            math.log(ranked(slopes) + 0.003),
            math.log(ranked(coarse.usual) / float(coarse.usual.min()) - 0.99),
        ]

    @cached_property
    def _full_scale(self) -> float:
        return NEAR_FULL_SCALE * float(np.abs(self._samples[::7].real).max())

    def _rows(self, start: int, end: int) -> slice:
        row, rows = RESOLUTIONS[0].row_samples, self._coarse.rows
        top = min(max(start // row, 0), rows - 1)
        return slice(top, min(max(end // row, top + 1), rows))

    def _envelope(self, box: Box, rows: slice) -> Floats:
        middle, half = RESOLUTIONS[0].position(box.center), box.width * RESOLUTIONS[0].bins / 2
        low, high = round(middle - half - 0.25), round(middle + half + 0.25)
        power = band_levels(self._coarse.power, rows.start, rows.stop, low, max(high, low + 1), 1)
        return np.sqrt(power)


_COMPARED = "power", "level", "width", "length"


def envelope_cues(
    spectrum: Periodogram, center: float, width: float, other_center: float, other_width: float
) -> list[float]:
    """The tones of FSK take turns; side lobes follow edges; images and harmonics follow all."""
    bins, other_bins = (max(round(each * spectrum.size), 12) for each in (width, other_width))
    size = fft.next_fast_len(2 * min(bins, other_bins))

    def baseband(center: float, bins: int) -> Samples:
        """Some whole number of samples for each of `size`, with its centre at 0 Hz."""
        low, total = round(spectrum.position(center) - bins / 2), -(-2 * bins // size) * size
        cut, padded = spectrum.cut(low, low + bins), np.zeros(total, np.complex64)
        padded[: bins - bins // 2], padded[-(bins // 2) :] = cut[bins // 2 :], cut[: bins // 2]
        return fft.ifft(padded, norm="forward", overwrite_x=True)

    traces = _traces(baseband(center, bins), baseband(other_center, other_bins), size)
    # Without the ends, which the periodogram tapers.
    used = slice(size // 12, max(int(size * spectrum.filled) - size // 12, size // 12 + 4))
    level, *others = (each[used] for each in traces)
    likeness = [_correlation(level, each) for each in others]
    independent = math.sqrt(len(level) / 2)
    return [
        1.0,
        likeness[0],
        math.asinh(likeness[0] * independent),
        math.asinh(abs(likeness[1]) * independent),
        math.asinh(likeness[2] * independent),
        math.log(float(level.std()) / (mean_of(level) + 1e-30) + 0.03),
    ]


def _scaled(samples: Samples) -> Samples:
    return samples / np.float32(np.abs(samples.view(np.float32)).max() + 1e-30)


@kernel
def _traces(own: Samples, other: Samples, size: int) -> Floats:
    """At `size` times: the one's power, and the other's power, frequency and rate of change."""
    traces = np.zeros((4, size), np.float32)
    for n in range(len(own)):
        traces[0, n * size // len(own)] += norm(own[n]) * size / len(own)
    for n in range(len(other)):
        at, following = n * size // len(other), other[n + 1 - len(other)]
        traces[1, at] += norm(other[n])
        traces[2, at] += (following * other[n].conjugate()).imag
        traces[3, at] += norm(following - other[n])
    return traces


@kernel
def _from_nearest_copy(center: float, width: float, other: float, other_width: float) -> float:
    nearest = np.inf
    for multiple in MULTIPLES:
        blur = width + np.sqrt(abs(multiple)) * other_width
        nearest = min(nearest, abs(wrapped(center - multiple * other)) / blur)
    return nearest


@kernel
def _correlation(a: Floats, b: Floats) -> float:
    a_mean, b_mean, both, a_power, b_power = mean_of(a), mean_of(b), 0.0, 0.0, 0.0
    for n in range(len(a)):
        x, y = a[n] - a_mean, b[n] - b_mean
        both, a_power, b_power = both + x * y, a_power + x * x, b_power + y * y
    return both / (np.sqrt(a_power * b_power) + 1e-30)
