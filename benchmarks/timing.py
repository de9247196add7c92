"""What the speed benchmarks share."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path

REPEATS = 3
GR_JED = str(Path(sys.executable).with_name("gr_jed"))


def best_rate(samples: int, job: Callable[[], object]) -> float:
    def seconds() -> float:
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return samples / min(seconds() for _ in range(REPEATS))
