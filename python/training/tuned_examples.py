"""Labelled examples that have been through the self-tuner, so that a model learns its habits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..metadata import NOISE
from ..model import Samples
from ..synthesis import Scenario, generate
from ..tuning import Tuning
from ..tuning.segments import Segment, tuned_segments
from ..tuning.self_tuner import SelfTuner
from .mixture import Mixture, pick_scenario

BAND_HINTS, RATE_HINTS = 0.25, 0.05  # shares of the examples
WITHOUT_SYMBOLS = ("OFDM", "LoRa", "AM", "SSB", "FM", "CW", "DSB", NOISE)
WITH_CARRIER = ("OOK", "AM", "CW")
LONGEST_INPUT = 1 << 18
FEWEST_SAMPLES = 64
LEAST_SIDEBANDS = 0.002  # of the power, noise included
EARLIEST_SPLIT = 1024  # samples; a first observation lasts at least about this long

Truth = dict[str, Any]


def tuned_examples(
    mixture: Mixture, lengths: Sequence[int], context: int, random: np.random.Generator
) -> Iterator[tuple[Samples, str]]:
    """Yield samples, with `context` before them, and their label, without end.

    Each signal is made about one of `lengths` long once tuned, or as long as its `duration` says.
    """
    while True:
        truth, iq = _draw(pick_scenario(mixture, random), random.choice(lengths), random)
        for segment in tuned_segments(SelfTuner(_hints(truth, random), 4), iq):
            if len(segment.samples) >= FEWEST_SAMPLES and (label := _label(segment, truth)):
                samples = np.pad(segment.samples, (context, 0))
                # Later observations start in mid-signal, with a tuner that has settled.
                room = len(segment.samples) - EARLIEST_SPLIT - FEWEST_SAMPLES
                if room > 0 and not truth["duration"] and random.random() < 0.4:
                    split = EARLIEST_SPLIT + int(random.integers(room))
                    yield samples[split:], label
                    samples = samples[: context + split // 256 * 256]
                yield samples, label


def _draw(scenario: Scenario, length: int, random: np.random.Generator) -> tuple[Truth, Samples]:
    seed = int(random.integers(2**63))
    truth = {name: column[0] for name, column in generate(scenario, 1, 1, seed=seed).truth.items()}
    rate = max(4 / truth["samples_per_symbol"], 2.2 * truth["bandwidth"])
    if truth["label"] == "OOK":
        rate = 4 / truth["samples_per_symbol"]
    count = truth["onset"] + length * random.uniform(0.8, 1.25) / rate
    if truth["duration"]:
        count = truth["onset"] + truth["duration"] * random.uniform(1, 2) + random.integers(4000)
    return truth, generate(scenario, 1, int(min(count, LONGEST_INPUT)), seed=seed).iq[0]


def _hints(truth: Truth, random: np.random.Generator) -> Tuning:
    """What a user might say: usually nothing, and otherwise something a little off."""
    label, width, draw = truth["label"], truth["bandwidth"], random.random()
    center = (truth["carrier_offset"] + random.normal(0, 0.04) * width + 0.5) % 1 - 0.5
    if draw < BAND_HINTS:
        least = 0.3 if label in WITH_CARRIER else 0.8
        return Tuning(1.0, center, min(width * np.exp(random.uniform(*np.log([least, 1.5]))), 1))
    if draw > 1 - RATE_HINTS and label not in WITHOUT_SYMBOLS and truth["samples_per_symbol"] > 1.6:
        return Tuning(1.0, center, None, 1 / truth["samples_per_symbol"])
    return Tuning()


def _label(segment: Segment, truth: Truth) -> str | None:
    """None for a segment that would teach nothing true, such as a scrap or a neighbour."""
    end = truth["onset"] + (truth["duration"] or np.inf)
    heard = min(segment.end, end) - max(segment.start, truth["onset"])
    center, width = segment.measured.center, truth["bandwidth"]
    if center is None:
        return NOISE
    drift = abs(truth["carrier_drift"]) * segment.end
    if abs((center - truth["carrier_offset"] + 0.5) % 1 - 0.5) > 0.6 * width + drift:
        return None if truth["adjacent"] or (heard > 0 and truth["label"] != NOISE) else NOISE
    if heard <= 0:
        return NOISE if segment.start < end - 512 or segment.start > end + 4096 else None
    if truth["label"] == "OFDM" and segment.measured.symbol_rate is None:
        return None  # without its prefix, it must not be told from noise by guesswork
    if truth["label"] in ("AM", "FM") and _shows_only_a_tone(segment):
        return None  # in a pause, and tuned as a bare carrier is
    return truth["label"] if heard * width > 20 else None


def _shows_only_a_tone(segment: Segment) -> bool:
    power = (
        np.abs(np.fft.fft(segment.samples[:1024] * np.hanning(len(segment.samples[:1024])))) ** 2
    )
    around = np.roll(power, 16 - power.argmax())
    return bool(around[:33].sum() > (1 - LEAST_SIDEBANDS) * power.sum())
