"""Improving a placement of relays locally, by moving its junctions and making new ones.

Between junctions and agents, relays are best in straight and even chains. So only that skeleton is
searched, with each hop charged a price that stands for the limit on their number.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from .images import Points
from .links import Channel, Edges, along, lengths, share_out, spanning_tree

ROUNDS, SETTLING_STEPS = 7, 12
ROUNDINGS = np.array(list(product((0, 1), repeat=3)))


def refine(agents: Points, relays: Points, channel: Channel) -> Points:
    """As many relays, and never with a higher AMTP."""
    best, count = relays, len(relays)
    points, edges = skeleton(agents, relays)
    for _ in range(ROUNDS if count and lengths(points, edges).any() else 0):
        hop = lengths(points, edges).sum() / (count + len(agents) - 1)
        points, edges = _with_better_junctions(
            points, edges, len(agents), count, hop, channel.exponent
        )
        counts = share_out(
            lengths(points, edges), count + len(agents) - len(points), channel.exponent
        )
        points = _settled(points, edges, counts + 1, len(agents), channel.exponent)
        relays = np.r_[points[len(agents) :], along(points, edges, counts)]
        best = min(best, relays, key=lambda each: channel.link_powers(agents, each).sum())
        points, edges = skeleton(agents, relays)
    return best


def skeleton(agents: Points, relays: Points) -> tuple[Points, Edges]:
    """The agents, then the relays at which three or more links meet, and the tree among them."""
    points = np.r_[agents, relays]
    while True:
        edges = spanning_tree(points)
        is_kept = np.bincount(edges.ravel(), minlength=len(points)) > 2
        is_kept[: len(agents)] = True
        if is_kept.all():
            return points, edges
        points = points[is_kept]


def _chain_cost(spans: NDArray, hops: NDArray, exponent: float) -> NDArray:
    """In units of a typical hop, for which this price of a hop is the right one."""
    return hops * ((spans / hops) ** exponent + exponent - 1)


def _pull(spans: NDArray, hops: NDArray, exponent: float) -> NDArray:
    return (spans + 1e-9) ** (exponent - 2) / hops ** (exponent - 1)


def _with_better_junctions(
    points: Points, edges: Edges, agents: int, count: int, hop: float, exponent: float
) -> tuple[Points, Edges]:
    """Where two chains meet, try three from a new junction; and try each old junction elsewhere."""
    spans = lengths(points, edges) / hop
    whole = np.maximum(np.floor(spans), 1)
    costs = np.minimum(*(_chain_cost(spans, hops, exponent) for hops in (whole, whole + 1)))
    met = defaultdict(list)
    for number, (a, b) in enumerate(edges.tolist()):
        met[a].append((number, b))
        met[b].append((number, a))
    # Each is the junction to move, if any, the three ends, and the edges that it would replace.
    trials: list[tuple[int | None, list[int], list[int]]] = []
    for node, links in met.items():
        if node >= agents and len(links) == 3:
            trials.append((node, [end for _, end in links], [edge for edge, _ in links]))
        else:
            trials += [(None, [node, b, c], [e, f]) for (e, b), (f, c) in combinations(links, 2)]
    if not trials:
        return points, edges
    places, after = _best_junctions(points[[ends for _, ends, _ in trials]] / hop, exponent)
    gains = np.array([costs[replaced].sum() for *_, replaced in trials]) - after

    moved, used, removed, added = list(points), set[int](), set[int](), []
    for at in np.argsort(-gains)[: np.count_nonzero(gains > 1e-6)]:
        junction, ends, replaced = trials[at]
        if not used.isdisjoint(replaced) or (junction is None and len(moved) >= agents + count):
            continue
        used.update(replaced)
        if junction is None:
            removed.update(replaced)
            added += [[len(moved), end] for end in ends]
            moved.append(places[at] * hop)
        else:
            moved[junction] = places[at] * hop
    return np.array(moved), np.array(np.delete(edges, list(removed), 0).tolist() + added)


def _best_junctions(ends: NDArray, exponent: float) -> tuple[Points, NDArray]:
    """For each three ends, the cheapest place to join them and its cost."""
    ends = ends[:, None]
    places = ends.mean(2, keepdims=True)
    for _ in range(SETTLING_STEPS):  # towards the point with the least total distance
        weights = 1 / (np.linalg.norm(ends - places, axis=3, keepdims=True) + 0.3)
        places = (weights * ends).sum(2, keepdims=True) / weights.sum(2, keepdims=True)
    hops = np.maximum(np.floor(np.linalg.norm(ends - places, axis=3)) + ROUNDINGS, 1)
    for _ in range(SETTLING_STEPS):
        weights = _pull(np.linalg.norm(ends - places, axis=3), hops, exponent)[..., None]
        target = (weights * ends).sum(2, keepdims=True) / weights.sum(2, keepdims=True)
        places = places + (target - places) / max(exponent - 1, 1)
    costs = _chain_cost(np.linalg.norm(ends - places, axis=3), hops, exponent).sum(2)
    return places[np.arange(len(costs)), costs.argmin(1), 0], costs.min(1)


def _settled(points: Points, edges: Edges, hops: NDArray, agents: int, exponent: float) -> Points:
    """Move each junction to where its chains pull equally."""
    points, here, there = points.copy(), edges.T.ravel(), edges.T[::-1].ravel()
    for _ in range(SETTLING_STEPS):
        weights = np.tile(_pull(lengths(points, edges), hops, exponent), 2)
        total, *sums = (np.bincount(here, weights * each) for each in (1, *points[there].T))
        points[agents:] += (np.transpose(sums) / total[:, None] - points)[agents:] / max(
            exponent - 0.5, 1.5
        )
    return points
