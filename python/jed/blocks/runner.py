"""Running a headless flowgraph so that errors and Ctrl-C both end it properly."""

from __future__ import annotations

import signal
import threading
from typing import TYPE_CHECKING

from gnuradio import gr

if TYPE_CHECKING:
    from .base import Block

POLL_S = 0.05


def run(flowgraph: gr.top_block, *blocks: Block) -> None:
    """Run until the flowgraph ends, from the main thread.

    Raises what stopped any of `blocks`, or KeyboardInterrupt after SIGINT or SIGTERM.
    """
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        flowgraph.start()
        waiter = threading.Thread(target=flowgraph.wait)
        waiter.start()
        while waiter.is_alive():
            if caught or any(block.error for block in blocks):
                flowgraph.stop()
            waiter.join(POLL_S)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for block in blocks:
        if block.error:
            raise block.error
    if caught:
        raise KeyboardInterrupt
