"""The fully convolutional network: its margin, its tiles, its bound and its training."""

import itertools
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from gnuradio import jed
from gnuradio.jed.tiling import ImageMetadata, ImageModel, load_image_model
from gnuradio.jed.training import descent
from gnuradio.jed.training.images import (
    EncoderDecoder,
    Layer,
    Windows,
    export_image_model,
    load_image_recipe,
    train_on_windows,
    transfer_bound,
    windowed_loss,
)
from scipy import ndimage
from support import gr_jed


def random_network(seed):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    strides = random.integers(1, 4, (random.integers(1, 4), 2))
    kernels = np.where(
        strides == 1,
        random.choice([1, 3, 5], strides.shape),
        strides + random.integers(0, 4, strides.shape),
    )
    layers = [
        Layer(4, tuple(k), tuple(s))
        for k, s in zip(kernels.tolist(), strides.tolist(), strict=True)
    ]
    network = EncoderDecoder(
        int(random.integers(1, 6)),
        int(random.integers(1, 3)),
        layers,
        [6] * (seed % 3),
        skips=seed % 2 == 0,
    )
    for layer in network.layers:
        torch.nn.init.normal_(layer.bias)
    return network, random


@pytest.mark.parametrize("seed", range(12))
def test_tiles_equal_one_whole_pass(seed, tmp_path):
    network, random = random_network(seed)
    model = export_image_model(
        network, tmp_path / "a.onnx", ImageMetadata("any", network.stride, network.margin)
    )
    image = random.normal(size=(network.inputs, *random.integers(30, 160, 2))).astype(np.float32)
    whole = model.whole(image)
    assert whole.shape[1:] == image.shape[1:]
    np.testing.assert_allclose(model.run(image, tile_pixels=500), whole, atol=1e-4)
    np.testing.assert_allclose(model.run(image, (3, 7), 700), whole[:, 3:-3, 7:-7], atol=1e-4)


def test_the_papers_network_has_the_papers_reach_and_too_small_a_margin_is_refused(tmp_path):
    recipe = load_image_recipe("tracker-paper")
    network = recipe.build_network(recipe.build_task())
    assert (network.inputs, network.stride, network.margin) == (20, (8, 8), (56, 56))
    small, _ = random_network(1)
    assert min(small.margin) > 0
    with pytest.raises(jed.JedError, match="margin"):
        export_image_model(small, tmp_path / "a.onnx", ImageMetadata("any", small.stride, (0, 0)))
    assert not list(tmp_path.iterdir())


def test_theorem_1_bounds_the_endless_loss_and_is_tight_with_a_margin():
    """The target is a blur of white noise. The network is fitted to windows with no margin, which
    hides from it the taps that reach outside them."""
    torch.manual_seed(0)
    field = np.random.default_rng(0).normal(size=(300, 300)).astype(np.float32)
    wanted = 3 * ndimage.uniform_filter(field, 3)
    network = EncoderDecoder(1, 1, [Layer(4, 5)])

    def windows(seen, scored):
        corners = list(itertools.product(range(10, 280, 3), repeat=2))
        inputs = np.zeros((len(corners), 1, 13, 13), np.float32)
        for each, (r, c) in zip(inputs, corners, strict=True):
            half = seen // 2
            each[0, 6 - half : 7 + half, 6 - half : 7 + half] = field[
                r - half : r + half + 1, c - half : c + half + 1
            ]
        half = scored // 2
        targets = [
            wanted[None, r - half : r + half + 1, c - half : c + half + 1] for r, c in corners
        ]
        return Windows(inputs, np.stack(targets))

    bare, optimiser = windows(1, 1), torch.optim.Adam(network.parameters(), 0.03)
    for _ in range(15):
        optimiser.zero_grad()
        windowed_loss(network, bare).backward()
        optimiser.step()
    with torch.no_grad():
        endless = float(
            windowed_loss(network, Windows(field[None, None], wanted[None, None, 10:-10, 10:-10]))
        )
        losses = {
            (a, b): float(windowed_loss(network, windows(a, b)))
            for a, b in ((1, 1), (5, 3), (13, 3))
        }
    bounds = {
        size: transfer_bound(network, loss, float(field.var()), *size)
        for size, loss in losses.items()
    }
    assert losses[1, 1] < 0.85 * endless  # so the bound has work to do
    assert bounds[1, 1] > bounds[5, 3] > endless
    assert bounds[13, 3] == losses[13, 3] == pytest.approx(endless, rel=0.05)
    with pytest.raises(jed.JedError, match="stride of 1"):
        transfer_bound(EncoderDecoder(1, 1, [Layer(4, 4, 2)]), 1, 1, 8, 8)


