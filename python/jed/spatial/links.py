"""The radio channel between agents, and the tree of links that joins them all most cheaply."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from ..errors import check_range
from .images import Points

Edges = NDArray[np.int_]
FEW_POINTS = 24


@dataclass(frozen=True)
class Channel:
    """A link of d metres needs erfinv(rate)^2 noise_mw d^exponent / efficiency milliwatts."""

    exponent: float = 2.52
    noise_mw: float = 1e-7
    efficiency: float = 5e-6
    rate: float = 0.5
    """As a share of the most that a link can carry."""

    def __post_init__(self) -> None:
        check_range("exponent", self.exponent, 1.5, 6)
        check_range("noise", self.noise_mw, 1e-30, 1e6)
        check_range("efficiency", self.efficiency, 1e-30, 1e6)
        check_range("rate", self.rate, 1e-6, 0.999999)

    def power_mw(self, metres: ArrayLike) -> NDArray[np.float64]:
        unit = special.erfinv(self.rate) ** 2 * self.noise_mw / self.efficiency
        return unit * np.power(metres, self.exponent)

    def reach(self, power_mw: float) -> float:
        return float((power_mw / self.power_mw(1.0)) ** (1 / self.exponent))

    def link_powers(self, agents: Points, relays: Points) -> NDArray[np.float64]:
        """Over the minimum spanning tree. Their mean is the average minimum transmit power."""
        points = np.r_[agents, relays]
        return self.power_mw(lengths(points, spanning_tree(points)))


def lengths(points: Points, edges: Edges) -> NDArray[np.float64]:
    return np.hypot(*(points[edges[:, 0]] - points[edges[:, 1]]).T)


def spanning_tree(points: Points) -> Edges:
    if len(points) <= FEW_POINTS:
        pairs = np.transpose(np.triu_indices(len(points), 1))
    else:
        # The tree lies within the triangulation. Joggling copes with points in a line or on a spot.
        corners = Delaunay(
            points - points.mean(0) + 1e-7 * np.cos(np.arange(points.size) ** 2.0).reshape(-1, 2),
            qhull_options="QJ Qbb",
        ).simplices
        pairs = np.sort(corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)).astype(int)
        pairs = np.transpose(np.divmod(np.unique(pairs @ [len(points), 1]), len(points)))
    # A weight of zero would mean no edge.
    graph = sparse.coo_matrix((lengths(points, pairs) + 1, pairs.T), (len(points),) * 2)
    return np.transpose(minimum_spanning_tree(graph).nonzero())


def along(points: Points, edges: Edges, counts: NDArray[np.int_]) -> Points:
    """So many relays at even steps along each edge."""
    edge = np.repeat(np.arange(len(edges)), counts)
    share = (np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts, counts) + 1) / (
        counts[edge] + 1
    )
    first, last = points[edges[edge].T]
    return first + share[:, None] * (last - first)


def share_out(spans: NDArray[np.float64], count: int, exponent: float) -> NDArray[np.int_]:
    """Relays for each edge, each given to the edge on which it saves most power."""
    # No edge gets more than its share by length, and a little.
    most = (
        np.ceil(spans * ((count + len(spans)) / max(spans.sum(), 1e-9))).astype(int)
        + 1
        + count * (not spans.any())
    )
    edge = np.repeat(np.arange(len(spans)), most)
    hops = np.arange(len(edge)) - np.repeat(np.cumsum(most) - most, most) + 1.0
    savings = spans[edge] ** exponent * (hops ** (1 - exponent) - (hops + 1) ** (1 - exponent))
    return np.bincount(edge[np.argsort(-savings, kind="stable")[:count]], minlength=len(spans))


def tree_relays(agents: Points, count: int, exponent: float) -> Points:
    """The baseline: relays shared out along the agents' spanning tree."""
    edges = spanning_tree(agents)
    return along(agents, edges, share_out(lengths(agents, edges), count, exponent))
