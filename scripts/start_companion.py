"""Starts GNU Radio Companion in this Python; `scripts/companion` calls it."""

import runpy
from collections.abc import Callable
from typing import Any

from gi.repository import GLib
from gnuradio.grc.core.utils.extract_docs import SubprocessLoader

_construct = SubprocessLoader.__init__


def _finish_on_the_main_loop(
    loader: Any, callback_query_result: Callable[..., None], callback_finished: Callable[[], None]
) -> None:
    # Companion 3.10.5 updates its block list from a background thread, and GTK can crash if a
    # flowgraph is being drawn just then.
    _construct(loader, callback_query_result, lambda: GLib.idle_add(callback_finished))


SubprocessLoader.__init__ = _finish_on_the_main_loop
runpy.run_path("/usr/bin/gnuradio-companion", run_name="__main__")
