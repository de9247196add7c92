"""What a model says of one of a user's examples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from ..blas import one_blas_thread
from ..classification.fusion import pool_bursts
from ..classification.looks import Looks
from ..classification.naming import Naming
from ..datasets import Example
from ..dsp.samples import sanitised
from ..engine import classify
from ..measures import look_at
from ..metadata import UNKNOWN, Metadata
from ..model import Floats, Model, Samples
from ..rules import Rule
from ..signal import Signal
from ..tuning import Tuning, make_tuner
from .evaluate import LONGEST, rule_settings
from .trial import Classifier, stops_in
from .tuned import longest_segment

BATCH = 500

Stops = dict[Rule, tuple[NDArray, NDArray]]


def answer_to(example: Example, model: Classifier) -> Signal:
    """The longest row that `gr_jed classify` would print for it."""
    iq, about, rate = example.iq, model.metadata, example.sample_rate
    if not isinstance(model, Model):
        if len(iq) < about.stride:
            return Signal(0, len(iq), UNKNOWN, 0.0)
        last = model.predict(iq[None])[0, -1]
        return Signal(0, len(iq), about.labels[int(last.argmax())], float(last.max()))
    center = example.center and example.center * rate
    bandwidth = example.bandwidth * rate if example.bandwidth and about.self_tuning else None
    decisions = classify(iq, rate, model=model, center=center, bandwidth=bandwidth)
    rows = list(pool_bursts(decisions, model, sample_rate=rate)) or decisions
    return max(rows, key=lambda each: each.count)


@one_blas_thread
def forced_choices(
    model: Classifier, examples: Iterable[Example], choices: Sequence[str]
) -> tuple[dict[str, list[Rule]], Stops]:
    """Settings of each kind of rule, and for each: the likeliest of `choices` where it stops in
    each example, and the samples that it took. An example is one observation."""
    about = model.metadata
    rows = (_as_seen(each, about) for each in examples)
    batches = iter(lambda: list(islice(rows, BATCH)), [])
    first = next(batches)
    frames = max(max(map(len, first)) // about.stride, 1)
    families = rule_settings(about, frames * about.stride)
    rules = [rule for family in families.values() for rule in family]
    is_choice = np.isin(about.labels, choices)
    parts: dict[Rule, list[tuple[NDArray, NDArray]]] = {rule: [] for rule in rules}
    for batch in chain([first], batches):
        for rule, probabilities, samples in _stops(model, batch, list(parts), frames):
            best = np.where(is_choice, probabilities, -1).argmax(1)
            parts[rule].append((np.array(about.labels)[best], samples))
    return families, {
        rule: (np.concatenate([a for a, _ in own]), np.concatenate([b for _, b in own]))
        for rule, own in parts.items()
    }


def _as_seen(example: Example, about: Metadata) -> Samples:
    """Padded to a frame at least."""
    iq = sanitised(example.iq)
    if about.self_tuning:
        row = longest_segment(iq, Tuning(1.0, example.center, example.bandwidth)).samples
    else:
        row = make_tuner(Tuning(1.0, example.center), about).push(iq[:LONGEST])
    return np.pad(row[:LONGEST], (0, max(about.stride - len(row), 0)))


def _stops(
    model: Classifier, rows: list[Samples], rules: list[Rule], frames: int
) -> Iterator[tuple[Rule, Floats, NDArray]]:
    about = model.metadata
    if isinstance(model, Model) and about.looks:
        naming, taken = Naming(about), dict[Rule, list[Looks]]()
        for row in rows:
            look = cache(lambda count, row=row: look_at(row[:count]))
            for rule in rules:
                taken.setdefault(rule, []).append(Looks(model, rule, naming))
                taken[rule][-1].run(row, look=look)
        for rule, own in taken.items():
            samples = np.array([each.samples for each in own])
            yield rule, np.array([each.probabilities for each in own]), samples
        return
    outputs = [model.predict(row[None, : frames * about.stride])[0] for row in rows]
    lengths = np.array([len(each) for each in outputs])
    padded = np.stack([np.pad(each, [(0, frames - len(each)), (0, 0)], "edge") for each in outputs])
    for rule, (last, probabilities) in stops_in(padded, rules, about).items():
        yield rule, probabilities, np.minimum(last + 1, lengths) * about.stride
