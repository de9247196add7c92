import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import BLOCKS, ROOT

# On a busy machine, PyTorch's threads wait on one another for far longer than they save.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def replay_folder(tmp_path_factory):
    """Holds the SoapySDR driver jedreplay."""
    folder = tmp_path_factory.mktemp("soapy")
    build = ["g++", "-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    source, module = ROOT / "tests/soapy_replay.cc", folder / "libjedreplay.so"
    subprocess.run([*build, source, "-o", module, "-lSoapySDR"], check=True)
    return folder


@pytest.fixture
def environment(tmp_path):
    extra = {"GRC_BLOCKS_PATH": str(BLOCKS), "QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    return {**os.environ, **extra, "PYTHONUNBUFFERED": "1"}


@pytest.fixture
def grcc(tmp_path, environment):
    def compile_(path):
        command = [sys.executable, "/usr/bin/grcc", "-o", tmp_path, ROOT / "examples" / path]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    return compile_


@pytest.fixture
def live(tmp_path, replay_folder):
    def start(iq, *arguments, **variables):
        iq.tofile(tmp_path / "air.cf32")
        replay = {"SOAPY_SDR_PLUGIN_PATH": replay_folder, "JED_REPLAY_FILE": tmp_path / "air.cf32"}
        replay |= {f"JED_REPLAY_{name.upper()}": value for name, value in variables.items()}
        command = [
            Path(sys.executable).with_name("gr_jed"),
            "live",
            "--device",
            "driver=jedreplay",
            *["--freq", "433.92M"] * ("--freq" not in arguments),
            "--rate",
            "2.4M",
        ]
        return subprocess.Popen(
            [*command, *map(str, arguments)],
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {name: str(value) for name, value in replay.items()},
        )

    return start


@pytest.fixture
def few_examples(monkeypatch):
    """For training on a user's data."""
    from gnuradio.jed.evaluation import recorded
    from gnuradio.jed.training import own_data

    sizes = {"SHARD": 200, "VERSIONS": 10, "CONTRASTED": 600, "STOP_EXAMPLES": 200}
    for name, value in sizes.items():
        monkeypatch.setattr(own_data, name, value)
    monkeypatch.setattr(recorded, "LOOK_ALIKES", 30)
