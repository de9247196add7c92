import os
import subprocess
import sys

from support import ROOT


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