def test_the_bound_by_hand():
    network = EncoderDecoder(1, 1, [Layer(1, 3)])
    for layer in network.layers:
        torch.nn.init.constant_(layer.weight, -2 / 9)
    # H = 2 * 2, and D = 16 * 0.5 * (10**2 - 8**2) / 4**2 = 18.
    assert transfer_bound(network, 2.0, 0.5, 8, 4) == pytest.approx(2 + 18 + 2 * 6)


SMALL = {
    "detector": {"scenes": 1, "scenes_a_step": 0},
    "tracker": {"runs": 2, "window": 16, "frames": 3},
    "relays": {"teams": 5},
}


@pytest.mark.parametrize("task", SMALL)
def test_training_learns_and_resumes_as_if_unbroken(task, tmp_path, monkeypatch):
    recipe = replace(
        load_image_recipe(task), steps=24, batch=2, data=SMALL[task], learning_rate=0.02
    )
    update, losses = descent._update, []

    def watched(*arguments):
        losses.append(arguments[2].item())
        if len(losses) == 24 + 10:
            raise KeyboardInterrupt
        update(*arguments)

    monkeypatch.setattr(descent, "_update", watched)
    monkeypatch.setattr(descent, "CHECKPOINT_SECONDS", 0)
    unbroken = train_on_windows(recipe, tmp_path / "a.onnx", progress=False)
    assert np.mean(losses[-5:]) < 0.8 * np.mean(losses[:5])
    with pytest.raises(KeyboardInterrupt):
        train_on_windows(recipe, tmp_path / "b.onnx", progress=False)
    resumed = train_on_windows(recipe, tmp_path / "b.onnx", progress=False)
    image = np.random.default_rng(0).normal(size=(resumed.inputs, 32, 64)).astype(np.float32)
    np.testing.assert_array_equal(resumed.run(image), unbroken.run(image))
    assert resumed.metadata.task == task


def test_a_recipe_file_trains_from_the_command_line_or_is_refused(tmp_path):
    text = 'task = "relays"\nsteps = 2\nbatch = 1\n[network]\n'
    text += "encoder = [{channels = 4, kernel = 4, stride = 2}]\n"
    (tmp_path / "mine.toml").write_text(text)
    assert gr_jed("train", "mine.toml", cwd=tmp_path).returncode == 0
    assert load_image_model("relays", tmp_path / "mine.onnx").metadata.stride == (2, 2)
    (tmp_path / "bad.toml").write_text(text.replace("kernel = 4", "kernel = 1"))
    result = gr_jed("train", "bad.toml", cwd=tmp_path)
    assert result.returncode == 1 and "bad.toml: kernel must be" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "upgrade"),
        ('"task": "detector"', '"task": "tracker"', "is a tracker model"),
        ('"margin": [16, 64]', '"margin": [15, 64]', "multiple of its stride"),
        ('"margin": [16, 64]', '"margin": 3', "not valid"),
        ('"threshold"', '"level"', "settings are not valid"),
    ],
)
def test_a_wrong_model_is_refused_with_its_cause(tmp_path, old, new, message):
    graph = onnx.load(jed.load_model().path.parent / "images/detector.onnx")
    assert old in graph.metadata_props[0].value
    graph.metadata_props[0].value = graph.metadata_props[0].value.replace(old, new)
    onnx.save(graph, tmp_path / "a.onnx")
    with pytest.raises(jed.JedError, match=message):
        jed.Scanner(detector=tmp_path / "a.onnx")
    with pytest.raises(jed.JedError, match="not a model of images"):
        ImageModel(jed.load_model().path)
