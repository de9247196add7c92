"""Holding BLAS to one thread. After even a small product its others spin, and take whole cores."""

from __future__ import annotations

import threading
from contextlib import ContextDecorator, ExitStack
from functools import cached_property
from typing import Any

from threadpoolctl import ThreadpoolController


class _OneThread(ContextDecorator):
    """The limit is the whole process's, so it is lifted when the last block has done with it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


one_blas_thread = _OneThread()
