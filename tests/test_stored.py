"""Files written by each format version still open."""

import shutil
from pathlib import Path

import numpy as np
from gnuradio import jed
from gnuradio.jed.training import load_recipe, train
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
