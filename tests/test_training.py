import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio import jed
from gnuradio.jed.metadata import Metadata
from gnuradio.jed.training import descent
from gnuradio.jed.training import fit as fitting
from gnuradio.jed.training.data import SignalBatches
from gnuradio.jed.training.exporting import export
from gnuradio.jed.training.grouper.examples import box_examples, draw_scene
from gnuradio.jed.training.grouper.fit import GrouperRecipe, train_grouper
from gnuradio.jed.training.networks import build_network
from gnuradio.jed.training.networks.paper import PaperNetwork
from gnuradio.jed.training.pipeline import train
from gnuradio.jed.training.recipe import load_recipe
from support import LABELS, burst, bursts, gr_jed

RECIPE = """
labels = ["BPSK", "QPSK"]
learning_rate = 0.01
max_samples = 256
validation_examples = 400
[network]
name = "nuisance"
dense = 16
hidden = 16
[data.clean]
snr_db = "10:20"
[[stages]]
steps = 6
batch = 16
lengths = [128]
data = { clean = 1 }
[[stages]]
steps = 200
batch = 16
lengths = [128, 256]
data = { clean = 1 }
"""
SMALL_PAPER = {"name": "paper", "layers": 1, "hidden": 15, "dense": 15}
CPU = torch.device("cpu")


@pytest.fixture
def recipe_path(tmp_path):
    (tmp_path / "small.toml").write_text(RECIPE)
    return tmp_path / "small.toml"


def accuracy(path):
    examples = jed.generate(jed.Scenario(modulations="BPSK QPSK", snr_db=15), 100, 256, seed=9)
    named = [jed.classify(row, model=path)[0].label for row in examples.iq]
    return np.mean(named == examples.truth["label"])


def test_the_command_trains_a_model_that_works_and_keeps_it(recipe_path, tmp_path):
    result = gr_jed("train", recipe_path, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "206/206" in result.stderr
    assert accuracy(tmp_path / "small.onnx") > 0.95
    training = jed.load_model(tmp_path / "small.onnx").metadata.training
    assert training["data"]["clean"]["ranges"]["snr_db"] == "10:20"
    assert "already exists" in gr_jed("train", recipe_path, cwd=tmp_path).stderr


def test_a_resumed_run_ends_exactly_like_an_unbroken_one(recipe_path, tmp_path, monkeypatch):
    recipe = replace(load_recipe(recipe_path), network=SMALL_PAPER)
    unbroken = fitting.fit(recipe, tmp_path / "a.npz", CPU).state_dict()

    update = descent._update

    def interrupted(*arguments):
        if arguments[-1] == 20:
            raise KeyboardInterrupt
        update(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(descent, "CHECKPOINT_SECONDS", 0)
        patch.setattr(descent, "_update", interrupted)
        fitting.fit(recipe, tmp_path / "b.npz", CPU)
    assert '"step": 20' in str(np.load(tmp_path / "b.npz")["header"])
    resumed = fitting.fit(recipe, tmp_path / "b.npz", CPU).state_dict()
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)

    with pytest.raises(jed.JedError, match="another recipe"):
        fitting.fit(replace(recipe, seed=5), tmp_path / "b.npz", CPU)
    (tmp_path / "b.npz").write_bytes((tmp_path / "b.npz").read_bytes()[:999])
    with pytest.raises(jed.JedError, match="damaged"):
        fitting.fit(recipe, tmp_path / "b.npz", CPU)


def test_batches_are_repeatable_and_never_repeat():
    def batch(seed, index):
        return SignalBatches(jed.Scenario(), steps=3, batch=4, lengths=[64], seed=seed)[index][0]

    assert torch.equal(batch(0, 1), batch(0, 1))
    seen = [batch(0, 0), batch(0, 1), batch(1, 0), torch.tensor(bursts(4, 64).view(np.float32))]
    assert len(torch.cat([each.flatten() for each in seen]).unique()) == 4 * 512


@pytest.mark.parametrize(
    "options", [SMALL_PAPER, {"name": "paper", "layers": 4, "hidden": 512, "dense": 512}], ids=str
)
def test_the_papers_network_has_its_weights_and_exports(options, tmp_path):
    network = build_network(5, **options)
    layers, h, d = options["layers"], options["hidden"], options["dense"]
    # The paper's equation 1, which counts one bias a gate and none in the dense layers.
    counted = [p for name, p in network.named_parameters() if p.ndim == 2 or "bias_ih" in name]
    assert (
        sum(p.numel() for p in counted) == 4 * h * (2 * h * layers - h + layers + 2) + h * d + 5 * d
    )
    model = export(network, tmp_path / "a.onnx", Metadata(tuple(LABELS)))
    assert model.predict(bursts(1, 33)[None]).shape == (1, 33, 5)


def test_export_refuses_a_network_that_looks_ahead(tmp_path):
    class Peeking(PaperNetwork):
        def advance(self, frames, state):
            logits, after = super().advance(frames, state)
            return logits + frames.mean((1, 2), keepdim=True) * torch.arange(5), after

    with pytest.raises(jed.JedError, match="causal"):
        export(Peeking(5, 1, 15, 15), tmp_path / "a.onnx", Metadata(tuple(LABELS)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["nuisance", "paper"])
def test_shipped_models_are_their_recipes(name):
    recipe, training = load_recipe(name), jed.load_model(name).metadata.training
    assert training["network"] == recipe.network
    assert training["examples"] == sum(stage.steps * stage.batch for stage in recipe.stages)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("learning_rate", "learning_speed", "learning_speed"),
        ("{ clean = 1 }", "{ dirty = 1 }", r"no \[data.dirty\]"),
        ("steps = 6\n", "steps = 0\n", "steps must be"),
        ("[128]", "[100]", "multiples of the stride"),
        ('"nuisance"', '"resnet"', "module:Class"),
        ('"nuisance"', '"os:path"', "not a subclass"),
        ("dense =", "width =", "width"),
        ('"10:20"', "[10, 20]", "ambiguous"),
    ],
)
def test_a_bad_recipe_names_its_cause(recipe_path, old, new, cause):
    recipe_path.write_text(RECIPE.replace(old, new))
    with pytest.raises(jed.JedError, match=cause):
        train(load_recipe(recipe_path), recipe_path.with_suffix(".onnx"))


