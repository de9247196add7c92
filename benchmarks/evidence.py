"""How `general` does as evidence adds up, with no hints.

Usage: evidence.py TEST [--model M] [--count N] [--seed S] [--plot PNG]. SNR is within the band that
holds 99% of the signal's power.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from gnuradio import jed
from tally import Tally, answer, parser_for, share

COMMON = "BPSK", "QPSK", "8PSK", "16QAM", "MSK", "FSK", "4FSK"
PAPERS_FIVE = jed.Scenario("nuisance").labels
STEADY: dict[str, Any] = {"doppler": 0, "phase_noise": 0}
FAINT: list[tuple[int, int, dict[str, Any]]] = [
    (0, 16_000, STEADY),
    (-3, 64_000, STEADY),
    (0, 16_000, {}),
]
CURVE_DB = -6, -3, 0, 3, 6, 10, 15, 20


def signals(
    label: str, symbols: int, count: int, seed: int, **settings: Any
) -> Iterator[tuple[np.ndarray, float]]:
    """Each with its samples a symbol."""
    scenario = jed.Scenario("general", modulations=label, samples_per_symbol=(4, 10), **settings)
    seed = 100 * seed + COMMON.index(label)
    for index, rate in enumerate(
        jed.generate(scenario, count, 1, seed=seed).truth["samples_per_symbol"]
    ):
        yield jed.generate(scenario, 1, int(symbols * rate), seed=seed, first=index).iq[0], rate


def accepted(label: str) -> tuple[str, ...]:
    return (label, "QAM?") if label == "16QAM" else (label,)


def faint(model: jed.Model, options: argparse.Namespace) -> None:
    for snr_db, symbols, carrier in FAINT:
        for find in (jed.classify, jed.scan):
            tally = Tally()
            for label in COMMON:
                for iq, _ in signals(
                    label, symbols, options.count, options.seed, snr_db=snr_db, **carrier
                ):
                    tally.add(label, answer(find(iq, model=model)), accepted(label))
            kind = "steady" if carrier else "drifting"
            print(f"{find.__name__}, {snr_db} dB, {symbols} symbols, {kind}: {tally}", flush=True)


def prompt(model: jed.Model, options: argparse.Namespace) -> None:
    for rolloff in ("0.35", "0.15:0.5"):
        lengths = [
            decision.count / rate
            for label in COMMON[:2]
            for iq, rate in signals(
                label, 3000, options.count, options.seed, snr_db=20, rolloff=rolloff
            )
            for decision in jed.classify(iq, model=model)[:1]
        ]
        print(
            f"BPSK and QPSK at 20 dB, roll-off {rolloff}: {np.mean(lengths):.0f} symbols to decide"
        )


def paper(model: jed.Model, options: argparse.Namespace) -> None:
    """The likeliest of the five, with each decision weighted by its length."""
    made, hits = jed.generate("nuisance", 50 * options.count, 2048, seed=options.seed), 0
    for iq, label in zip(made.iq, made.truth["label"], strict=True):
        decisions = jed.classify(iq, model=model, rule="fixed:8192", labels=PAPERS_FIVE)
        sums = [
            sum(each.count * each.probabilities[name] for each in decisions) for name in PAPERS_FIVE
        ]
        hits += PAPERS_FIVE[np.argmax(sums)] == label
    print("The paper's scenario after 2048 samples:", share(hits, len(made.iq)))


def curve(model: jed.Model, options: argparse.Namespace) -> None:
    """Of the first decision on 64,000 symbols of each common class."""
    import matplotlib.pyplot as plt

    figure, (upper, lower) = plt.subplots(
        2, 1, sharex=True, figsize=(6.4, 5.4), layout="constrained"
    )
    rows = []
    for snr_db in CURVE_DB:
        tally, lengths = Tally(), []
        for label in COMMON:
            for iq, rate in signals(
                label, 64_000, options.count, options.seed, snr_db=snr_db, **STEADY
            ):
                decision = _first_decision(model, iq)
                tally.add(label, answer([decision]), accepted(label))
                lengths.append((decision.start + decision.count) / rate)
        rows.append((tally.right / tally.total, tally.misnamed / tally.total, np.mean(lengths)))
        print("{} dB: right {:.1%}, misnamed {:.1%}, {:.0f} symbols".format(snr_db, *rows[-1]))
    right, misnamed, symbols = np.array(rows).T
    upper.plot(CURVE_DB, 100 * right, "o-", label="Right")
    upper.plot(CURVE_DB, 100 * misnamed, "s-", label="Misnamed")
    upper.set(ylabel="Share of signals (%)", ylim=(-3, 103))
    upper.legend(loc="center right")
    lower.semilogy(CURVE_DB, symbols, "o-")
    lower.set(xlabel="SNR in the band (dB)", ylabel="Mean symbols to decide", xticks=CURVE_DB)
    for axes in (upper, lower):
        axes.grid(alpha=0.3, which="both")
    figure.savefig(options.plot, dpi=100)


def _first_decision(model: jed.Model, iq: np.ndarray) -> jed.Decision:
    """The first that is not of noise, or else the last."""
    engine = jed.Engine(model)
    for first in range(0, len(iq), 1 << 13):
        for decision in engine.push(iq[first : first + (1 << 13)]):
            if decision.label != "noise" and decision.center is not None:
                return decision
    return (engine.finish() or [decision])[-1]


TESTS = {test.__name__: test for test in (faint, prompt, paper, curve)}

if __name__ == "__main__":
    parser = parser_for(__doc__, TESTS, count=40)
    parser.add_argument("--plot", default="evidence.png")
    options = parser.parse_args()
    TESTS[options.test](jed.load_model(options.model), options)
