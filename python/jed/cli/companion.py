"""Open GNU Radio Companion with gr-jed's blocks, however gr-jed was installed."""

from __future__ import annotations

import os
import runpy
import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from ..errors import JedError
from ..installation import block_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("flowgraphs", nargs="*", metavar="FILE.grc")


def run(options: Namespace) -> None:
    # Started by itself, Companion runs the system's Python and never looks in an environment.
    program, blocks = shutil.which("gnuradio-companion"), block_folder()
    if program is None or blocks is None:
        raise JedError("GNU Radio Companion or gr-jed's block files are missing; run gr_jed doctor")
    paths = [str(blocks), os.environ.get("GRC_BLOCKS_PATH")]
    os.environ["GRC_BLOCKS_PATH"] = os.pathsep.join(filter(None, paths))
    _finish_loading_on_the_main_loop()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # GTK would swallow an exception
    sys.argv = [program, *options.flowgraphs]
    runpy.run_path(program, run_name="__main__")


def _finish_loading_on_the_main_loop() -> None:
    """Companion 3.10.5 updates its block list from a background thread, and GTK can crash if a
    flowgraph is being drawn just then."""
    from gi.repository import GLib
    from gnuradio.grc.core.utils.extract_docs import SubprocessLoader

    construct = SubprocessLoader.__init__

    def deferring(
        loader: Any,
        callback_query_result: Callable[..., None],
        callback_finished: Callable[[], None],
    ) -> None:
        construct(loader, callback_query_result, lambda: GLib.idle_add(callback_finished))

    SubprocessLoader.__init__ = deferring
