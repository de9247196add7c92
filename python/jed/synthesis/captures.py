"""The population of whole captures, as users bring them, with one box for each transmission."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import fft, signal

from ..dsp.periodogram import power_of
from .audio_captures import audio_capture
from .equipment import HALF_THE_LEVELS, SHORTEST, Capture, new_seed
from .receiver import Receiver
from .scenario import Scenario, generate
from .scenes import Box, Scene, compose


def random_capture(random: np.random.Generator) -> Scene:
    """A remote, a mixture of remotes, audio, a very strong signal, or an idle receiver."""
    kinds = (remote_capture, mixed_capture, audio_capture, strong_capture, idle_capture)
    return kinds[random.choice(len(kinds), p=[0.45, 0.15, 0.15, 0.15, 0.1])](random)


def remote_capture(random: np.random.Generator, length: int = 0, reach: float = 0.5) -> Scene:
    """One remote control or sensor, within `reach` of 0 Hz, through an 8-bit dongle."""
    draw = Capture(random, length)
    peak = 10 ** (random.triangular(3, 30, 52) / 20)
    # Four in five saturate. Only the lowest gains keep the noise itself from doing so.
    drive = draw.spread(1.2, 10) if draw.chance(0.8) else draw.spread(0.1, 0.9)
    full_scale = float(np.clip(peak / drive, 1.6, 250))
    return draw.compose([draw.remote(peak, reach)], draw.dongle(full_scale))


def mixed_capture(random: np.random.Generator) -> Scene:
    """Several remotes' captures, each with its own noise and harmonics, side by side.

    `passbands` says where each one's noise lies.
    """
    factor, size = int(random.choice([4, 8])), 1 << int(random.choice([18, 18, 19, 19, 20]))
    bins, count = size // factor, int(random.integers(2, min(factor, 5) + 1))
    # Each has a slot of its own, and what room is left over lies between them.
    slack = np.sort(random.uniform(0, factor - count, count))
    firsts = ((np.arange(count) + slack) * bins).astype(int) - size // 2
    spectrum = generate(Scenario(modulations="noise"), 1, size, seed=new_seed(random)).iq[0]
    weakest_db, taper = random.uniform(-3, 15), signal.windows.tukey(bins, 0.15).astype(np.float32)
    mixed = Scene(spectrum, [])
    for first in firsts:
        part = remote_capture(random, int(bins * random.uniform(0.3, 1)), reach=0.38)
        (box,) = part.signals
        margin = int(random.choice([0, 300, 2000]))
        start, end = max(box.start - margin, 0), min(box.end + margin, len(part.iq))
        at = int(random.integers(bins - (end - start) + 1))
        own = np.pad(part.iq[start:end], (at, bins - at - (end - start)))
        gain = 10 ** ((weakest_db + random.uniform(0, 20)) / 10)
        gain /= float(power_of(part.iq[start:end]).mean())
        own = fft.fftshift(fft.fft(own, norm="ortho")) * taper * np.float32(gain**0.5)
        spectrum[(first + np.arange(bins)) % size] += own
        slot = Box(at * factor, (at + end - start) * factor, (first + bins / 2) / size, 1 / factor)
        mixed.passbands.append(slot)
        level = box.level * gain
        box = replace(box, level=level, snr=1 / (1 / box.snr + 1 / level))
        mixed.signals.append(_moved(box, start, slot))
        mixed.ghosts.extend(_moved(each, start, slot) for each in part.ghosts)
        mixed.spurs.extend(_moved(each, start, slot) for each in part.spurs)
    return replace(mixed, iq=fft.ifft(spectrum, norm="ortho"))


def strong_capture(random: np.random.Generator, length: int = 0, pairs: float = 0.35) -> Scene:
    """One clean signal of any class, far above the noise, and in some `pairs` a second."""
    # Longer signals are made at a low rate, without their far side lobes.
    draw = Capture(random, length or int(random.integers(SHORTEST, 1 << 17)))
    first = draw.strong()
    second = [draw.second(first)] if draw.chance(pairs) else []
    receiver = Receiver(response=draw.roll_off() if draw.chance(0.25) else None)
    return draw.compose([first, *filter(None, second)], receiver)


def lobed_capture(random: np.random.Generator) -> Scene:
    """A simulation of unshaped or crudely shaped pulses, whose side lobes fill the stream."""
    length, period = int(2 ** random.uniform(14.5, 18)), int(2 ** random.uniform(1, 7.5))
    label, is_steady = (
        str(random.choice(["BPSK", "QPSK", "OOK", "FSK", "16QAM"])),
        random.random() < 0.6,
    )
    first, end = (
        (0, length)
        if is_steady
        else np.sort(random.integers(length // 3, size=2) * [1, -1] % length)
    )
    symbols = generate(
        Scenario("symbol", modulations="BPSK" if label in ("OOK", "FSK") else label, snr_db=np.inf),
        1,
        length // period + 1,
        seed=new_seed(random),
    ).iq[0]
    levels = np.repeat(symbols + (label == "OOK"), period)[first:end]
    center, width = random.choice([0, random.uniform(-0.45, 0.45)]), min(1.8 / period, 0.95)
    if label == "FSK":
        deviation = min(2 ** random.uniform(-2, 3) / period, 0.3)
        levels, width = (
            np.exp(2j * np.pi * deviation * np.cumsum(levels.real)),
            min(2 * deviation + width / 2, 0.95),
        )
    elif period < 16 and random.random() < 0.5:
        levels, width = (
            signal.lfilter(
                signal.firwin(
                    int(period * random.uniform(3, 12)), 0.6 / period, window="boxcar", fs=1
                ),
                1,
                levels,
            ),
            1.3 / period,
        )
    snr = 10 ** (random.uniform(10, random.choice([40, 100])) / 10)
    scene = compose([], length, seed=new_seed(random))
    scene.iq[first:end] += (
        snr**0.5 * levels * np.exp(2j * np.pi * center * np.arange(len(levels)))
    ).astype(np.complex64)
    return replace(
        scene, signals=[Box(int(first), int(end), center, width, snr / width, label, snr / width)]
    )


def idle_capture(random: np.random.Generator) -> Scene:
    """Only a receiver's noise and faults."""
    draw = Capture(random)
    # I and Q each have an RMS of 0.707.
    lsbs = random.uniform(0.2, 1) if draw.chance(0.4) else draw.spread(1, 50)
    return draw.compose([], draw.dongle(HALF_THE_LEVELS * 0.5**0.5 / lsbs))


def _moved(box: Box, start: int, slot: Box) -> Box:
    """Where a box of a narrow capture lies, once that is put in `slot` from sample `start` on."""
    factor = round(1 / slot.bandwidth)
    return replace(
        box,
        start=slot.start + max(box.start - start, 0) * factor,
        end=min(slot.start + (box.end - start) * factor, slot.end),
        center=slot.center + box.center / factor,
        bandwidth=box.bandwidth / factor,
    )
