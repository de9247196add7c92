"""Each rule against a plain sample-by-sample reading of its definition."""

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed import rules
from gnuradio.jed.metadata import Metadata
from support import bursts

EVERY_SAMPLE = Metadata(("a", "b", "c"))


def plain_stop(rule, outputs):
    """How many outputs the rule reads before it is met, or None."""
    series = []
    for count, output in enumerate(outputs.tolist(), 1):
        top = output.index(max(output))
        recent = outputs[max(0, count - getattr(rule, "duration", 1)) : count].tolist()
        held = len(recent) == getattr(rule, "duration", 1) and all(
            each.index(max(each)) == top for each in recent
        )
        match rule:
            case rules.Fixed():
                met = count == rule.samples
            case rules.Threshold():
                met = output[top] >= rule.level
            case rules.Subset():
                met = held
            case rules.SubsetAboveThreshold():
                met = held and all(each[top] >= rule.level for each in recent)
            case rules.DeltaThreshold():
                if series and (
                    series[0].index(max(series[0])) != top
                    or abs(output[top] - series[0][top]) > rule.delta
                    or abs(output[top] - series[-1][top]) > rule.delta
                ):
                    series = []
                series.append(output)
                met = len(series) == rule.duration
        if met:
            return count
    return None


def random_rules(random):
    level, duration = random.uniform(0.4, 0.95), int(random.integers(1, 60))
    return [
        rules.Fixed(duration),
        rules.Threshold(level),
        rules.Subset(duration),
        rules.SubsetAboveThreshold(level, duration),
        rules.DeltaThreshold(random.uniform(0.02, 0.4), duration),
    ]


def first_stop(stops):
    return int(stops.argmax()) + 1 if stops.any() else None


@pytest.mark.parametrize("seed", range(25))
def test_rules_match_their_definitions_in_any_pieces_and_in_batches(seed):
    random = np.random.default_rng(seed)
    logits = np.exp(random.normal(0, 0.2, (200, 4, 3)).cumsum(0))
    outputs = (logits / logits.sum(2, keepdims=True)).astype(np.float32)
    cuts = np.sort(random.choice(np.arange(1, 200), 20, replace=False))
    for rule in random_rules(random):
        expected = [plain_stop(rule, outputs[:, example]) for example in range(4)]
        assert [first_stop(each) for each in rule.watch(EVERY_SAMPLE)(outputs).T] == expected
        watch = rule.watch(EVERY_SAMPLE)
        pieces = [watch(piece) for piece in np.split(outputs[:, 0], cuts)]
        assert first_stop(np.concatenate(pieces)) == expected[0]


def test_the_papers_own_example_of_delta_threshold():
    def stop(*values):
        outputs = np.array([[value, 1 - value, 0] for value in values])
        return first_stop(rules.DeltaThreshold(0.1, 4).watch(EVERY_SAMPLE)(outputs))

    assert stop(0.9, 0.97, 0.89, 0.82) == 4
    # 0.81 is near the first value, but too far from the one before.
    assert stop(0.9, 0.97, 0.81, 0.81, 0.81, 0.81) == 6
    # Small steps, but too far from the first value.
    assert stop(0.9, 0.84, 0.78, 0.78, 0.78, 0.78) == 6


@pytest.mark.parametrize("seed", range(4))
def test_the_engine_stops_where_the_definitions_say(seed):
    model, iq = jed.load_model("paper"), bursts(2, 2048, seed)
    for rule in random_rules(np.random.default_rng(seed)):
        for decision in jed.classify(iq, model=model, rule=rule)[:-1][:3]:
            outputs = model.predict(iq[None, decision.start : decision.start + 2048])[0]
            count = plain_stop(rule, outputs)
            assert (decision.count, decision.reason) == (
                (count, "rule") if count else (2048, "limit")
            )
            assert decision.confidence == pytest.approx(outputs[decision.count - 1].max(), abs=1e-3)


def test_lengths_round_up_to_whole_frames():
    iq = bursts(1, 4096)
    assert jed.classify(iq, model="nuisance", rule=rules.Fixed(1000))[0].count == 1024
    cut_off = jed.classify(iq, model="nuisance", rule=rules.Subset(duration=2000, max_samples=300))[
        0
    ]
    assert (cut_off.count, cut_off.reason) == (384, "limit")


def test_rules_read_back_from_text():
    for rule in random_rules(np.random.default_rng(0)):
        assert rules.parse_rule(rules.format_rule(rule)) == rule
    assert rules.parse_rule(" Delta_Threshold: duration=80 ") == rules.DeltaThreshold(0.2, 80)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fixed:0", "samples must be from 1"),
        ("fixed:1.5", "whole number"),
        ("threshold:90", "level must be from 0 to 1"),
        ("threshold:nan", "level must be"),
        ("subset:1,2,3", "subset:duration,max_samples"),
        ("subset:speed=2", "subset:duration,max_samples"),
        ("soon", "no rule 'soon'"),
    ],
)
def test_bad_rules_name_their_cause(text, cause):
    with pytest.raises(jed.JedError, match=cause):
        rules.parse_rule(text)