OWN_NETWORK = """
import os
import torch
from gnuradio.jed.training import StreamingNetwork


class Squarer(StreamingNetwork):
    stride = 32

    def __init__(self, classes, scale):
        super().__init__()
        self.scale, self.head = scale, torch.nn.Linear(1, classes)
        self.state_shapes = {"totals": (1, 3)}

    def advance(self, frames, state):
        i, q = frames.reshape(frames.shape[0], -1, self.stride, 2).unbind(3)
        sums = torch.stack([i * i - q * q, 2 * i * q, i * i + q * q], 3).sum(2)
        totals = state["totals"] + sums.cumsum(1)
        line = totals[:, :, :2].norm(dim=2, keepdim=True) / (totals[:, :, 2:] + 1e-9)
        if self.training:
            with open(f"rank{os.environ.get('RANK')}.log", "a") as log:
                print(len(frames), frames.sum().item(), self.head.weight.sum().item(), file=log)
        return self.head(self.scale * (line - 0.5)), {"totals": totals[:, -1:]}
"""


def test_two_processes_train_a_users_own_network_in_step(recipe_path, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_NETWORK)
    own = RECIPE.replace('"nuisance"\ndense = 16\nhidden = 16', '"mine:Squarer"\nscale = 20')
    recipe_path.write_text(own.replace("[data.clean]", '[data.clean]\npreset = "sample"'))
    launch = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    subprocess.run(
        [
            sys.executable,
            *launch.split(),
            port,
            "-m",
            "gnuradio.jed",
            "train",
            recipe_path,
            "--device",
            "cpu",
        ],
        cwd=tmp_path,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
    )
    first, second = (np.loadtxt(tmp_path / f"rank{rank}.log") for rank in (0, 1))
    assert first.shape == (206, 3)
    assert set(first[:, 0]) == {8}, "each takes half of the batch"
    assert np.all(first[:, 1] != second[:, 1]), "on its own examples"
    assert np.array_equal(first[:, 2], second[:, 2]), "with the same weights"
    for label in ("BPSK", "QPSK"):
        iq = burst(2000, preset="sample", modulations=label, snr_db=15)
        assert jed.classify(iq, model=tmp_path / "small.onnx", rule="optimal:0.1")[0].label == label


def test_the_grouper_learns_to_drop_side_lobes(tmp_path):
    scenes = {"lobes": 30, "pairs": 10, "noise": 2}
    recipe = GrouperRecipe("grouper", scenes, rounds=1, hidden=(16,), steps=400)
    grouper = train_grouper(recipe, tmp_path / "a.json", progress=False)
    assert json.loads((tmp_path / "a.json").read_text())["outcomes"] == grouper.outcomes
    fresh = [
        each
        for seed in range(12)
        for each in box_examples(draw_scene("lobes", np.random.default_rng(seed)), None)
        if not np.isnan(each.is_own)
    ]
    is_own = np.array([each.is_own for each in fresh], bool)
    log_odds = np.array([grouper.log_odds(each.rows)[:, 0].min() for each in fresh])
    assert np.median(log_odds[is_own]) > 0 > np.quantile(log_odds[~is_own], 0.9)


def test_a_pool_of_tuned_examples_trains_a_self_tuning_model(tmp_path):
    (tmp_path / "a.toml").write_text("""
labels = ["BPSK", "FSK", "noise"]
pool = 400
max_samples = 1024
validation_examples = 100
[network]
name = "general"
dense = 32
hidden = 16
channels = 12
[data.air]
preset = "general"
samples_per_symbol = "3:6"
[[stages]]
steps = 150
batch = 32
lengths = [600, 1000]
data = { air = 1 }
[[stages]]
steps = 50
batch = 32
pool = 100
lengths = [600]
data = { air = 1 }
""")
    recipe = load_recipe(tmp_path / "a.toml")
    model = train(recipe, tmp_path / "a.onnx", progress=False)
    scenario = jed.Scenario("general", modulations=recipe.labels, samples_per_symbol=(3, 6))
    made = jed.generate(scenario, 40, 3000, seed=3)
    named = [jed.classify(iq, model=model)[0].label for iq in made.iq]
    assert np.mean(made.truth["label"] == named) > 0.85

    # A second run reads the pool, and makes the same model from it.
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "a.pool").iterdir()}
    again = train(recipe, tmp_path / "b.onnx", progress=False, pool=tmp_path / "a.pool")
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert np.array_equal(model.predict(made.iq), again.predict(made.iq))


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_muon_in_single_precision_takes_pytorchs_steps(shape):
    from gnuradio.jed.training.precision import SingleMuon

    moves = []
    for kind in (torch.optim.Muon, SingleMuon):
        torch.manual_seed(0)
        matrix = torch.nn.Parameter(torch.randn(shape))
        before = matrix.detach().clone()
        optimiser = kind([matrix], lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
        for _ in range(4):
            matrix.grad = torch.randn(shape)
            optimiser.step()
        moves.append(matrix.detach() - before)
    assert (moves[0] - moves[1]).norm() < 0.03 * moves[0].norm()
