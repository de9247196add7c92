"""Labelled examples from whole generated captures, and from boxes as the scanner cuts them out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..dsp.cutout import cut_out
from ..dsp.history import History
from ..dsp.periodogram import wrapped
from ..estimation.locators import Detected
from ..metadata import NOISE, UNKNOWN
from ..model import Samples
from ..modulations import CARRIER, traits
from ..synthesis.audio_captures import audio_capture, crowded_capture, discriminator_capture
from ..synthesis.captures import idle_capture, remote_capture
from ..synthesis.scenes import Box, Scene
from ..tuning import Measurement, Tuning
from ..tuning.segments import Segment, tuned_box, tuned_segments
from ..tuning.self_tuner import SelfTuner

LEAST_SIDEBANDS = 0.002  # of the power, noise included
LEAST_BAND_SNR = 0.1
LONGEST_CAPTURE, MOST_SEGMENTS = 1 << 17, 8


def capture_segments(random: np.random.Generator) -> Iterator[tuple[Segment, str | None]]:
    """What the tuner or the scanner would show the model of one capture, right or wrong."""
    draw, length = random.random(), int(random.integers(LONGEST_CAPTURE // 5, LONGEST_CAPTURE))
    if draw < 0.3:
        scene = remote_capture(random, length)
    elif draw < 0.48:
        scene = discriminator_capture(random, length // 4)
    elif draw < 0.62:
        scene = crowded_capture(random, LONGEST_CAPTURE)
    else:
        scene = audio_capture(random) if draw < 0.8 else idle_capture(random)
    iq = scene.iq[:LONGEST_CAPTURE]
    if random.random() < 0.5:
        segments = list(tuned_segments(SelfTuner(Tuning(), 4), iq))
    else:
        anywhere = Box(0, len(iq), random.uniform(-0.5, 0.5), 10 ** random.uniform(-2, 0))
        spurs = [replace(each, bandwidth=4e-4, snr=each.snr / 4e-4) for each in scene.spurs[:1]]
        boxes = [*scene.signals * 2, *scene.passbands, *spurs, *[anywhere] * (not scene.passbands)]
        segments = [
            part
            for at in random.permutation(len(boxes))[:MOST_SEGMENTS]
            for part in cut_out_segment(iq, _dwell(boxes[at], len(iq), random), random)
        ]
    for at in random.permutation(len(segments))[:MOST_SEGMENTS]:
        yield segments[at], _label(segments[at], scene)


def cut_out_segment(iq: Samples, box: Box, random: np.random.Generator) -> Iterator[Segment]:
    """From a box that is a little off, as the detector's are."""
    history = History()
    history.append(iq)
    center = wrapped(box.center + random.normal(0, 0.03) * box.bandwidth)
    scale = (0.35, 2) if traits(box.label).has_carrier else (0.8, 1.4)
    width = min(box.bandwidth * np.exp(random.uniform(*np.log(scale))), 1)
    snr = min(box.snr, 1e7) * 10 ** (random.normal() / 10) * min(box.bandwidth / width, 1)
    if box.end - box.start < 256:
        return
    cutout = cut_out(history, box.start, box.end, center, width, (np.inf, np.inf))
    located = Detected(cutout.own_frequency(center), width * cutout.decimation, snr)
    if tuned := tuned_box(cutout.samples, located, 4):
        samples, estimate, _ = tuned
        yield Segment(
            samples, box.start, box.end, Measurement(center, width, None, estimate.symbol_rate)
        )


def shows_only_a_tone(segment: Segment) -> bool:
    opening = segment.samples[:1024]
    power = np.abs(np.fft.fft(opening * np.hanning(len(opening)), 1024)) ** 2
    around = np.roll(power, 16 - power.argmax())
    return bool(around[:33].sum() > (1 - LEAST_SIDEBANDS) * power.sum())


def _dwell(box: Box, length: int, random: np.random.Generator) -> Box:
    count, end = int(10 ** random.uniform(2.8, 3.7) / box.bandwidth), min(box.end, length)
    start = box.start + int(random.integers(2) * random.random() * max(end - box.start - count, 0))
    return replace(box, start=start, end=min(start + count, end))


def _label(segment: Segment, scene: Scene) -> str | None:
    """None for a segment that would teach nothing true, such as a copy or a scrap of a signal."""
    center, width = segment.measured.center, segment.measured.bandwidth
    if center is None or width is None:
        return NOISE
    on_air = [
        each for each in scene.signals if each.start < segment.end and each.end > segment.start
    ]
    for each in on_air:
        seen = min(each.end, segment.end) - max(each.start, segment.start)
        is_on_it = abs(wrapped(center - each.center)) < max(each.bandwidth, width) / 4
        is_whole = width < 4 * each.bandwidth and (
            width > each.bandwidth / 2 or traits(each.label).has_carrier
        )
        is_plain = each.label != "OFDM" or segment.measured.symbol_rate
        if (
            is_on_it
            and is_whole
            and is_plain
            and seen > max(0.6 * (segment.end - segment.start), 100 / each.bandwidth)
        ):
            # Between packets the tuner may have only the noise.
            power = np.abs(scene.iq[segment.start : segment.end : 7]) ** 2
            is_on = power.mean() > 0.15 * np.mean(np.abs(scene.iq[each.start : each.end : 7]) ** 2)
            return (
                each.label
                if is_on and (each.label == CARRIER or not shows_only_a_tone(segment))
                else None
            )
    inside = [each for each in on_air if abs(wrapped(center - each.center)) < width / 2]
    if inside and width > 4 * max(each.bandwidth for each in inside):
        return _label_of_band(segment, inside, width)
    if any(min(each.end, segment.end) - max(each.start, segment.start) > 600 for each in on_air):
        return None
    spurs = [each for each in scene.spurs if abs(wrapped(center - each.center)) < width / 2]
    return CARRIER if len(spurs) == 1 and spurs[0].snr > width else NOISE


def _label_of_band(segment: Segment, inside: list[Box], width: float) -> str | None:
    """For a band that is far wider than any signal in it."""
    overlaps = [min(each.end, segment.end) - max(each.start, segment.start) for each in inside]
    energies = [each.snr * each.bandwidth * n for each, n in zip(inside, overlaps, strict=True)]
    snr = sum(energies) / (width * (segment.end - segment.start))
    if snr < LEAST_BAND_SNR:
        return NOISE
    if max(energies) > 0.8 * sum(energies):
        return None
    return inside[0].label if len({each.label for each in inside}) == 1 and snr > 1 else UNKNOWN
