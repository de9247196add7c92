import os
import subprocess
import sys

import pytest
from support import BLOCKS, ROOT

# On a busy machine, PyTorch's threads wait on one another for far longer than they save.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def replay_folder(tmp_path_factory):
    """Holds the SoapySDR driver jedreplay."""
    folder = tmp_path_factory.mktemp("soapy")
    build = ["g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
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
