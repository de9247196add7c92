import os
import subprocess

import pytest
from support import ROOT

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
