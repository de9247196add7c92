"""The model file's contract, and what the shipped models achieve."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from gnuradio import blocks, channels, digital, jed
from gnuradio.jed.measures import look_at
from gnuradio.jed.model import SHIPPED
from support import LABELS, burst, run_chain

# A model written by hand from docs/models.md: is I or Q the larger, summed so far?
OWN_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
own (float[batch, TIME, 2] iq, float[batch, 1, 2] state_sum)
    => (float[batch, frames, 2] probabilities, float[batch, 1, 2] next_state_sum)
    <int64 time = {1}, int64[1] last = {-1}> {
    sums = CumSum(iq, time)
    totals = Add(sums, state_sum)
    next_state_sum = Gather<axis = 1>(totals, last)
    probabilities = Softmax<axis = 2>(totals)
}
"""


def own_model(folder, text=OWN_MODEL, **changes):
    model = onnx.parser.parse_model(text)
    fields = {"format_version": 1, "labels": ["I", "Q"], **changes}
    onnx.helper.set_model_props(model, {"jed": json.dumps(fields)})
    onnx.save(model, folder / "own.onnx")
    return folder / "own.onnx"


def share_named(decisions):
    return sum(d.count for d in decisions if d.label != "unknown") / sum(d.count for d in decisions)


def test_a_users_own_model_runs(tmp_path):
    iq = np.repeat([0.001, 0.001j], 1000)
    decisions = jed.classify(iq, model=own_model(tmp_path), rule="fixed:1000")
    assert [each.label for each in decisions] == ["I", "Q"]
    assert decisions[0].confidence == pytest.approx(1 / (1 + np.exp(-1)), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "changes", "cause"),
    [
        (OWN_MODEL, {"format_version": 99}, "upgrade gr-jed"),
        (OWN_MODEL, {"labels": ["I", "Q", "X"]}, r"not \[1, 1, 3\]"),
        (OWN_MODEL, {"labels": 7}, "metadata is not valid"),
        (
            OWN_MODEL,
            {"stop": {"spacing": 1, "exponents": [1], "costs": [], "savings": []}},
            "fit is damaged",
        ),
        (OWN_MODEL, {"least_confidence": 2}, "least_confidence must be"),
        (OWN_MODEL, {"stride": 0}, "stride must be"),
        (OWN_MODEL.replace("TIME", "1"), {}, "does not meet the contract"),
        (OWN_MODEL.replace("iq", "x"), {}, "inputs must be 'iq'"),
        (OWN_MODEL.replace("next_state", "new_state"), {}, "next_state_sum"),
        (OWN_MODEL.replace("Softmax<axis = 2>", "Exp"), {}, "add up to 1"),
    ],
    ids=range(10),
)
def test_a_model_that_breaks_the_contract_is_refused(tmp_path, text, changes, cause):
    with pytest.raises(jed.JedError, match=cause):
        jed.load_model(own_model(tmp_path, text, **changes))


@pytest.mark.parametrize("name", ["general", "nuisance", "paper"])
def test_a_shipped_file_is_small_and_whole_by_itself(name):
    path, model = SHIPPED / f"{name}.onnx", jed.load_model(name)
    assert path.stat().st_size < 2_000_000
    onnx.checker.check_model(path)
    iq = burst(1024)
    parts = np.pad(iq, (model.context, 0)).view(np.float32).reshape(1, -1, 2)
    session = onnxruntime.InferenceSession(path)
    feeds = {"iq": parts}
    if model.metadata.looks:
        iq = iq[: model.stride]
        look = look_at(iq)
        feeds = {"measures": look.measures[None, None], "traces": look.traces[None, None]}
    (whole,) = session.run(["probabilities"], feeds | model.initial_state())
    assert (whole.argmax(2) == model.predict(iq[None]).argmax(2)).all()


@pytest.mark.parametrize(
    ("name", "count", "floors"),
    [("nuisance", 4000, {1024: 0.76, 2048: 0.81}), ("paper", 1500, {1024: 0.52})],
)
def test_accuracy_on_fresh_examples(name, count, floors):
    model, examples = jed.load_model(name), jed.generate("nuisance", count, max(floors), seed=31)
    named = np.array(model.labels)[model.predict(examples.iq).argmax(2)]
    for length, floor in floors.items():
        assert np.mean(named[:, length // model.stride - 1] == examples.truth["label"]) > floor


@pytest.mark.parametrize("label", LABELS[:4])
@pytest.mark.parametrize(("rate", "hints"), [(4, {}), (7, {"symbol_rate": 1 / 7})])
def test_gnu_radios_own_modulator_is_recognised(label, rate, hints):
    points = getattr(digital, f"constellation_{label.lower()}")().base()
    data = np.random.default_rng(0).integers(0, 256, 2400).tolist()
    sink = run_chain(
        blocks.vector_source_b(data),
        digital.generic_mod(points, False, rate, True, 0.35),
        channels.channel_model(noise_voltage=0.1, frequency_offset=0.001, noise_seed=1),
    )
    decisions = jed.classify(np.array(sink.data())[500:], model="nuisance", **hints)
    assert sum(d.count for d in decisions if d.label == label) > 0.85 * len(sink.data())


@pytest.mark.parametrize("hints", [{}, {"center": 0.1, "symbol_rate": 0.09}], ids=str)
def test_noise_is_unknown_and_never_confident(hints):
    decisions = jed.classify(burst(1_000_000, modulations="noise"), model="nuisance", **hints)
    assert share_named(decisions) < 0.03
    assert np.quantile([each.confidence for each in decisions], 0.99) < 0.6


@pytest.mark.parametrize("label", ["CW", "OOK", "FSK"])
def test_unfamiliar_signals_and_dc_are_mostly_unknown(label):
    iq = jed.generate(jed.Scenario(modulations=label, snr_db=(15, 30)), 60, 4096, seed=2).iq
    assert share_named([jed.classify(row, model="nuisance")[0] for row in iq]) < 0.15
    assert share_named(jed.classify(np.full(9000, 1 + 1j), model="nuisance")) == 0
