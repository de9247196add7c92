"""What every receiver starts from: the signal's spectrum, the noise beside it, and its centre."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..model import Floats, Samples

FEWEST_SAMPLES, CELLS = 64, 128
TAPERED_SHARE = 16
# The tuner puts a signal within 0.17 cycles a sample, and for a faint one passes this much more.
SHOULDER = round(0.185 * CELLS), round(0.24 * CELLS)
LEAST_GAIN = 0.15


class Baseband:
    """An observation at unit power."""

    def __init__(self, samples: Samples) -> None:
        self.count = max(len(samples), FEWEST_SAMPLES)
        self.size = fft.next_fast_len(max(self.count, 2 * CELLS))
        rows = _plain_and_tapered(samples, self.count, self.size)
        self.samples: Samples = rows[0, : self.count]
        self.bins, tapered = fft.fft(rows)
        self.power, self.cells = _spectrum(tapered)
        """Shares of the power, from the lowest frequency up: in each bin, and in CELLS cells."""
        self.floor, self.center, wiener, levelling = _filters(self.cells)
        """The noise's share of the power in each cell, and the middle of the signal's band."""
        shift = round(self.center * self.size)
        rows = fft.ifft(_weighted(self.bins, wiener, levelling, shift), overwrite_x=True)
        self.filtered: Samples = rows[0, : self.count]
        """Centred, and with less of the noise beside the signal."""
        self.levelled: Samples = rows[1, : self.count]
        """With its band's edges as strong as its middle, since they carry the symbol clock."""


@kernel
def _plain_and_tapered(samples: Samples, count: int, size: int) -> Samples:
    energy = 1e-70
    for value in samples:
        energy += norm(np.complex128(value))
    rows, gain = np.zeros((2, size), np.complex64), np.sqrt(count / energy)
    ramp = count // TAPERED_SHARE
    for n in range(len(samples)):
        rows[0, n] = rows[1, n] = samples[n] * gain
    for n in range(ramp):
        along = (n + 0.5) / ramp
        height = np.float32(along * along * (3 - 2 * along))
        rows[1, n] *= height
        rows[1, count - 1 - n] *= height
    return rows


@kernel
def _spectrum(bins: Samples) -> tuple[Floats, Floats]:
    size, total = len(bins), 1e-20
    power, cells = np.empty(size, np.float32), np.empty(CELLS, np.float32)
    for k in range(size):
        power[k] = norm(bins[k - size // 2])
        total += power[k]
    for k in range(size):
        power[k] /= total
    for cell in range(CELLS):
        first, end = cell * size // CELLS, (cell + 1) * size // CELLS
        cells[cell] = power[first:end].sum() * size / CELLS / (end - first) + 1e-12
    return power, cells


@kernel
def _filters(cells: Floats) -> tuple[float, float, Floats, Floats]:
    middle, (near, far) = CELLS // 2, SHOULDER
    below, above = cells[middle - far : middle - near], cells[middle + near : middle + far]
    lower, upper = below.sum() / (far - near), above.sum() / (far - near)
    # One side may hold a neighbour, or the skirt of a signal that is off centre.
    floor = min((lower + upper) / 2, 1.2 * min(lower, upper))
    smooth, typical = np.zeros(CELLS, np.float32), 0.0
    for cell in range(CELLS):
        for apart in range(-3, 4):
            smooth[cell] += (4 - abs(apart)) / 16 * cells[(cell + apart) % CELLS]
        typical += smooth[cell] * cells[cell]
    # A band that is wider than the tuner meant it to be is not all noise.
    noise = min(floor, 0.75 * typical)
    wiener, levelling = np.empty(CELLS, np.float32), np.empty(CELLS, np.float32)
    moment, weight, kept = 0.0, 1e-20, 1e-20
    for cell in range(CELLS):
        excess = max(smooth[cell] - noise, 0)
        wiener[cell] = max(excess / smooth[cell], LEAST_GAIN)
        levelling[cell] = np.sqrt(excess + 0.02 * noise) / (smooth[cell] + 0.03 * typical)
        kept += wiener[cell] ** 2 * cells[cell]
        # Capped, so that the band's edges place its centre and an echo's ripple does not.
        height = min(excess, 0.4 * typical)
        moment, weight = moment + height * (cell + 0.5 - middle) / CELLS, weight + height
    for cell in range(CELLS):
        wiener[cell] /= np.sqrt(kept)
    return floor, moment / weight, wiener, levelling


@kernel
def _weighted(bins: Samples, first: Floats, second: Floats, shift: int) -> Samples:
    """The bins through two filters, whose gains are given by cell, moved down by `shift`."""
    size = len(bins)
    rows = np.empty((2, size), np.complex64)
    for k in range(-(size // 2), size - size // 2):
        position = min(max((k / size + 0.5) * CELLS - 0.5, 0), CELLS - 1.001)
        cell, to = int(position), k - shift
        part = np.float32(position - cell)
        rows[0, to] = bins[k] * (first[cell] + part * (first[cell + 1] - first[cell]))
        rows[1, to] = bins[k] * (second[cell] + part * (second[cell + 1] - second[cell]))
    return rows
