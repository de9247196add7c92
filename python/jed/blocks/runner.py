"""Running a headless flowgraph so that errors and Ctrl-C both end it properly."""

from __future__ import annotations

import re
import signal
import threading

from gnuradio import gr

from .base import Block, every_block

POLL_S = 0.05


def run(flowgraph: gr.top_block, *blocks: Block) -> None:
    """Run until the flowgraph ends, from the main thread.

    Raises what stopped any of `blocks`, or any other of our blocks in the flowgraph, or
    KeyboardInterrupt after SIGINT or SIGTERM.
    """
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        flowgraph.start()
        names = {end.rpartition(":")[0] for end in re.split("->|\n", flowgraph.edge_list())}
        blocks += tuple(block for block in every_block if block.alias() in names)
        waiter = threading.Thread(target=flowgraph.wait)
        waiter.start()
        while waiter.is_alive():
            if caught or any(block.error is not None for block in blocks):
                flowgraph.stop()
            waiter.join(POLL_S)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for block in blocks:
        if block.error is not None:
            # Its traceback refers to the flowgraph, which the block would then keep alive.
            error, block.error = block.error, None
            raise error
    if caught:
        raise KeyboardInterrupt
