"""The `general` model on generated signals, through `jed.classify` with no hints.

Usage: general.py TEST [--model M] [--count N] [--seed S]. A signal's answer is the label that
covers most of its samples, and `unknown` is a miss.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from gnuradio import jed
from gnuradio.jed.evaluation.trial import run_trial
from recordings import coverage
from tally import parser_for, share

LABELS = jed.Scenario("general").labels
NEVER_SEEN = ["3PSK", "8QAM"]
TAUGHT_AS_UNKNOWN = [
    "16PSK",
    "32PSK",
    "512QAM",
    "DSB",
    "keyed_chirp",
    "irregular",
    "collision",
    "comb",
]
RATE = 2.4e6


def signals(count: int, seed: int, **settings: Any) -> Iterator[np.ndarray]:
    """2000 symbols of each, or the like: 12 symbols of OFDM and 4 chirps, if those take longer."""
    scenario = jed.Scenario("general", **settings)
    for index in range(count):
        truth = jed.generate(scenario, 1, 1, seed=seed, first=index).truth
        symbols = max(2000, 15 * truth["subcarriers"][0], 4 * 2 ** truth["spreading_factor"][0])
        length = int(symbols * truth["samples_per_symbol"][0])
        yield jed.generate(scenario, 1, length, seed=seed, first=index).iq[0]


def answers(model: jed.Model, count: int, seed: int, **settings: Any) -> Counter[str]:
    return Counter(
        coverage(jed.classify(iq, model=model)).most_common(1)[0][0]
        for iq in signals(count, seed, **settings)
    )


def by_class(model: jed.Model, count: int, seed: int, **settings: Any) -> dict[str, Counter[str]]:
    return {
        label: answers(model, count, 100 * seed + number, modulations=label, **settings)
        for number, label in enumerate(LABELS)
    }


def classes(model: jed.Model, count: int, seed: int) -> None:
    results = by_class(model, count, seed, noise_band="none,raised")
    for label, given in results.items():
        others = {name: n for name, n in given.most_common() if name != label}
        print(f"{label:9}{given[label] / count:7.1%}  {others or ''}")
    hits = [given[label] for label, given in results.items()]
    first = LABELS.index("noise") + 1
    for title, own in ((f"The first {first}", hits[:first]), ("The rest", hits[first:])):
        print(title, share(sum(own), count * len(own)), "worst", share(min(own), count))


def snr(model: jed.Model, count: int, seed: int) -> None:
    for snr_db in (-5, 0, 5, 10, 15, 20, 30, 40):
        results = by_class(model, count, seed, snr_db=snr_db)
        del results["noise"]
        right = sum(given[label] for label, given in results.items())
        unnamed = sum(given["unknown"] + given["noise"] for given in results.values())
        total = count * len(results)
        print(
            f"{snr_db:3} dB: right {right / total:.1%}, wrong {1 - (right + unnamed) / total:.1%}"
        )


def unfamiliar(model: jed.Model, count: int, seed: int) -> None:
    for title, labels in (("Never seen", NEVER_SEEN), ("Taught", TAUGHT_AS_UNKNOWN)):
        results = [answers(model, count, seed, modulations=label) for label in labels]
        for label, given in zip(labels, results, strict=True):
            print(f"  {label:7}{dict(given.most_common())}")
        print(title, "and unknown:", share(sum(g["unknown"] for g in results), count * len(labels)))


def bursts(model: jed.Model, count: int, seed: int) -> None:
    """5 ms at 20 dB, anywhere in 10 s of noise at 2.4 MS/s."""
    random, length, total = np.random.default_rng(seed), int(0.005 * RATE), int(10 * RATE)
    noise = jed.generate(jed.Scenario(modulations="noise"), 1, total, seed=seed).iq[0]
    hits, misses = 0, Counter[str]()
    for index in range(count):
        label = LABELS[index % LABELS.index("noise")]
        scenario = jed.Scenario("general", modulations=label, snr_db=np.inf)
        burst = jed.generate(scenario, 1, length, seed=seed, first=index)
        iq, start = np.roll(noise, random.integers(total)), random.integers(total - length)
        iq[start : start + length] += burst.iq[0] * np.sqrt(100 * burst.truth["bandwidth"][0])
        covered: Counter[str] = Counter()
        for each in jed.classify(iq, RATE, model=model):
            overlap = min(each.start + each.count, start + length) - max(each.start, start)
            covered[each.label] += max(0, overlap)
        answer = covered.most_common(1)[0][0]
        hits += answer == label
        misses.update([f"{label} as {answer}"] * (answer != label))
    print("Named", share(hits, count), dict(misses.most_common()))


def noise(model: jed.Model, count: int, seed: int) -> None:
    """`count` stretches of each kind and length."""
    kinds: dict[str, dict[str, Any]] = {
        "white": {},
        "with a DC spike, in 8 bits": {"dc_offset": "0.1:1,1:3", "bits": 8, "clipping": 8},
        "with clicks": {"impulses": "0.00005:0.001,0.001:0.01", "channel_filter": "0,3:30"},
        "sloping": {"noise_slope": (3, 40)},
        "in a band": {
            "noise_band": "raised",
            "snr_db": (0, 60),
            "samples_per_symbol": "1.1:3,3:40",
        },
        "filtered, with a DC spike": {"channel_filter": (1, 3), "dc_offset": (0, 10)},
    }
    for name, settings in kinds.items():
        scenario, given = jed.Scenario("general", modulations="noise", **settings), Counter[str]()
        lengths = (3_000, 30_000, 2_000_000)
        for index in range(count * len(lengths)):
            iq = jed.generate(scenario, 1, lengths[index % len(lengths)], seed=seed, first=index).iq
            given.update(each.label for each in jed.classify(iq[0], model=model))
        print(f"{name}: {count * sum(lengths):.3g} samples, decisions {dict(given.most_common())}")


def window(model: jed.Model, count: int, seed: int) -> None:
    """The likeliest class after 1024 tuned samples. A seed gives every model the same ones."""
    rule, scenario = jed.rules.Fixed(1024), jed.Scenario("general", noise_band="none,raised")
    outcomes = run_trial(model, scenario, [rule], count * len(LABELS), seed).outcomes[rule]
    print("Error", share(int(np.sum(outcomes.leader != outcomes.truth)), len(outcomes.truth)))


TESTS = {test.__name__: test for test in (classes, snr, unfamiliar, bursts, noise, window)}

if __name__ == "__main__":
    parser = parser_for(__doc__, TESTS, count=100)
    options = parser.parse_args()
    TESTS[options.test](jed.load_model(options.model), options.count, options.seed)
