"""The distance between two sets of points."""

from __future__ import annotations

from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .images import Points


def ospa(a: Points, b: Points, cutoff: float = 500.0, order: float = 2.0) -> float:
    """The optimal sub-pattern assignment metric, in which an unpaired point costs `cutoff`.

    >>> import numpy as np
    >>> ospa(np.array([[0, 0], [9e3, 0]]), np.array([[0, 100]]), order=1)
    300.0
    """
    if not (len(a) and len(b)):
        return cutoff if len(a) or len(b) else 0.0
    costs = cdist(a, b).clip(0, cutoff) ** order
    total = costs[linear_sum_assignment(costs)].sum() + abs(len(a) - len(b)) * cutoff**order
    return float((total / max(len(a), len(b))) ** (1 / order))
