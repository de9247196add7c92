import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from gnuradio import jed
from support import assert_same_decisions, burst, bursts, in_chunks
from threadpoolctl import threadpool_info, threadpool_limits

SETTINGS = {
    "as is": {},
    "paper": {"model": "paper", "rule": "delta-threshold:0.2,200"},
    "hasty": {"rule": "optimal:0.2"},
    "regular": {"rule": "fixed:256"},
    "cut off": {"rule": "threshold:0.95,256"},
    "paper, optimal": {"model": "paper"},
    "shifted": {"center": 0.004},
    "tuned": {"center": 0.002, "symbol_rate": 1 / 9.1},
    "tuned briefly": {"symbol_rate": 1 / 9.1, "rule": "fixed:128"},
    "hold-off": {"holdoff": 777},
    "tuned with hold-off": {"symbol_rate": 1 / 9.1, "holdoff": 777},
}
SETTINGS = {name: {"model": "nuisance", **each} for name, each in SETTINGS.items()}


def stream_for(settings):
    return bursts(3, 4000, 1, **({"samples_per_symbol": 9} if "symbol_rate" in settings else {}))


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("size", [1, 1009])
def test_decisions_do_not_depend_on_chunks(name, size):
    iq = stream_for(SETTINGS[name])
    expected = in_chunks(iq, 1_000_000, **SETTINGS[name])
    assert len(expected) > 2
    assert_same_decisions(in_chunks(iq, size, **SETTINGS[name]), expected)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("gain_db", [-120, -60, 60, 120])
def test_decisions_do_not_depend_on_gain(name, gain_db):
    iq = stream_for(SETTINGS[name])
    assert_same_decisions(
        in_chunks(iq * 10 ** (gain_db / 20), 10**6, **SETTINGS[name]),
        in_chunks(iq, 10**6, **SETTINGS[name]),
    )


@pytest.mark.parametrize("seed", range(12))
def test_decisions_cover_every_sample_once(seed):
    random = np.random.default_rng(seed)
    rate = random.uniform(1.5, 30)
    iq = burst(int(10 ** random.uniform(0, 5.2)), seed, samples_per_symbol=rate)
    decisions = jed.classify(iq, model="nuisance", symbol_rate=1 / rate if seed % 3 else None)
    assert [each.start for each in decisions] == [0, *np.cumsum([d.count for d in decisions[:-1]])]
    assert decisions[-1].start + decisions[-1].count == len(iq)
    assert all(each.count > 0 for each in decisions)
    assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in decisions)


@pytest.mark.parametrize(("model", "length"), [("nuisance", 127), ("general", 63)])
def test_too_few_samples_are_unknown(model, length):
    (decision,) = jed.classify(burst(length), model=model)
    assert (decision.label, decision.reason, decision.count) == ("unknown", "end", length)
    assert jed.classify([]) == jed.classify([], symbol_rate=0.1) == []
    assert [d.label for d in jed.classify([1j], symbol_rate=0.01)] == ["unknown"]


@pytest.mark.parametrize("model", ["general", "nuisance", "paper"])
def test_silence_is_unknown(model):
    assert {d.label for d in jed.classify(np.zeros(5000, complex), model=model)} == {"unknown"}


@pytest.mark.parametrize("name", ["as is", "paper", "tuned"])
@pytest.mark.parametrize("poison", [0, np.nan, np.inf, 1e300])
def test_bad_samples_poison_no_later_decision(name, poison):
    rate = 9 if name == "tuned" else 4
    iq = burst(30_000, modulations="BPSK", snr_db=10, samples_per_symbol=rate).astype(complex)
    iq[1000:1500] = poison
    decisions = jed.classify(iq, **SETTINGS[name])
    assert all(np.isfinite(each.confidence) for each in decisions)
    assert {each.label for each in decisions[:-1] if each.start > 1700} == {"BPSK"}


def test_a_reset_forgets_the_past():
    first, second = burst(700, 1), burst(5000, 2)
    engine = jed.Engine(rule="fixed:1024")
    assert engine.push(first) == []
    assert [(d.start, d.count, d.reason) for d in engine.reset()] == [(0, 700, "reset")]
    fresh = jed.Engine(rule="fixed:1024", first_sample=700)
    assert engine.push(second) == fresh.push(second)


def test_hold_off_leaves_exact_gaps():
    decisions = in_chunks(bursts(5, 4096), 4096, holdoff=3001)
    assert {after.start - each.start - each.count for each, after in pairwise(decisions)} == {3001}


def test_indices_stay_exact_after_a_week():
    iq = bursts(2, 4096)
    late = in_chunks(iq, 10**6)
    engine = jed.Engine(first_sample=2**41 + 1)
    assert [d.start - 2**41 - 1 for d in engine.push(iq) + engine.finish()] == [
        d.start for d in late
    ]


def test_memory_stays_flat():
    engine, iq = jed.Engine("nuisance", symbol_rate=1 / 40), burst(1 << 20, samples_per_symbol=40)
    tracemalloc.start()
    for _ in range(4):
        engine.push(iq)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < iq.nbytes / 2


@pytest.mark.parametrize(
    ("iq", "settings", "cause"),
    [
        (np.ones(9), {}, "analytic signal"),
        (np.ones((9, 2), complex), {}, "one-dimensional"),
        ([1j], {"center": 12_000}, "at a sample rate of 1, center must be"),
        ([1j], {"symbol_rate": 0.9}, "symbol_rate must be"),
        ([1j], {"sample_rate": 0}, "sample_rate must be"),
        ([1j], {"bandwidth": 0.1, "model": "nuisance"}, "give symbol_rate too"),
        ([1j], {"rule": 1024}, "rule must be"),
        ([1j], {"model": "best"}, "no model 'best'"),
    ],
)
def test_bad_arguments_name_their_cause(iq, settings, cause):
    with pytest.raises(jed.JedError, match=cause):
        jed.classify(iq, **settings)


def test_classifying_imports_neither_torch_nor_gnu_radio():
    script = (
        "import sys; from gnuradio import jed; jed.classify([1j] * 500);"
        "print({'torch', 'onnx', 'gnuradio.gr'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("seed", range(8))
def test_wild_levels_give_finite_probabilities(seed):
    random = np.random.default_rng(seed)
    levels = 10 ** random.uniform(-25, 16, 60) * random.integers(2, size=60)
    envelope = np.repeat(levels, random.choice([1, 2, 40, 700], 60))
    for settings in ({}, *(SETTINGS[name] for name in ("as is", "paper", "tuned"))):
        decisions = jed.classify(burst(len(envelope), seed) * envelope, **settings)
        assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in decisions)


def test_blas_has_one_thread_while_classifying_and_its_own_number_after():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    during = []
    engine = jed.Engine("nuisance", on_frames=lambda *_: during.append(min(threads(), default=1)))
    with threadpool_limits(2, "blas"):
        before = threads()
        engine.push(burst(4096))
        assert set(during) == {1} and threads() == before
