"""Worker processes that leave Ctrl-C to their parent, which then ends them."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.pool import Pool


@contextmanager
def worker_pool(jobs: int) -> Iterator[Pool]:
    with multiprocessing.get_context("spawn").Pool(jobs, _prepare) as pool:
        yield pool
        # Workers that are killed instead leave their locks behind.
        pool.close()
        pool.join()


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Leaving by an exception takes any partial file away.
    signal.signal(signal.SIGTERM, _leave)


def _leave(number: int, frame: object) -> None:
    raise SystemExit(1)
