"""Pictures of tracked targets and of placed relays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .images import Area, Points
from .links import spanning_tree
from .relays import Placement


def plot_targets(detections: Points, steps: Sequence[tuple[float, Points]], area: Area) -> Figure:
    figure = Figure(figsize=(8, 7.4), layout="constrained")
    axes = figure.subplots()
    last_time, last = steps[-1]
    _, x, y, distance, bearing = detections[
        detections[:, 0] >= min(last_time, detections[:, 0].max())
    ].T
    axes.plot(
        x + distance * np.cos(bearing),
        y + distance * np.sin(bearing),
        ".",
        color="0.7",
        ms=3,
        label="last detections",
    )
    times = np.concatenate([np.full(len(points), time) for time, points in steps])
    trails = axes.scatter(
        *np.concatenate([points for _, points in steps]).T, s=5, c=times, cmap="viridis_r"
    )
    axes.plot(*last.T, "o", mfc="none", color="crimson", label="targets at the last step")
    axes.plot(*np.unique(np.c_[x, y], axis=0).T, "k^", label="sensors")
    axes.set(
        xlim=(area.x0, area.x1),
        ylim=(area.y0, area.y1),
        aspect="equal",
        xlabel="x, m",
        ylabel="y, m",
    )
    figure.colorbar(trails, label="time of each estimate, s", shrink=0.8)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return figure


def plot_relays(agents: Points, placements: Sequence[Placement]) -> Figure:
    figure = Figure(figsize=(10, 5 * -(-len(placements) // 2)), layout="constrained")
    panels = figure.subplots(-(-len(placements) // 2), 2, sharex=True, sharey=True).ravel()
    for axes, each in zip(panels, placements, strict=False):
        points = np.r_[agents, each.relays]
        axes.add_collection(LineCollection(list(points[spanning_tree(points)]), color="0.6", lw=1))
        axes.plot(*each.relays.T, ".", color="tab:blue", ms=4, label="relays")
        axes.plot(*agents.T, "o", color="crimson", ms=4, label="agents")
        axes.set(
            title=f"{each.method}: {len(each.relays)} relays, {each.amtp_mw:.3g} mW", aspect="equal"
        )
    panels[0].legend()
    figure.supxlabel("x, m")
    figure.supylabel("y, m")
    return figure
