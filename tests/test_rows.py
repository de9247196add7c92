"""Short rows that go to a network as they are, and reports on a user's data."""

import json

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.cli import main
from gnuradio.jed.datasets import open_dataset
from gnuradio.jed.datasets.spellings import right_answers
from gnuradio.jed.evaluation import recorded, recorded_report
from gnuradio.jed.training import load_recipe, pool, train_on


def write_rows(path, length=128, count=400, names=None, **settings):
    usual = {"modulations": "BPSK,16QAM,MSK", "samples_per_symbol": 8, "snr_db": {-14, 20}}
    made = jed.generate(jed.Scenario(**usual | settings), count, length, seed=1)
    labels = [(names or {}).get(each, each) for each in made.truth["label"]]
    np.savez(path, iq=made.iq, label=labels, snr=made.truth["snr_db"])
    return path


@pytest.mark.parametrize(
    ("length", "carrier_offset", "expected"),
    [(128, 0, True), (1024, (-0.01, 0.01), True), (1024, (-0.3, 0.3), False), (8000, 0, False)],
)
def test_only_short_centred_rows_skip_the_tuner(tmp_path, length, carrier_offset, expected):
    path = write_rows(tmp_path / "a.npz", length, 60, carrier_offset=carrier_offset)
    assert open_dataset(path).is_short_and_centred() == expected


def test_rows_are_learned_as_they_are_and_reported_by_snr_and_by_samples(tmp_path):
    data, model, report = write_rows(tmp_path / "a.npz", count=1500), tmp_path / "a.onnx", "r"
    assert main(["train", "--data", str(data), "--output", str(model), "--steps", "250"]) == 0
    loaded = jed.load_model(model)
    assert not loaded.metadata.self_tuning and loaded.metadata.training["network"]["name"] == "rows"
    command = ["evaluate", str(model), "--data", str(data), "--output", str(tmp_path / report)]
    assert main(command) == 0
    (results,) = json.loads((tmp_path / "r.json").read_text())["models"]
    faint, clear = (each["accuracy"] for each in results["forced"]["by_snr_db"])
    assert results["examples"] in range(298, 303) and 0.2 < faint < 0.6 and clear > 0.95
    fixed = results["rules"]["fixed"]
    assert [each["mean_samples"] for each in fixed] == [32, 64, 96, 128]
    assert fixed[-1]["accuracy"] == results["forced"]["accuracy"]
    hasty, *_, patient = results["rules"]["threshold"]
    assert hasty["mean_samples"] < patient["mean_samples"] <= 128 and "optimal" in results["rules"]

    row = np.load(data)["iq"][:4]
    turned = loaded.predict(row * np.complex64(1e3 * np.exp(2j)))
    np.testing.assert_allclose(turned, loaded.predict(row), atol=2e-3)


def test_the_general_network_cannot_do_without_the_tuner(tmp_path):
    data = write_rows(tmp_path / "a.npz", count=30)
    with pytest.raises(jed.JedError, match="needs the tuner"):
        train_on(data, tmp_path / "a.onnx", recipe=load_recipe("general"), tuner=False)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("QAM16 16-qam 16qam", "16QAM"),
        ("128qam_cross", "128QAM"),
        ("CPFSK GFSK 2gfsk", "FSK MSK"),
        ("GMSK 2gmsk msk", "MSK"),
        ("WBFM NBFM fm", "FM"),
        ("AM-DSB AM-DSB-WC", "AM"),
        ("AM-SSB AM-SSB-SC am-lsb", "SSB"),
        ("PAM4 4ASK 8ask", "ASK"),
        ("dqpsk", "QPSK PI4DQPSK"),
        ("ofdm-2048", "OFDM"),
        ("AM-DSB-SC 16PSK 128APSK 1024qam remote", ""),
    ],
)
def test_other_data_sets_spellings_are_matched(names, expected):
    for name in names.split():
        assert right_answers(name, jed.load_model().labels) == expected.split()


def test_a_models_own_spelling_comes_first():
    assert right_answers("gfsk", ["CPFSK", "GFSK"]) == ["GFSK"]
    assert right_answers("16QAM", ["QAM16", "QAM64"]) == ["QAM16"]


def test_labels_that_a_model_lacks_are_listed_apart_unless_they_are_mapped(tmp_path, capsys):
    names = {"16QAM": "QAM16", "MSK": "GMSK", "BPSK": "modem"}
    data = write_rows(tmp_path / "a.npz", 4096, 30, names, snr_db=30, samples_per_symbol=4)
    command = ["evaluate", "general", "--data", str(data), "--output", str(tmp_path / "r")]
    assert main(command) == 0
    results = json.loads((tmp_path / "r.json").read_text())
    (model,) = results["models"]
    assert results["unmatched"] == ["modem"] and set(model["by_label"]) == {"QAM16", "GMSK"}
    assert model["accuracy"] > 0.9 and model["forced"]["accuracy"] > 0.9
    assert "Not counted: modem" in capsys.readouterr().out

    assert main([*command, "--force", "--json", "--map", "Modem=bpsk"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert not results["unmatched"] and results["models"][0]["by_label"]["BPSK"]["accuracy"] == 1
    assert main([*command, "--force", "--map", "radio=BPSK"]) == 1
    assert "no label radio" in capsys.readouterr().err


def test_a_report_does_not_vouch_for_a_model_whose_training_is_unknown(tmp_path):
    data = write_rows(tmp_path / "a.npz", 256, 20, modulations="BPSK,QPSK")
    shipped, foreign = jed.load_model("nuisance"), jed.load_model(jed.load_model("paper").path)
    foreign.metadata.training.clear()
    for model, is_known in ((shipped, True), (foreign, False)):
        page = recorded_report.html_report(recorded.evaluate_on([model], data, 20, 0))
        assert (b"none of them trained on" in page, b"not known whether" in page) == (
            is_known,
            not is_known,
        )


@pytest.mark.parametrize("name", ["general", "paper", "nuisance", "rows"])
@pytest.mark.parametrize("steps", [1, 20, 777, 10**6])
def test_steps_are_shared_among_a_recipes_stages_and_bound_its_examples(name, steps):
    recipe = load_recipe(name).with_steps(steps)
    assert recipe.steps == steps
    assert all(stage.pool <= stage.steps * stage.batch for stage in recipe.stages)
    assert all(bool(stage.pool) == bool(recipe.pool) for stage in recipe.stages)


def test_few_steps_make_few_examples(tmp_path, monkeypatch):
    sizes, original = [], pool.Pool.__init__

    def noting(self, folder, supply, *rest):
        sizes.append(supply.size)
        original(self, folder, supply, *rest)

    monkeypatch.setattr(pool.Pool, "__init__", noting)
    data = write_rows(tmp_path / "a.npz", 2048, 5000, snr_db=25, samples_per_symbol=4)
    train_on(data, tmp_path / "a.onnx", steps=2, tuner=True, progress=False)
    assert sizes == [128]


def test_steps_work_with_a_recipe(tmp_path):
    assert main(["train", "rows", "--steps", "3", "--output", str(tmp_path / "a.onnx")]) == 0
    assert jed.load_model(tmp_path / "a.onnx").metadata.training["examples"] == 3 * 64
