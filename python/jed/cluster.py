"""Tasks on a Dask cluster. Dask itself gives a dead worker's tasks to the others."""

from __future__ import annotations

import logging
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from .errors import JedError

CONNECT_S, NO_WORKERS_S = 10, 20
AHEAD = 2  # tasks for each of the cluster's threads

Task = TypeVar("Task")
Result = TypeVar("Result")


def map_on_cluster(
    function: Callable[[Task], Result], tasks: Sequence[Task], address: str, if_lost: Result
) -> Generator[Result, None, None]:
    """Yield each task's result, in order. `if_lost` stands for one that no worker is left to do."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise JedError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    waiting, running = deque(tasks), deque[Any]()
    with client:
        try:
            while waiting or running:
                room = AHEAD * max(sum(client.nthreads().values()), 1) - len(running)
                for _ in range(min(room, len(waiting))):
                    running.append(client.submit(function, waiting.popleft(), pure=False))
                if not _has_finished(running[0], client):
                    warnings.warn(
                        f"{address} has no workers, so the scan goes on here", stacklevel=1
                    )
                    break
                yield _result(running.popleft(), if_lost)
        except JedError as error:
            raise JedError(f"on a worker of {address}: {error}") from None
        except Exception as error:  # a worker or the scheduler may raise anything
            raise JedError(f"the cluster at {address} failed: {error!r}") from None
    yield from [if_lost] * (len(waiting) + len(running))


def _has_finished(future: Any, client: Client) -> bool:
    """Wait for as long as there are workers."""
    seen_at = time.monotonic()
    while not future.done():
        time.sleep(0.05)
        seen_at = time.monotonic() if client.nthreads() else seen_at
        if time.monotonic() - seen_at > NO_WORKERS_S:
            return False
    return True


def _result(future: Any, if_lost: Result) -> Result:
    try:
        return future.result()
    except KilledWorker:
        return if_lost
