"""The study as one Markdown page with its plots."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...files import atomic_write
from ...reports.page import png_of
from . import plots, published
from .claims import accuracy, judge, judge_shipped, most_biased, sampling_noise
from .experiments import LABELS, RATES, TEST_LENGTHS, Results
from .presets import PRESETS

PLOTS = (plots.bound, plots.lengths, plots.softmax, plots.grid, plots.breakdowns)


def write_page(results: Results, folder: Path) -> Path:
    """Write README.md, its plots, and every figure as results.json."""
    files = {f"{plot.__name__}.png": png_of(plot(results)) for plot in PLOTS}
    files["results.json"] = json.dumps(results, indent=1).encode()
    files["README.md"] = ("\n\n".join(_paragraphs(results)) + "\n").encode()
    for name, content in files.items():
        with atomic_write(folder / name) as file:
            file.write(content)
    return folder / "README.md"


def table(heading: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    names = list(heading)
    lines: list[Iterable[object]] = [names, ["---"] * len(names), *rows]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in lines)


def _paragraphs(results: Results) -> Iterator[str]:
    preset, best = results["preset"], results["best"]["nuisance"]
    ends = [each for each in best if each["length"] in published.BY_SYMBOLS]
    share = preset["examples"]["nuisance"] / PRESETS["full"].examples["nuisance"]
    yield "# The JED paper's study, run again"
    yield (
        f"Written by `gr_jed study --preset {preset['name']} --seed {preset['seed']}`. "
        "The paper is Moore, Buehrer and Headley, Sensors 22(13):4706. "
        "Every network here is its plain LSTM."
    )
    yield "## Claims"
    yield (
        f"Each nuisance network here saw {share:.1%} as many examples as one of the paper's, and a "
        "verdict speaks for that budget alone. A difference counts when it passes the sampling "
        f"noise, {sampling_noise(preset['test_examples']):.1%}; chance in training adds to that."
    )
    yield table(["The paper says", "Verdict", "Here"], (vars(c).values() for c in judge(results)))

    yield from shipped_section(results["shipped"])

    yield "## Method"
    yield from _method(results)

    yield "## The bound, and the symbol and sample scenarios (Figure 2)"
    yield "![Accuracy by SNR](bound.png)"

    yield "## Training length against test length (Figure 3, Tables 4 and 5)"
    yield "The best nuisance network of each length, with the paper's figure in brackets."
    lengths = TEST_LENGTHS["nuisance"][1:]
    rows = [
        [net["length"], *(_beside(accuracy(net, n), _published(net["length"], n)) for n in lengths)]
        for net in best
    ]
    bound = ["bound", *(f"{results['bound']['nuisance'][str(n)]:.1%}" for n in lengths)]
    yield table(["Trained on", *(f"{n} samples" for n in lengths)], [*rows, bound])
    yield "![Accuracy by length](lengths.png)"
    yield _by_symbols(ends)

    yield "## Bias (Table 3)"
    yield "F1 of the most biased network of each length, with the paper's in brackets."
    yield table(["Trained / tested", *LABELS], _f1_rows(results, [net["length"] for net in ends]))

    yield "## Softmax against the posterior (Figures 8 and 9)"
    yield "Solid: the longest-trained symbol network. Dashed: the exact posterior."
    yield "![Mean probabilities](softmax.png)"

    yield "## Delta-threshold (Figures 11 to 16)"
    yield "Each line runs through the durations 100 to 800, with a maximum of 2048 samples."
    yield "![Accuracy against mean samples](grid.png)"
    yield "![Breakdowns](breakdowns.png)"


def shipped_section(shipped: Results) -> Iterator[str]:
    share = shipped["examples"] / PRESETS["full"].examples["nuisance"]
    yield "### With the shipped `paper` model"
    yield (
        f"It has 2 layers of 64, and saw {share:.0%} as many examples as one of the paper's, the "
        "last of them 1024 samples long. Its probabilities are calibrated."
    )
    claims = judge_shipped(shipped)
    yield table(["The paper says", "Verdict", "Here"], (vars(each).values() for each in claims))


def _method(results: Results) -> Iterator[str]:
    preset = results["preset"]
    shapes = {each["number"]: each["architecture"] for each in results["networks"]}
    drawn = ", ".join(
        "{layers} x {hidden} with {dense} dense".format(**each) for each in shapes.values()
    )
    yield table(
        ["Scenario", "Training lengths", "Examples a network"],
        (
            [name, ", ".join(map(str, lengths)), f"{preset['examples'][name]:,}"]
            for name, lengths in preset["lengths"].items()
        ),
    )
    yield "\n".join(
        [
            f"- The random architectures, the same at every length: {drawn}. The best is chosen at "
            f"its own length on {preset['test_examples']:,} examples, and tested on as many more.",
            "- The paper does not define SNR; we take Es/N0. In the nuisance scenario we take "
            "phase and timing as uniform, and the offset as within 0.01 cycles a sample.",
            "- The bound is the paper's equation 4, told the rate, timing, carrier and SNR.",
            "- Unlike the paper: examples are never reused, gain is normalised causally, the loss "
            "covers every step (later ones more), the matrices are optimised with Muon, and "
            f"{2 * preset['warm_up_steps']:,} steps on short, strong signals come first.",
        ]
    )


def _published(trained: int, tested: int) -> float | None:
    return published.by_length(trained)[tested] if trained in published.BY_SYMBOLS else None


def _beside(ours: float, theirs: float | None, style: str = ".1%") -> str:
    return f"{ours:{style}}" + ("" if theirs is None else f" ({theirs:{style}})")


def _by_symbols(networks: list[Results]) -> str:
    columns = [(net, rate) for net in networks for rate in RATES]

    def cell(net: Results, rate: int, symbols: int) -> str:
        theirs = published.BY_SYMBOLS[net["length"]][rate].get(symbols)
        if theirs is None:
            return ""
        return _beside(net["tested"][str(symbols * rate)]["by_rate"][str(rate)], theirs)

    return table(
        [
            "Symbols seen",
            *(f"Trained on {net['length']}, oversampled {rate}" for net, rate in columns),
        ],
        ([1 << k, *(cell(net, rate, 1 << k) for net, rate in columns)] for k in range(3, 11)),
    )


def _f1_rows(results: Results, trained_lengths: list[int]) -> Iterator[list[str]]:
    for (trained, tested), theirs in published.F1.items():
        if trained in trained_lengths:
            ours = most_biased(results, trained)["tested"][str(tested)]["f1"].values()
            yield [
                f"{trained} / {tested}",
                *(_beside(*pair, ".2f") for pair in zip(ours, theirs, strict=True)),
            ]
