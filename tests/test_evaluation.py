import json
import re

import numpy as np
import onnx
import pytest
from gnuradio import jed
from gnuradio.jed.cli import main
from gnuradio.jed.evaluation import WindowModel, metrics
from gnuradio.jed.evaluation.trial import Outcomes
from scipy import stats

# Logits of BPSK and QPSK from the length of the mean of the squared samples.
WINDOW_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
squarer (float[SHAPE] x) => (float[n, 2] y)
    <int64 zero = {0}, int64 one = {1}, int64[2] rows = {-1, 256}, float two = {2.0},
     float[1, 2] slope = {10.0, -10.0}, float[2] bias = {-4.0, 4.0}> {
    i0 = Gather<axis = AXIS>(x, zero)
    q0 = Gather<axis = AXIS>(x, one)
    i = Reshape(i0, rows)
    q = Reshape(q0, rows)
    ii = Mul(i, i)
    qq = Mul(q, q)
    real = Sub(ii, qq)
    mean = ReduceMean<axes = [1]>(real)
    logits = Gemm(mean, slope, bias)
    y = LAST(logits)
}
"""


def window_model(path, shape="n, 2, 256", axis=1, last="Identity"):
    text = WINDOW_MODEL.replace("SHAPE", shape).replace("AXIS", str(axis)).replace("LAST", last)
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def outcomes(truth, label, confidence=1.0, samples=1):
    columns = np.broadcast_arrays(list(truth), list(label), list(label), confidence, samples)
    return Outcomes(*columns)


def test_confusion_and_f1():
    decided = outcomes("aaaabb", "aab?bb")
    assert metrics.confusion(decided, "ab") == [[2, 1, 1], [0, 2, 0]]
    assert metrics.f1_scores(decided, "ab") == pytest.approx({"a": 4 / 6, "b": 4 / 5})


def test_the_interval_is_wilsons():
    expected = stats.binomtest(78, 100).proportion_ci(method="wilson")
    assert metrics.wilson_interval(0.78, 100) == pytest.approx(list(expected), abs=1e-4)


def test_calibration_error_weighs_bins_by_their_examples():
    decided = outcomes("a" * 10, "aaaaaaaabb", [0.9] * 6 + [0.6] * 4)
    assert metrics.calibration(decided)["error"] == pytest.approx(0.6 * 0.1 + 0.4 * 0.1)


def test_samples_for_an_accuracy_are_interpolated():
    curve = [outcomes("aaaa", "aaaa", samples=300), outcomes("aaaa", "aabb", samples=100)]
    assert metrics.samples_for(0.75, curve)["samples"] == 200
    assert metrics.samples_for(0.75, curve[1:]) is None


@pytest.mark.parametrize(
    ("layout", "shape", "axis", "last"),
    [
        ("NCT", "n, 2, 256", 1, "Identity"),
        ("ntc", "1, 256, 2", 2, "Softmax"),
        ("N1CT", "7, 1, 2, 256", 2, "LogSoftmax"),
    ],
)
def test_window_models_of_any_layout_batch_and_output(tmp_path, layout, shape, axis, last):
    model = WindowModel(
        window_model(tmp_path / "m.onnx", shape, axis, last), "bpsk,qpsk", 256, layout
    )
    iq = 1000 * jed.generate(jed.Scenario("sample", modulations="BPSK QPSK"), 9, 600).iq
    windows = iq[:, :512].reshape(9, 2, 256)
    margins = 20 * (windows**2).real.mean(2) / (abs(windows) ** 2).mean(2) - 8
    np.testing.assert_allclose(
        model.predict(iq)[..., 0], 1 / (1 + np.exp(-margins.cumsum(1))), atol=1e-4
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give --labels and --window"),
        ("--labels BPSK,QPSK --window 128", "on windows of 128"),
        ("--labels BPSK,QPSK --window 256 --layout NTC", "laid out as NTC"),
        ("--labels BPSK,QPSK --window 256 --layout IQ", "layout must be"),
        ("--labels BPSK,QPSK,FM --window 256", "2 outputs, but 3 labels"),
    ],
)
def test_a_window_model_that_is_described_wrongly_is_refused(tmp_path, capsys, options, cause):
    assert main(["evaluate", str(window_model(tmp_path / "m.onnx")), *options.split()]) == 1
    assert cause in capsys.readouterr().err


def test_models_are_compared_on_identical_examples_in_one_report(tmp_path, capsys):
    theirs, stem = window_model(tmp_path / "<b>$\\x$.onnx"), tmp_path / "out/report"
    options = (
        "--labels BPSK,QPSK --window 256 --scenario sample --modulations BPSK,QPSK --examples 60"
    )
    command = ["evaluate", "nuisance", str(theirs), *options.split(), "--output", str(stem)]
    assert main(command) == 0
    assert "Accuracy at 1024 samples" in capsys.readouterr().out

    ours, window = json.loads(stem.with_suffix(".json").read_text())["models"]
    truths = [np.sum(model["stop"]["confusion"], 1).tolist() for model in (ours, window)]
    assert truths[0] == truths[1] and sum(truths[0]) == 60
    assert ours["fixed"]["accuracy"] > 0.8 and window["fixed"]["accuracy"] > 0.7
    assert len(ours["rules"]) == 6 and "optimal" not in window["rules"]
    by_snr = {point["value"]: point for point in ours["by_snr_db"]}
    assert [by_snr[snr]["in_training_range"] for snr in (-10, 5, 30)] == [False, True, False]
    assert by_snr[-10]["fixed"]["accuracy"] < by_snr[30]["fixed"]["accuracy"]

    page = stem.with_suffix(".html").read_text()
    assert "<b>" not in page and "&lt;b&gt;" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 6
    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err
