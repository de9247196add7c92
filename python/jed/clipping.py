"""Measuring how much of a stream a converter has clipped."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

CLIPPED_LEVEL = 0.98  # of full scale
WARNING_SHARE = 0.001
WINDOW_PARTS = 10_000  # so that the warning share is ten of them
STEP = 7  # samples between those that are examined
FEWEST_RAIL_POINTS = 12


class ClippingMeter:
    """Gives the share of I and Q values that are clipped, one window at a time.

    `full_scale` is None if nothing gives it, as for floats. Of real samples only I counts.
    """

    def __init__(self, full_scale: float | None = 1.0, is_real: bool = False) -> None:
        self._full_scale, self._columns = full_scale, 1 if is_real else 2
        self._clipped = self._examined = 0

    def push(self, samples: NDArray[np.complex64]) -> float | None:
        """Return the clipped share if these samples complete a window that calls for a warning."""
        pairs = np.ascontiguousarray(samples[::STEP]).view(np.float32).reshape(-1, 2)
        pairs = np.nan_to_num(pairs, posinf=0, neginf=0)
        levels = np.abs(pairs[:, : self._columns])
        peak, rail = float(levels.max(initial=0)), self._full_scale
        # A 12-bit converter in a 16-bit file clips far below the file's full scale.
        if rail is None or peak < CLIPPED_LEVEL * rail:
            rail = peak if _is_flat_topped(pairs, self._columns, peak) else None
        if rail:
            self._clipped += int(np.count_nonzero(levels >= CLIPPED_LEVEL * rail))
        self._examined += levels.size
        return self.finish() if self._examined >= WINDOW_PARTS else None

    def finish(self) -> float | None:
        """Close the open window, and return as `push` does."""
        share = self._clipped / max(self._examined, 1)
        is_clipping = self._clipped > WARNING_SHARE * max(self._examined, WINDOW_PARTS)
        self._clipped = self._examined = 0
        return share if is_clipping else None


def _is_flat_topped(pairs: NDArray[np.float32], columns: int, peak: float) -> bool:
    """Whether samples pile up along a straight edge of the IQ plane, at the peak level.

    A constant envelope touches that edge only at the axis, and a constellation at a few points.
    """
    for column in range(columns):
        levels = np.abs(pairs[:, column])
        at_peak = levels == peak
        along = pairs[at_peak, 1 - column]
        if len(np.unique(along[np.abs(along) > 0.3 * peak])) >= FEWEST_RAIL_POINTS:
            next_level = levels[~at_peak].max(initial=0)
            return len(along) > np.count_nonzero(levels == next_level)
    return False
