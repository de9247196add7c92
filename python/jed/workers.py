"""Worker processes that leave Ctrl-C to their parent, which then ends them.

multiprocessing.Pool waits forever for a worker that was killed, and ProcessPoolExecutor then gives
up every other task.
"""

from __future__ import annotations

import multiprocessing
import signal
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from .errors import JedError, show_warnings_plainly

Task = TypeVar("Task")
Result = TypeVar("Result")


class WorkerError(JedError):
    """A worker process ended in the middle of a task."""


def map_in_workers(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    jobs: int,
    if_killed: Callable[[Task, WorkerError], Result] | None = None,
) -> Generator[Result, None, None]:
    """Yield each task's result, in order. `if_killed` gives the result if its worker dies."""
    waiting = deque(range(len(tasks)))
    busy: dict[Any, tuple[_Worker, int]] = {}
    idle: list[_Worker] = []
    outcomes: dict[int, tuple[Any, Exception | None]] = {}

    def hand_out() -> None:
        while waiting and len(busy) < jobs:
            worker, number = idle.pop() if idle else _Worker(function), waiting.popleft()
            busy[worker.pipe] = worker, number
            worker.send(tasks[number])

    try:
        for wanted, task in enumerate(tasks):
            while wanted not in outcomes:
                hand_out()
                for pipe in wait(busy):
                    worker, number = busy.pop(pipe)
                    outcomes[number] = worker.receive()
                    if worker.process.is_alive():
                        idle.append(worker)
            result, error = outcomes.pop(wanted)
            if isinstance(error, WorkerError) and if_killed:
                result = if_killed(task, error)
            elif error:
                raise error
            hand_out()  # the caller may take a while over this result
            yield result
    finally:
        for worker, _ in busy.values():
            worker.process.terminate()
        for worker in [*idle, *(worker for worker, _ in busy.values())]:
            worker.pipe.close()
            worker.process.join()


class _Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(function, far_end), daemon=True)
        self.process.start()
        far_end.close()

    def send(self, task: object) -> None:
        with suppress(ConnectionError):  # `receive` reports the death
            self.pipe.send(task)

    def receive(self) -> tuple[Any, Exception | None]:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
        code = self.process.exitcode or 0
        cause = signal.strsignal(-code) if code < 0 else f"status {code}"
        advice = "; if memory ran out, lower --jobs" * (code == -signal.SIGKILL)
        return None, WorkerError(f"a worker process died ({cause}){advice}")


def _serve(function: Callable[[Any], Any], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Leaving by an exception takes any partial file away.
    signal.signal(signal.SIGTERM, _leave)
    show_warnings_plainly()
    with suppress(EOFError, ConnectionError):  # the parent has finished, or is gone
        while True:
            pipe.send(_outcome(function, pipe.recv()))


def _outcome(function: Callable[[Any], Any], task: object) -> tuple[Any, Exception | None]:
    try:
        return function(task), None
    except (JedError, MemoryError, OSError) as error:
        return None, error
    except Exception:
        return None, RuntimeError(f"in a worker process:\n{traceback.format_exc()}")


def _leave(number: int, frame: object) -> None:
    raise SystemExit(1)
