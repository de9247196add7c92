"""Files written by each format version still open."""

import shutil
from pathlib import Path

import numpy as np
from gnuradio import jed
from gnuradio.jed.datasets import Split, open_dataset
from gnuradio.jed.measures import look_at
from gnuradio.jed.tiling import ImageModel
from gnuradio.jed.training import load_recipe, train
from gnuradio.jed.training.images import load_image_recipe, train_on_windows
from gnuradio.jed.training.reading_back import network_of
from support import burst

STORED = Path(__file__).parent / "stored"


def test_a_version_1_model_and_checkpoint_still_agree(tmp_path):
    shutil.copy(STORED / "v1.checkpoint.npz", tmp_path)
    resumed = train(load_recipe(STORED / "v1.toml"), tmp_path / "v1.onnx", progress=False)
    stored, iq = jed.load_model(STORED / "v1.onnx"), burst(64)
    np.testing.assert_allclose(
        resumed.predict(iq[None], calibrated=False),
        stored.predict(iq[None], calibrated=False),
        atol=1e-6,
    )
    assert max(each.count for each in jed.classify(iq, model=stored)) == 3


def test_a_version_2_model_keeps_its_rule_its_fit_by_rank_and_its_least_confidence():
    decisions = jed.classify(burst(90), model=STORED / "v2.onnx")
    assert [(each.count, each.label) for each in decisions] == [(30, "unknown")] * 3


def test_a_version_3_model_still_gets_the_measures_that_it_learned():
    for label, stored in zip(["BPSK", "FSK"], np.load(STORED / "v3-measures.npy"), strict=True):
        iq = burst(2048, modulations=label, samples_per_symbol=4, snr_db=15, index=0.8)
        # Rounding may move a line that is only noise.
        assert np.mean(np.abs(look_at(iq).measures - stored) < 0.02) > 0.97
        assert jed.classify(iq, model=STORED / "v3.onnx")[0].label == label


def test_a_version_4_model_keeps_its_device_and_can_be_added_to():
    model = jed.load_model(STORED / "v4.onnx")
    iq = burst(6000, modulations="FSK", samples_per_symbol=5, snr_db=20, index=0.8)
    answers = [jed.classify(iq, rate, model=model)[0].label for rate in (1000, 2000)]
    assert answers == ["pager", "FSK"] and network_of(model).added == 1


def test_a_version_1_split_still_knows_its_data(tmp_path):
    np.savez(tmp_path / "a.npz", iq=np.arange(40).reshape(5, 8) * (1 + 2j), label=list("aabba"))
    split, data = Split.load(STORED / "v1.split.json"), open_dataset(tmp_path)
    assert [split.examples(data, role).tolist() for role in range(3)] == [[2, 4], [1], [0, 3]]


def test_a_version_1_image_model_and_checkpoint_still_agree(tmp_path):
    shutil.copy(STORED / "v1-image.checkpoint.npz", tmp_path)
    recipe = load_image_recipe(STORED / "v1-image.toml")
    resumed = train_on_windows(recipe, tmp_path / "v1-image.onnx", progress=False)
    stored = ImageModel(STORED / "v1-image.onnx", "relays")
    image = np.random.default_rng(0).random((stored.inputs, 9, 13), np.float32)
    assert resumed.metadata == stored.metadata and stored.run(image).std() > 0
    np.testing.assert_allclose(resumed.run(image), stored.run(image), atol=1e-6)
