"""Hostile streams, damaged inputs, and being stopped at the worst moment."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from fuzzing import faults
from gnuradio import blocks, gr, jed
from gnuradio.jed.dsp.channeliser import Channeliser
from support import ROOT, assert_same_decisions, gr_jed, scene

GR_JED = Path(sys.executable).with_name("gr_jed")
BURSTS = [(30_000, 24_000, "QPSK", 0.2, 8), (90_000, 40_000, "FSK", -0.25, 30)]


def test_no_damaged_input_gets_past_a_parser_as_anything_but_a_clear_error():
    found, refused = faults(120)
    assert found == {} and refused > 500


def test_no_sample_or_tag_is_lost_in_a_hostile_stream(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from soak import LAP, soak

    result = soak(2)
    assert result["samples"] == 2 * LAP and result["every sample once"] and result["every tag once"]
    assert result["signals a lap"] == {"BPSK": 2, "FSK": 2, "QPSK": 2}


def test_counters_and_the_oscillator_are_right_after_a_week():
    week, iq = 1 << 41, scene(150_000, *BURSTS)
    engine = jed.Engine(first_sample=week)
    late = [vars(each) | {"start": each.start - week} for each in engine.push(iq) + engine.finish()]
    assert_same_decisions(late, jed.classify(iq))
    # A quarter turn each 64 samples, so that the phase after any count is known exactly.
    channel = Channeliser(1 / 256 + 2.0**-43)
    channel._phase = week * channel._step % 2**64
    turned = channel.push(np.ones(129, np.complex64))[::64]
    np.testing.assert_allclose(turned, [-1j, -1, 1j], atol=1e-5)


def test_a_hundred_starts_and_stops_with_settings_changing():
    flowgraph, source = gr.top_block(), jed.signal_source("general", burst_length=20_000)
    decisions = []
    classifier, router, scanner = (
        jed.classifier(on_decision=decisions.append),
        jed.router(["QPSK"]),
        jed.scanner(),
    )
    flowgraph.connect(source, classifier, router)
    flowgraph.connect(source, scanner)
    for port in (0, 1):
        flowgraph.connect((router, port), blocks.null_sink(gr.sizeof_gr_complex))
    threads = []
    for number in range(100):
        flowgraph.start()
        source.update(snr_db=number % 30)
        classifier.update(center=0.01 * (number % 9) or None, rule=f"fixed:{512 + number}")
        scanner.update(sensitivity=number % 3)
        time.sleep(0.004 * (number % 4))
        flowgraph.stop()
        flowgraph.wait()
        threads.append(len(list(Path("/proc/self/task").iterdir())))
    assert [each.error for each in (classifier, router, scanner)] == [None] * 3
    assert len(decisions) > 100 and threads[-1] < threads[10] + 20


@pytest.mark.parametrize("command", ["classify", "scan"])
def test_ctrl_c_and_a_closed_pipe_end_it_quietly_and_leave_no_half_file(command, tmp_path):
    scene(1 << 20, *BURSTS).tofile(tmp_path / "lap")
    endless = ["sh", "-c", "while cat lap; do :; done"]
    arguments = [
        GR_JED,
        command,
        *["-", "--format", "cf32", "--json", "--count", "100G", "--plot", "a.png"],
    ]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE}
    for cause, status in (("interrupt", 130), ("closed pipe", 141)):
        with (
            subprocess.Popen(endless, **options) as radio,
            subprocess.Popen(
                arguments, stdin=radio.stdout, stderr=subprocess.PIPE, **options
            ) as us,
        ):
            assert us.stdout.readline()
            if cause == "interrupt":
                us.send_signal(signal.SIGINT)
                us.stdout.read()
            us.stdout.close()
            assert (us.wait(20), us.stderr.read()) == (status, b"")
        assert [each.name for each in tmp_path.iterdir()] == ["lap"]


@pytest.mark.parametrize(
    "command",
    [
        "generate b.sigmf-data",
        "classify a.sigmf-meta --plot b.png",
        "scan a.sigmf-meta --annotate a.sigmf-meta",
    ],
)
def test_a_full_disk_loses_nothing(command, tmp_path):
    assert (
        gr_jed(
            "generate", "a.sigmf-data", "--scenario", "general", "--bursts", 3, cwd=tmp_path
        ).returncode
        == 0
    )
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    result = gr_jed(
        *command.split(),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert (
        result.returncode == 1 and "too large" in result.stderr and "Traceback" not in result.stderr
    )
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_a_full_standard_output_is_one_line(tmp_path):
    scene(150_000, *BURSTS).tofile(tmp_path / "a.cf32")
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [GR_JED, "scan", tmp_path / "a.cf32"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "No space" in result.stderr


def test_training_that_is_killed_while_saving_resumes(tmp_path):
    recipe = (
        'task = "relays"\nsteps = 6\nbatch = 1\n[network]\nencoder = [{channels = 4, kernel = 3}]\n'
    )
    (tmp_path / "a.toml").write_text(recipe)
    script = """
import os, sys
from gnuradio.jed.cli import main
from gnuradio.jed.training import descent
descent.CHECKPOINT_SECONDS, saves = 0, iter(range(9))
os.fsync = lambda _: next(saves) == 3 and os.kill(os.getpid(), 9)
main(["train", "a.toml"])
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert killed.returncode == -9 and '"step": 3' in str(
        np.load(tmp_path / "a.checkpoint.npz")["header"]
    )
    resumed = gr_jed("train", "a.toml", cwd=tmp_path)
    assert resumed.returncode == 0 and "3/6" in resumed.stderr and (tmp_path / "a.onnx").exists()


def doctor(tmp_path, trouble):
    (tmp_path / "sitecustomize.py").write_text(trouble)
    result = gr_jed("doctor", env=os.environ | {"PYTHONPATH": str(tmp_path), "HOME": str(tmp_path)})
    return result.returncode, " ".join(result.stdout.split())


def test_doctor_names_a_missing_block_path_and_each_mismatch(tmp_path):
    status, said = doctor(tmp_path, "")
    assert status == 0 and "PROBLEM" not in said
    assert f"GRC_BLOCKS_PATH={sys.prefix}/share/gnuradio/grc/blocks" in said
    trouble = """
import sys, numpy
if sys.orig_argv[-1].startswith("import numpy"):
    numpy.__version__ = "2.3.0"
class Mismatch:
    def find_spec(name, *_):
        if name == "gnuradio.jed._blocks":
            raise ImportError('generic_type: type "signal_source" referenced unknown base type')
sys.meta_path.insert(0, Mismatch)
"""
    status, said = doctor(tmp_path, trouble)
    assert status == 1 and "cannot use NumPy 2.3.0" in said and "pip uninstall pybind11" in said
