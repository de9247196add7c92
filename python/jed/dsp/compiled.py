"""Compiling the loops that NumPy cannot do quickly."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. It runs without the GIL.

    Nothing checks a kernel's indices, so one that comes from a sample's value must be clamped.
    """
    reorder = {"reassoc", "contract", "arcp", "nsz", "afn"}
    compiled = numba.njit(nogil=True, fastmath=reorder, error_model="numpy")(function)
    # Numba refuses if neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def also_in_kernels(function: Function) -> Function:
    """Python calls it as it is, and a kernel compiles it into itself."""
    return register_jitable(function)


@kernel
def norm(value: complex | np.complexfloating) -> Any:
    """The squared magnitude."""
    return value.real * value.real + value.imag * value.imag


@kernel
def bin_of(position: float, bins: int) -> int:
    """The nearest bin at or below `position`, even if that is NaN."""
    return int(min(position, bins - 1)) if position > 0 else 0
