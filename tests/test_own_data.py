import json
import shutil

import h5py
import numpy as np
import pytest
import torch
from gnuradio import jed
from gnuradio.jed.cli import main
from gnuradio.jed.datasets import Split, open_dataset
from gnuradio.jed.datasets.split import TEST, TRAINING, VALIDATION
from gnuradio.jed.measures import look_at
from gnuradio.jed.training import train_on
from gnuradio.jed.training.reading_back import network_of
from support import burst

MADE = jed.generate(
    jed.Scenario("general", modulations="BPSK,FSK", samples_per_symbol=(4, 8)), 40, 2048
)


def write_recording(folder, name, labels, seed=0, **more):
    """One burst for each label, in SigMF with its frequency edges at RF."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"samples_per_symbol": 10, "carrier_offset": 0.2, "snr_db": 25}
    parts = [
        burst(6000, 100 * seed + n, modulations=more.get("made", label), **settings)
        for n, label in enumerate(labels)
    ]
    np.concatenate(parts).tofile(folder / f"{name}.sigmf-data")
    edges = {"core:freq_lower_edge": 1e8 + 140, "core:freq_upper_edge": 1e8 + 260}
    meta = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 1000},
        "captures": [{"core:sample_start": 0, "core:frequency": 1e8}],
        "annotations": [
            {"core:sample_start": 6000 * n, "core:sample_count": 6000, "core:label": label, **edges}
            for n, label in enumerate(labels)
        ],
    }
    (folder / f"{name}.sigmf-meta").write_text(json.dumps(meta))


def test_npz_and_hdf5_hold_the_same_examples(tmp_path):
    labels, snr = MADE.truth["label"], MADE.truth["snr_db"]
    pairs = MADE.iq.view(np.float32).reshape(40, -1, 2)
    np.savez_compressed(tmp_path / "a.npz", iq=MADE.iq, label=labels, snr=snr)
    np.savez(
        tmp_path / "b.npz",
        IQ=pairs.transpose(0, 2, 1),
        Label=np.char.lower(labels).astype("S"),
        snr=snr,
    )
    with h5py.File(tmp_path / "c.hdf5", "w") as file:
        file["X"], file["Y"], file["Z"] = pairs, labels[:, None] == ["FSK", "BPSK"], snr[:, None]
    (tmp_path / "classes.txt").write_text("classes = ['FSK',\n 'BPSK']")
    data = open_dataset(tmp_path)
    assert (np.array(data.names)[data.labels] == np.tile(labels, 3)).all()
    assert np.array_equal(data.snr_db, np.tile(snr, 3))
    for number in (7, 47, 87):
        assert np.array_equal(data.read(number, 100, 9999).iq, MADE.iq[7, 100:])
    # They are copies of one another, so a row is held out of all three or of none.
    held_out = Split.draw(data, 0).examples(data, TEST)
    assert (np.unique(held_out % 40, return_counts=True)[1] == 3).all()


def test_radioml_2018_gets_its_true_class_order(tmp_path):
    with h5py.File(tmp_path / "GOLD.hdf5", "w") as file:
        file["X"], file["Y"] = np.ones((24, 8, 2), np.float32), np.eye(24, dtype=int)
    data = open_dataset(tmp_path / "GOLD.hdf5")
    assert np.array(data.names)[data.labels[[0, 3, 21, 23]]].tolist() == [
        "OOK",
        "BPSK",
        "FM",
        "OQPSK",
    ]


def test_generate_writes_a_data_set(tmp_path):
    main(["generate", str(tmp_path / "a.npz"), "--bursts", "300", "--scenario", "general"])
    expected, arrays = jed.generate("general", 300, 4096), np.load(tmp_path / "a.npz")
    assert np.array_equal(arrays["iq"], expected.iq)
    assert (arrays["label"] == expected.truth["label"]).all() and (
        arrays["snr"] == expected.truth["snr_db"]
    ).all()


@pytest.mark.parametrize("seed", range(5))
def test_splits_keep_each_recording_whole_and_each_label_in_training(tmp_path, seed):
    for number in range(20):
        write_recording(
            tmp_path / "data" / str(number % 2),
            number,
            ["BPSK", "BPSK", "QPSK"] + ["8PSK"] * (number == seed),
            number,
        )
    data = open_dataset(tmp_path / "data")
    example = data.read(0, 0, 10)
    assert (example.center, example.bandwidth) == pytest.approx((0.2, 0.12))
    Split.draw(data, seed).save(tmp_path / "split.json")
    # Moving and renaming the files changes nothing.
    shutil.move(tmp_path / "data/0", tmp_path / "data/z")
    data, split = open_dataset(tmp_path / "data"), Split.load(tmp_path / "split.json")
    numbers = [split.examples(data, role) for role in (TRAINING, VALIDATION, TEST)]
    files = [set(np.searchsorted(data.firsts, each, "right")) for each in numbers]
    assert sum(map(len, files)) == len(set.union(*files)) == 20 and len(files[2]) in (3, 4)
    assert set(data.labels[numbers[0]]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"iq": MADE.iq}, "no array label"),
        ({"iq": MADE.iq, "label": ["a"]}, "40 examples, but labels"),
        ({"iq": MADE.iq.real, "label": MADE.truth["label"]}, "give complex"),
        ({"iq": MADE.iq, "label": np.array([{}] * 40)}, "plain arrays"),
        ({"iq": MADE.iq, "label": ["a"] * 40}, "only the label a"),
    ],
)
def test_bad_data_names_its_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(jed.JedError, match=cause):
        train_on(tmp_path / "a.npz", tmp_path / "a.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


def test_any_labels_from_scratch_and_then_only_held_out_rows_are_evaluated(
    tmp_path, few_examples, capsys
):
    data, model = str(tmp_path / "a.npz"), str(tmp_path / "a.onnx")
    np.savez(
        data,
        iq=MADE.iq,
        label=np.where(MADE.truth["label"] == "FSK", "<b>Türöffner $x", "1"),
        snr=MADE.truth["snr_db"],
    )
    assert main(["train", "--data", data, "--output", model, "--steps", "200", "--tuner"]) == 0
    assert jed.load_model(model).labels == ("1", "<b>Türöffner $x")
    evaluate = ["evaluate", model, "--data", data, "--output", str(tmp_path / "report"), "--force"]
    assert main(evaluate) == 0
    results = json.loads((tmp_path / "report.json").read_text())
    assert (results["examples"], results["of"], results["models"][0]["accuracy"]) == (8, 40, 1)
    assert "<b>" not in (tmp_path / "report.html").read_text()
    (tmp_path / "a.split.json").unlink()
    assert main(evaluate) == 1 and "a.split.json is missing" in capsys.readouterr().err


def test_a_label_is_added_and_the_old_ones_stay(tmp_path, few_examples):
    for number in range(10):
        write_recording(tmp_path / "data", number, ["mine"] * 2, number, made="8QAM")
    model = train_on(
        tmp_path / "data", tmp_path / "a.onnx", parent="general", steps=240, progress=False
    )
    assert model.labels == (*jed.load_model().labels, "mine")
    fresh = jed.generate(
        jed.Scenario("general", modulations="8QAM", samples_per_symbol=(4, 12)), 20, 8000, seed=5
    )
    assert sum(jed.classify(iq, model=model)[0].label == "mine" for iq in fresh.iq) >= 17
    old = jed.generate(jed.Scenario("general", samples_per_symbol=(3, 8)), 200, 10_000, seed=6)
    before, after = (
        np.sum(old.truth["label"] == [jed.classify(iq, model=each)[0].label for iq in old.iq])
        for each in ("general", model)
    )
    assert after >= before - 8
    assert network_of(model).added == 1


def test_only_a_general_model_can_be_added_to(tmp_path):
    write_recording(tmp_path, "a", ["BPSK"])
    with pytest.raises(jed.JedError, match="only the general model"):
        train_on(tmp_path, tmp_path / "a.onnx", parent="nuisance")


def test_the_shipped_models_weights_read_back_exactly():
    model, iq = jed.load_model(), MADE.iq[:8, :256]
    looks = [look_at(row) for row in iq]
    inputs = ([[getattr(each, name)] for each in looks] for name in ("measures", "traces"))
    with torch.no_grad():
        logits = network_of(model)(*(torch.from_numpy(np.array(each)) for each in inputs))
    np.testing.assert_allclose(logits.softmax(2), model.predict(iq, calibrated=False), atol=2e-3)
