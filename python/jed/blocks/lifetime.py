"""Keeping blocks alive, since a flowgraph does not, and crashes if one has been freed."""

from __future__ import annotations

from types import FrameType

from gnuradio import gr

running: set[object] = set()
_kept_for_good: set[object] = set()


def keep(block: object, caller: FrameType | None) -> None:
    """Keep a block for as long as the flowgraph whose `connect` is the caller, or else for good.

    A hierarchical block will not do, since it can be freed in Python and still be in use.
    """
    while caller and caller.f_globals.get("__name__") == gr.hier_block2.__module__:
        if isinstance(flowgraph := caller.f_locals.get("self"), gr.top_block):
            vars(flowgraph).setdefault("_jed_blocks", set()).add(block)
            return
        caller = caller.f_back
    _kept_for_good.add(block)
