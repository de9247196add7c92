"""Check the installation, and say how to mend what is wrong with it."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from .. import __version__, _synthesiser
from ..errors import JedError
from ..installation import block_folder

GOOD, NOTE, BAD = "ok", "note", "PROBLEM"
PROBE_S = 60
FIRST_PYBIND11_FOR_NUMPY_2 = (2, 12)
REINSTALL = "pip install --force-reinstall --no-deps --no-cache-dir ."

MODELS = """
from gnuradio import jed
bursts = [jed.Emission("QPSK", 9000, 30000, 0.2, 0.1, 25, {"pulse": "rrc"})]
assert [each.label for each in jed.scan(jed.compose(bursts, 60000).iq)] == ["QPSK"], "it erred"
import matplotlib.figure, numba, onnxruntime, sigmf, soundfile
print("ONNX Runtime", onnxruntime.__version__)
"""
FLOWGRAPH = """
from gnuradio import blocks, gr, jed
jed.load_model()  # which compiles the receivers
graph, block, sink = gr.top_block(), jed.classifier("nuisance"), blocks.vector_sink_c()
graph.connect(blocks.vector_source_c([1j, 2] * 99), block, sink)
jed.run(graph, block)
assert sink.data() == [1j, 2] * 99, "the samples changed"
"""
BLOCK_PATHS = """
from inspect import signature
from gnuradio import gr
from gnuradio.grc.core.Config import Config
# Only later releases of 3.10 take the prefix.
known = {"version": gr.version(), "prefs": gr.prefs(), "install_prefix": gr.prefix()}
config = Config(**{name: known[name] for name in known.keys() & signature(Config).parameters})
print(*config.block_paths, sep="\\t")
"""


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: str
    text: str


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace) -> None:
    print(f"gr-jed {__version__} in {Path(__file__).parents[1]}, on {sys.executable}")
    problems = 0
    for each in _findings():
        head = f"{each.verdict:9}{each.subject:15}"
        print(
            textwrap.fill(
                each.text,
                100,
                initial_indent=head,
                subsequent_indent=" " * len(head),
                break_long_words=False,
                break_on_hyphens=False,
            ),
            flush=True,
        )
        problems += each.verdict == BAD
    if problems:
        raise JedError(f"{problems} of the checks failed")


def _findings() -> Iterator[Finding]:
    works, said = _probe(MODELS)
    advice = "In the checkout, `pip install .` adds what is missing."
    yield Finding(
        "Models", GOOD if works else BAD, said if works else f"{said.rstrip('.')}. {advice}"
    )
    if find_spec("gnuradio.gr") is None:
        yield Finding(
            "GNU Radio",
            BAD,
            "This Python cannot see it. Install it, and make any virtual environment from its own "
            "Python with --system-site-packages. The library and files work without it.",
        )
        return
    theirs = _gnuradio_pybind11()
    yield _numpy(theirs)
    yield _pybind11(theirs)
    yield _companion()
    has_torch = find_spec("torch") and find_spec("onnx")
    absent = "PyTorch or onnx is absent; only training needs them: pip install '.[train]'"
    yield Finding(
        "Training", GOOD if has_torch else NOTE, "PyTorch and onnx" if has_torch else absent
    )


def _probe(script: str) -> tuple[bool, str]:
    """In a process of its own, since a mismatched library may crash it. Also its last line."""
    try:
        result = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, timeout=PROBE_S
        )
    except subprocess.TimeoutExpired:
        return False, "It hung."
    lines = (result.stderr if result.returncode else result.stdout).strip().splitlines()
    return result.returncode == 0, lines[-1] if lines else "It crashed." * bool(result.returncode)


def _gnuradio_pybind11() -> str:
    # An environment that is not activated may have a GNU Radio of its own.
    folders = os.pathsep.join([str(Path(sys.prefix, "bin")), *os.get_exec_path()])
    program = shutil.which("gnuradio-config-info", path=folders)
    said = program and subprocess.run([program, "--pybind"], capture_output=True, text=True).stdout
    return (said or "").strip()


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(each) for each in version.split(".")[:2] if each.isdigit())


def _numpy(theirs: str) -> Finding:
    _, version = _probe("import numpy; print(numpy.__version__)")
    if theirs and _numbers(theirs) < FIRST_PYBIND11_FOR_NUMPY_2 and _numbers(version) >= (2,):
        return Finding(
            "NumPy",
            BAD,
            f"This GNU Radio was built with pybind11 {theirs}, which cannot use NumPy {version}. "
            "Go back to the system's with `pip uninstall numpy`, or `pip install 'numpy<2'`.",
        )
    works, said = _probe(FLOWGRAPH)
    if works:
        return Finding("NumPy", GOOD, f"{version} works in a GNU Radio flowgraph")
    advice = "If pip has replaced GNU Radio's NumPy, `pip uninstall numpy` brings it back."
    return Finding("NumPy", BAD, f"A Python block fails with NumPy {version}: {said} {advice}")


def _pybind11(theirs: str) -> Finding:
    works, said = _probe("from gnuradio import jed; jed.signal_source()")
    ours = _synthesiser.pybind11_version
    if works:
        return Finding("pybind11", GOOD, f"{ours} suits GNU Radio, so the C++ block loads")
    if "unknown base type" not in said:
        return Finding(
            "C++ block", BAD, f"{said} Build it again against this GNU Radio: {REINSTALL}"
        )
    return Finding(
        "pybind11",
        BAD,
        f"gr-jed was built with {ours}, and GNU Radio with {theirs or 'another'} or another "
        "compiler, so the C++ block cannot load. Remove PyPI's with `pip uninstall pybind11`, "
        "install the one from GNU Radio's own source (Debian's pybind11-dev), and build "
        f"again: {REINSTALL}",
    )


def _companion() -> Finding:
    folder = block_folder()
    if folder is None:
        return Finding(
            "Companion", BAD, f"gr-jed's block files are missing. Install it again: {REINSTALL}"
        )
    works, said = _probe(BLOCK_PATHS)
    if works and any(Path(each).resolve() == folder.resolve() for each in said.split("\t")):
        return Finding("Companion", GOOD, f"looks for blocks in {folder}")
    return Finding(
        "Companion",
        NOTE,
        "Started by itself, it will not find the JED blocks. Start it with `gr_jed companion`, or "
        f"with this Python and GRC_BLOCKS_PATH={folder}",
    )
