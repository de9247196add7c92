import os
import runpy
import shutil
import subprocess
import sys

import pytest
from support import ROOT


@pytest.mark.parametrize(
    ("architecture", "numpy", "cause"),
    [
        ("armhf", "1:1.24.2-1", "needs a 64-bit system"),
        ("amd64", "1:1.21.5-1ubuntu22.04.1", "1.21.5, so install with conda"),
    ],
)
def test_setup_refuses_an_unsupported_system_before_it_installs(
    tmp_path, architecture, numpy, cause
):
    stubs = {
        "dpkg": f'[ "$1" = --print-architecture ] && echo {architecture} || /usr/bin/dpkg "$@"',
        "apt-cache": f"echo '  Candidate: {numpy}'",
        **dict.fromkeys(("dpkg-query", "apt-get", "sudo"), "exit 9"),
    }
    for name, text in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "scripts").mkdir()
    setup = shutil.copy(ROOT / "scripts/setup", tmp_path / "scripts")
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = subprocess.run([setup], env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1


def test_pip_is_told_why_an_old_numpy_will_not_do():
    provider = runpy.run_path(ROOT / "cmake/requirements.py")
    provider["PROBE"][:] = ["echo", "1.21.5"]
    with pytest.raises(SystemExit, match=r"1\.21\.5, so install with conda"):
        provider["dynamic_metadata"]("dependencies", {"always": []})


def test_the_synthesiser_builds_without_gnu_radio_and_cmake_installs(tmp_path):
    for with_block, probe in (
        ("OFF", "generate('sample', 2, 9).iq.shape"),
        ("ON", "signal_source().name()"),
    ):
        prefix = tmp_path / with_block
        options = [f"-DJED_GNURADIO={with_block}", f"-DCMAKE_INSTALL_PREFIX={prefix}"]
        options += ["-DPython_EXECUTABLE=/usr/bin/python3", "-DJED_PYTHON_DIR=python"]
        for step in (
            ["-S", ROOT, "-B", ".", *options],
            ["--build", ".", "-j2"],
            ["--install", "."],
        ):
            subprocess.run(["cmake", *step], cwd=tmp_path, check=True, capture_output=True)
        script = f"from gnuradio import jed; print(jed.__file__, jed.{probe})"
        environment = {**os.environ, "PYTHONPATH": str(prefix / "python")}
        output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert output.startswith(str(prefix))
        assert (prefix / "share/gnuradio/grc/blocks/jed.tree.yml").exists() == (with_block == "ON")


def test_the_synthesiser_is_clean_under_the_sanitisers(tmp_path):
    options = [
        "-DJED_GNURADIO=OFF",
        "-DJED_SANITISE=ON",
        "-DCMAKE_BUILD_TYPE=Debug",
        "-DJED_WERROR=ON",
    ]
    for step in (
        ["-S", ROOT, "-B", ".", *options],
        ["--build", ".", "-j2", "-t", "synthesiser_test"],
    ):
        subprocess.run(["cmake", *step], cwd=tmp_path, check=True, capture_output=True)
    result = subprocess.run([tmp_path / "synthesiser_test"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
