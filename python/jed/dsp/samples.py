"""Checking and cleaning the samples that a user gives."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SettingError
from ..model import Samples

LARGEST_SAMPLE = 1e15  # the power of anything more overflows single precision


def as_chunk(samples: ArrayLike) -> np.ndarray:
    chunk = np.asarray(samples)
    if chunk.ndim != 1 or (chunk.dtype.kind != "c" and chunk.size):
        raise SettingError(
            f"samples must be a one-dimensional complex array, not {chunk.dtype} of shape "
            f"{chunk.shape}; for real audio, take the analytic signal first"
        )
    return chunk


def sanitised(piece: np.ndarray) -> Samples:
    """Replace NaN, infinite and absurd samples by zero, so that they poison nothing."""
    with np.errstate(over="ignore"):
        samples = np.ascontiguousarray(piece, np.complex64)
    parts = samples.view(np.float32)
    if parts.min() > -LARGEST_SAMPLE and parts.max() < LARGEST_SAMPLE:
        return samples
    return np.where(
        (np.abs(parts) < LARGEST_SAMPLE).reshape(-1, 2).all(1), samples, np.complex64(0)
    )
