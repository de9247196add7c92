"""Labelled examples that have been through the self-tuner, so that a model learns its habits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..dsp.periodogram import wrapped
from ..estimation.estimate import patience
from ..metadata import NOISE
from ..model import Samples
from ..modulations import traits
from ..synthesis.scenario import Scenario, generate
from ..synthesis.scenes import Box
from ..tuning import Tuning
from ..tuning.segments import Segment, tuned_segments
from ..tuning.self_tuner import SelfTuner
from .capture_examples import capture_segments, cut_out_segment, shows_only_a_tone
from .mixture import Mixture, pick_scenario

# Shares of the examples: with a user's hints, and cut out as the scanner does.
BAND_HINTS, RATE_HINTS, CUT_OUT = 0.1, 0.05, 0.45
PATIENT = 0.7  # the share of faint signals that last as long as their evidence needs
LONGEST_INPUT, LONGEST_FAINT_INPUT = 1 << 18, 1 << 19
FEWEST_SAMPLES = 64
FEW_SUBCARRIERS = 64
LONGEST_SPLIT = 1 << 14  # samples; a longer example is there for its length
EARLIEST_SPLIT = 1024  # samples; a first observation lasts at least about this long

Truth = dict[str, Any]


def tuned_examples(
    mixture: Mixture,
    lengths: Sequence[int],
    context: int,
    random: np.random.Generator,
    captures: float = 0,
) -> Iterator[tuple[Samples, str]]:
    """Yield samples, with `context` before them, and their label, without end.

    Each signal is made about one of `lengths` long once tuned, or as long as its `duration` says.
    A share of the draws, `captures`, is of whole captures instead.
    """
    while True:
        if random.random() < captures:
            labelled, may_split = list(capture_segments(random)), True
        else:
            truth, iq = _draw(pick_scenario(mixture, random), random.choice(lengths), random)
            labelled = [(each, _label(each, truth)) for each in _segments(truth, iq, random)]
            may_split = not truth["duration"]
        for segment, label in labelled:
            if len(segment.samples) >= FEWEST_SAMPLES and label:
                samples = np.pad(segment.samples, (context, 0))
                # Later observations start in mid-signal, with a tuner that has settled.
                room = len(segment.samples) - EARLIEST_SPLIT - FEWEST_SAMPLES
                if 0 < room < LONGEST_SPLIT and may_split and random.random() < 0.5:
                    split = EARLIEST_SPLIT + int(random.integers(room))
                    yield samples[split:], label
                    samples = samples[: context + split // 256 * 256]
                yield samples, label


def _segments(truth: Truth, iq: Samples, random: np.random.Generator) -> Iterator[Segment]:
    if random.random() > CUT_OUT:
        return tuned_segments(SelfTuner(_hints(truth, random), 4), iq)
    start, width, snr_db = int(truth["onset"]), truth["bandwidth"], truth["snr_db"]
    end = int(min(start + (truth["duration"] or np.inf), len(iq)))
    if truth["label"] == NOISE and truth["noise_band"] == "none":
        # Noise is cut out too, wherever a receiver makes it look like something.
        width, snr_db = 10 ** random.uniform(-2.5, 0), random.uniform(-8, 8)
    box = Box(start, end, truth["carrier_offset"], width, 10 ** (snr_db / 10), truth["label"])
    return cut_out_segment(iq, box, random)


def _draw(scenario: Scenario, length: int, random: np.random.Generator) -> tuple[Truth, Samples]:
    seed = int(random.integers(2**63))
    truth = {name: column[0] for name, column in generate(scenario, 1, 1, seed=seed).truth.items()}
    rate = max(4 / truth["samples_per_symbol"], 2.2 * truth["bandwidth"])
    if truth["label"] == "OOK":
        rate = 4 / truth["samples_per_symbol"]
    wait = patience(10 ** (truth["snr_db"] / 10)) ** 1.3 if random.random() < PATIENT else 1
    # Unless it has a band of its own, noise has no SNR.
    wait = 1 if truth["label"] == NOISE and truth["noise_band"] == "none" else wait
    # One sweep does not show whether the next carries data.
    sweeps = min(2 ** truth["spreading_factor"] * random.uniform(-12, 20), 1 << 15)
    # Nor does one OFDM symbol show that its prefix recurs.
    prefixes = min(truth["subcarriers"] * random.uniform(4, 50), 1 << 17)
    tuned = min(max(length * random.uniform(0.8, 1.25) * wait, sweeps, prefixes), LONGEST_INPUT)
    count = truth["onset"] + truth["lead_in"] * truth["samples_per_symbol"] + tuned / rate
    if truth["duration"]:
        count = truth["onset"] + truth["duration"] * random.uniform(1, 2) + random.integers(4000)
    count = min(count, LONGEST_FAINT_INPUT if wait > 1 else LONGEST_INPUT)
    return truth, generate(scenario, 1, int(count), seed=seed).iq[0]


def _hints(truth: Truth, random: np.random.Generator) -> Tuning:
    """What a user might say: usually nothing, and otherwise something a little off."""
    label, width, draw = truth["label"], truth["bandwidth"], random.random()
    center = wrapped(truth["carrier_offset"] + random.normal(0, 0.04) * width)
    if draw < BAND_HINTS:
        least = 0.3 if traits(label).has_carrier else 0.8
        return Tuning(1.0, center, min(width * np.exp(random.uniform(*np.log([least, 1.5]))), 1))
    if draw > 1 - RATE_HINTS and traits(label).receiver and truth["samples_per_symbol"] > 1.6:
        return Tuning(1.0, center, None, 1 / truth["samples_per_symbol"])
    return Tuning()


def _label(segment: Segment, truth: Truth) -> str | None:
    """None for a segment that would teach nothing true, such as a scrap or a neighbour."""
    end = truth["onset"] + (truth["duration"] or np.inf)
    seen = min(segment.end, end) - max(segment.start, truth["onset"])
    center, width = segment.measured.center, truth["bandwidth"]
    if center is None:
        return NOISE
    drift = abs(truth["carrier_drift"]) * segment.end
    if abs(wrapped(center - truth["carrier_offset"])) > 0.6 * width + drift:
        return None if truth["adjacent"] or (seen > 0 and truth["label"] != NOISE) else NOISE
    if seen <= 0:
        return NOISE if segment.start < end - 512 or segment.start > end + 4096 else None
    is_noise_like = truth["loading"] < 0.3 and truth["subcarriers"] > FEW_SUBCARRIERS
    if truth["label"] == "OFDM" and segment.measured.symbol_rate is None and is_noise_like:
        return None  # without its prefix, it must not be told from noise by guesswork
    may_idle = truth["label"] in ("AM", "FM") or truth["lead_in"]
    if may_idle and shows_only_a_tone(segment):
        return None  # in a pause or a lead-in, and tuned as a bare carrier is
    if seen < (truth["lead_in"] + 10) * truth["samples_per_symbol"] and truth["lead_in"]:
        return None
    return truth["label"] if seen * width > 20 else None
