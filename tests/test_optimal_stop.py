from dataclasses import replace

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.evaluation import metrics
from gnuradio.jed.evaluation.trial import run_trial
from gnuradio.jed.metadata import Metadata
from gnuradio.jed.rules import Fixed, OptimalStop, Threshold, default_rule
from gnuradio.jed.stop_fit import sharpen
from gnuradio.jed.training import fit_stop_rule
from support import burst

STRIDE, STEPS, DRIFT = 100, 24, 0.3


def coin_evidence(examples, seed):
    """Exact posteriors for the sign of a Gaussian's mean, whose best stop rule is a threshold."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=examples)
    sums = random.normal(DRIFT * (2 * truth[:, None] - 1), 1, (examples, STEPS)).cumsum(1)
    second = 1 / (1 + np.exp(-2 * DRIFT * sums))
    return np.stack([1 - second, second], 2), np.eye(2)[truth]


def loss(rule, metadata, posteriors, cost):
    stops = rule.watch(metadata)(posteriors.swapaxes(0, 1))
    stops[-1] = True
    frames = stops.argmax(0)
    doubt = 1 - posteriors[np.arange(len(frames)), frames].max(1)
    return np.mean(doubt + cost * (frames + 1) * STRIDE / 1000)


@pytest.mark.parametrize("cost", [0.1, 0.17, 0.4])
def test_induction_is_as_good_as_the_best_threshold_where_that_is_near_optimal(cost):
    fit = fit_stop_rule(*coin_evidence(8000, 0), STRIDE)
    metadata = Metadata.from_json(Metadata(("a", "b"), STRIDE, stop=fit).to_json())
    fresh, _ = coin_evidence(20_000, 1)
    thresholds = [
        loss(Threshold(level), metadata, fresh, cost) for level in np.arange(0.5, 1, 0.02)
    ]
    assert loss(OptimalStop(cost), metadata, fresh, cost) < min(thresholds) + 0.002


def test_calibration_undoes_a_different_distortion_at_every_length():
    exact, targets = coin_evidence(20_000, 0)
    distorted = sharpen(exact, np.geomspace(0.5, 4, STEPS)[:, None])
    fit = fit_stop_rule(distorted, targets, STRIDE)
    assert np.abs(distorted - exact).max() > 0.2
    assert np.abs(fit.calibrate(distorted) - exact).max() < 0.025
    np.testing.assert_allclose(fit.calibrate(distorted[:, 5:], 5), fit.calibrate(distorted)[:, 5:])


@pytest.mark.parametrize("name", ["nuisance", "paper"])
def test_it_is_the_default_and_the_engine_stops_where_a_trial_does(name):
    model, rules = jed.load_model(name), [OptimalStop(), OptimalStop(0.137), OptimalStop(0.02, 700)]
    assert default_rule(model.metadata) == rules[0]
    outcomes = run_trial(model, jed.Scenario(), rules, 20, seed=3).outcomes
    for rule in rules:
        first = [
            jed.classify(row, model=model, rule=rule)[0]
            for row in jed.generate("nuisance", 20, 4096, seed=3).iq
        ]
        assert [each.count for each in first] == outcomes[rule].samples.tolist()
        assert [each.label for each in first] == outcomes[rule].label.tolist()


def test_the_shipped_fit_trades_samples_for_accuracy_and_beats_a_fixed_length():
    rules = [OptimalStop(cost) for cost in (0.5, 0.25, 0.1, 0.02)]
    outcomes = run_trial(
        jed.load_model("nuisance"), jed.Scenario(), [*rules, Fixed(1024)], 4000, seed=12
    ).outcomes
    curve = [outcomes[rule] for rule in rules]
    assert np.all(np.diff([each.samples.mean() for each in curve]) > 0)
    assert np.all(np.diff([each.right.mean() for each in curve]) > 0)
    assert metrics.samples_for(outcomes[Fixed(1024)].right.mean(), curve)["samples"] < 750
    assert metrics.calibration(curve[-1])["error"] < 0.03


def test_it_gives_up_early_on_hopeless_signals():
    def mean_samples(rule, snr_db):
        scenario = jed.Scenario(modulations="16QAM 64QAM", snr_db=snr_db, samples_per_symbol=8)
        return (
            run_trial(jed.load_model("nuisance"), scenario, [rule], 200, seed=1)
            .outcomes[rule]
            .samples.mean()
        )

    assert mean_samples(OptimalStop(0.1), -10) < 0.8 * mean_samples(OptimalStop(0.1), 10)
    assert mean_samples(OptimalStop(0.1), -10) < 0.5 * mean_samples(Threshold(0.7), -10)


def test_the_default_is_not_fooled_by_a_short_bpsk_preamble():
    for seed in range(10):
        settings = {"seed": seed, "samples_per_symbol": 4, "snr_db": 18}
        iq = burst(4096, modulations="QPSK", **settings)
        iq[:128] = burst(128, modulations="BPSK", **settings) * np.exp(0.25j * np.pi)
        assert jed.classify(iq, model="nuisance")[0].label == "QPSK"


def test_accuracy_holds_at_eight_times_the_longest_training_length():
    model = jed.load_model("nuisance")
    rules = [Fixed(times * max(model.metadata.training["lengths"])) for times in (1, 8)]
    usual, long = run_trial(model, jed.Scenario(), rules, 600, seed=8).outcomes.values()
    assert long.right.mean() >= usual.right.mean()


def test_refusals():
    with pytest.raises(jed.JedError, match=r"cost must be from 0\.0001 to 0\.5"):
        OptimalStop(0.6)
    with pytest.raises(jed.JedError, match="no fitted stop rule"):
        OptimalStop().limit(replace(jed.load_model("nuisance").metadata, stop=None))
