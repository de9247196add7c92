"""The paper's claims, each judged from a study's results by a stated test."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np

from ...evaluation.metrics import Z
from . import published
from .experiments import RATES, Results

HELD, FAILED, UNRESOLVED, UNAFFORDABLE = (
    "held",
    "did not hold",
    "too close to call",
    "beyond the budget",
)


@dataclass(frozen=True)
class Claim:
    text: str
    verdict: str
    evidence: str


def accuracy(network: Results, length: int) -> float:
    return network["tested"][str(length)]["accuracy"]


def f1_gap(network: Results, length: int) -> float:
    """The bias: the larger gap in F1 between QPSK and 8PSK, or between the QAMs."""
    f1 = network["tested"][str(length)]["f1"]
    return max(abs(f1["QPSK"] - f1["8PSK"]), abs(f1["16QAM"] - f1["64QAM"]))


def most_biased(results: Results, trained: int) -> Results:
    return max(_siblings(results, "nuisance", trained), key=lambda each: f1_gap(each, 1024))


def _siblings(results: Results, scenario: str, trained: int) -> list[Results]:
    return [n for n in results["networks"] if (n["scenario"], n["length"]) == (scenario, trained)]


def best_stop(stopping: Results) -> Results:
    return max((point for row in stopping["grid"] for point in row), key=lambda p: p["accuracy"])


def sampling_noise(examples: float) -> float:
    """The 95% margin of a difference between two accuracies near a half."""
    return Z * (0.5 / examples) ** 0.5


def judge(results: Results) -> list[Claim]:
    noise = sampling_noise(results["preset"]["test_examples"])
    return [
        *_bound_claims(results, noise),
        *_length_claims(results, noise),
        *_stop_claims(results, noise),
    ]


def _by_margin(margin: float, noise: float) -> str:
    return HELD if margin > noise else FAILED if margin < -noise else UNRESOLVED


def _exceeds(text: str, more: float, less: float, noise: float) -> Claim:
    return Claim(text, _by_margin(more - less, noise), f"{more:.1%} against {less:.1%}")


def _bound_claims(results: Results, noise: float) -> list[Claim]:
    bound = {int(count): each["accuracy"] for count, each in results["bound"]["by_symbols"].items()}
    symbol, sample = results["best"]["symbol"], results["best"]["sample"]
    short, long = symbol[0], symbol[-1]
    nearest = min(
        bound[int(length) // rate] - each["accuracy"]
        for rate, networks in ((1, symbol), (2, sample))
        for network in networks
        for length, each in network["tested"].items()
    )

    def mean_accuracy(like: Results, length: int) -> float:
        return fmean(
            accuracy(each, length) for each in _siblings(results, like["scenario"], like["length"])
        )

    distance = np.abs(np.subtract(results["softmax"]["softmax"], results["softmax"]["posterior"]))
    return [
        Claim(
            "No network beats the bound for the symbols it has seen",
            HELD if nearest > -noise else FAILED,
            f"the nearest is {nearest:.1%} under it",
        ),
        _exceeds(
            f"Trained on {short['length']} symbols and shown 512, a network beats the bound for 64",
            accuracy(short, 512),
            bound[64],
            noise,
        ),
        _exceeds(
            f"On 512 symbols, training on {long['length']} beats training on {short['length']}",
            accuracy(long, 512),
            accuracy(short, 512),
            noise,
        ),
        _exceeds(
            "Samples beat symbols, with 64 symbols and the same networks",
            mean_accuracy(sample[0], 128),
            mean_accuracy(short, 64),
            noise,
        ),
        Claim(
            "Mean softmax is near the mean posterior (taken as within 0.05 on average)",
            HELD if distance.mean() < 0.05 else FAILED,
            f"{distance.mean():.3f} on average, {distance.max():.2f} at worst",
        ),
    ]


def _length_claims(results: Results, noise: float) -> list[Claim]:
    short, long = results["best"]["nuisance"][0], results["best"]["nuisance"][-1]
    gains = [accuracy(each, 2048) - accuracy(each, 512) for each in (long, short)]
    steps = [
        net["tested"][str(symbols * low)]["by_rate"][str(low)]
        - net["tested"][str(symbols * high)]["by_rate"][str(high)]
        for net in (short, long)
        for symbols in (32, 64, 128, 256)
        for low, high in pairwise(RATES)
    ]
    biased = [most_biased(results, each["length"]) for each in (short, long)]
    gaps = [np.mean([f1_gap(each, length) for each in biased]) for length in (1024, 128)]
    outside = [
        np.mean(
            [
                point["stop"]["accuracy"]
                for name in ("snr_db", "carrier_offset")
                for point in stopping["combinations"][1][name]
                if point["in_training_range"] is False
            ]
        )
        for stopping in reversed(results["stopping"])
    ]
    return [
        _exceeds(
            "Short training wins on 128 samples", accuracy(short, 128), accuracy(long, 128), noise
        ),
        _exceeds(
            "Long training wins on 2048 samples", accuracy(long, 2048), accuracy(short, 2048), noise
        ),
        _exceeds("Long training gains more from 512 samples to 2048", gains[0], gains[1], noise),
        _exceeds(
            "Long training does better outside the training range", outside[0], outside[1], noise
        ),
        Claim(
            "At equal symbols, lower oversampling always wins",
            HELD if min(steps) > 0 else _by_margin(min(steps), noise * len(RATES) ** 0.5),
            f"in {sum(step > 0 for step in steps)} of {len(steps)} comparisons",
        ),
        Claim(
            "A biased network's bias grows with the test length",
            _by_margin(float(gaps[0] - gaps[1]), 3 * noise),
            f"F1 gap {gaps[0]:.2f} on 1024 samples, {gaps[1]:.2f} on 128",
        ),
    ]


def _stop_claims(results: Results, noise: float) -> list[Claim]:
    grids = np.array(
        [[[p["accuracy"] for p in row] for row in each["grid"]] for each in results["stopping"]]
    )
    spread = np.ptp(grids, axis=1).mean()
    short, long = results["stopping"]
    return [
        _stop_gain("short", short, noise),
        _stop_gain("long", long, noise),
        Claim(
            "Delta hardly affects accuracy (taken as under 2 points)",
            HELD if spread < 0.02 else FAILED,
            f"a mean spread of {spread:.1%}",
        ),
        _easy_stop_soonest(long),
        _best_stop_reached(long, FAILED if results["preset"]["name"] == "full" else UNAFFORDABLE),
    ]


def judge_shipped(stopping: Results) -> list[Claim]:
    """The claims that are about one network trained on 1024 samples."""
    fixed = {each["mean_samples"]: each for each in stopping["fixed"]}
    noise, theirs = sampling_noise(fixed[1024]["examples"]), published.by_length(1024)
    return [
        *(
            Claim(
                f"Trained on 1024 samples, it gets {theirs[length]:.0%} on {length}",
                HELD if fixed[length]["interval"][1] >= theirs[length] else UNAFFORDABLE,
                f"{fixed[length]['accuracy']:.1%}",
            )
            for length in (128, 1024, 2048)
        ),
        _exceeds(
            "It goes on gaining past its training length",
            fixed[2048]["accuracy"],
            fixed[1024]["accuracy"],
            noise,
        ),
        _stop_gain("long", stopping, noise),
        _easy_stop_soonest(stopping),
        _best_stop_reached(stopping, UNAFFORDABLE),
    ]


def _stop_gain(training: str, stopping: Results, noise: float) -> Claim:
    best, gain = best_stop(stopping), published.STOP_GAINS[training]
    fixed = np.interp(
        best["mean_samples"],
        [each["mean_samples"] for each in stopping["fixed"]],
        [each["accuracy"] for each in stopping["fixed"]],
    )
    return Claim(
        f"With {training} training, delta-threshold gains {gain:.0%} on a fixed length as long",
        _by_margin(best["accuracy"] - fixed - gain, noise),
        f"{best['accuracy']:.1%} against {fixed:.1%}",
    )


def _easy_stop_soonest(stopping: Results) -> Claim:
    broken_down = stopping["combinations"][0]
    samples = {label: each["mean_samples"] for label, each in broken_down["modulation"].items()}
    by_snr = {each["value"]: each["stop"]["mean_samples"] for each in broken_down["snr_db"]}
    others = min(count for label, count in samples.items() if label != "BPSK")
    return Claim(
        "BPSK and strong signals stop soonest",
        HELD if samples["BPSK"] < others and by_snr[10] < by_snr[0] else FAILED,
        f"BPSK {samples['BPSK']:.0f} samples, the rest {others:.0f} or more; "
        f"{by_snr[10]:.0f} at 10 dB, {by_snr[0]:.0f} at 0 dB",
    )


def _best_stop_reached(stopping: Results, otherwise: str) -> Claim:
    reached, (wanted, wanted_samples) = best_stop(stopping), published.BEST_STOP[1024]
    return Claim(
        f"The plain LSTM reaches {wanted:.0%}, after a mean of {wanted_samples} samples",
        HELD if reached["interval"][1] >= wanted else otherwise,
        f"{reached['accuracy']:.1%} after {reached['mean_samples']:.0f}",
    )
