"""Placing relays so that a team of agents can all reach one another on little power."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ..errors import RowError, SettingError, check_count, check_range
from ..tiling import ImageModel, load_image_model
from .images import Area, Grid, Points
from .links import Channel, along, lengths, spanning_tree, tree_relays
from .refinement import refine, skeleton
from .tables import as_rows

USUAL_HOP = 29.0
LONGEST_SIDE, MOST_AGENTS, MOST_RELAYS = 30_000.0, 20_000, 200_000
RIM = 64.0


@dataclass(frozen=True)
class View:
    """How a relay model's images are drawn."""

    pixel: float = 8.0
    spread: float = 6.4

    def __post_init__(self) -> None:
        check_range("pixel", self.pixel, 1, 1000)
        check_range("spread", self.spread, self.pixel / 2, 10 * self.pixel)


@dataclass(frozen=True)
class Placement:
    """`amtp_mw` is the mean power of a link in the minimum spanning tree."""

    method: str
    relays: Points
    amtp_mw: float
    worst_mw: float

    @classmethod
    def of(cls, method: str, agents: Points, relays: Points, channel: Channel) -> Placement:
        powers = channel.link_powers(agents, relays)
        return cls(method, relays, float(powers.mean()), float(powers.max()))


def place_relays(
    agents: ArrayLike,
    count: int | None = None,
    *,
    power_mw: float | None = None,
    channel: Channel | None = None,
    model: str | PathLike[str] | ImageModel | None = None,
) -> list[Placement]:
    """The network's placement, the spanning tree's, and each refined, with the best first.

    Given `count`, the best has the lowest AMTP. Given `power_mw`, no link needs more than that, and
    the best has the fewest relays. Given neither, the count is one for each 29 m of the tree.
    """
    team, channel = _checked(agents), channel or Channel()
    spans = lengths(team, spanning_tree(team))
    if power_mw is not None:
        if count is not None:
            raise SettingError("give a count or a power limit, not both")
        check_range("the power limit", power_mw, 1e-12, 1e15)
        if (needed := np.floor(spans / channel.reach(power_mw)).sum()) > MOST_RELAYS:
            raise SettingError(
                f"{power_mw:g} mW would need {needed:.3g} relays, and the limit is {MOST_RELAYS}"
            )
        count = int(needed)
    count = int((spans // USUAL_HOP).sum()) if count is None else count
    check_count("the count of relays", count, 0, MOST_RELAYS)

    found = {"tree": tree_relays(team, int(count), channel.exponent)}
    if len(guess := network_relays(team, int(count), model)) == count:
        found["network"] = guess
    found |= {f"refined {name}": refine(team, each, channel) for name, each in found.items()}
    if power_mw is not None:
        found = {name: _within(team, each, channel.reach(power_mw)) for name, each in found.items()}
    placements = [Placement.of(name, team, each, channel) for name, each in found.items()]
    return sorted(
        placements,
        key=lambda each: (
            len(each.relays),
            round(each.amtp_mw / placements[0].amtp_mw, 9) if placements[0].amtp_mw else 0,
        ),
    )


def network_relays(
    agents: Points, count: int | None = None, model: str | PathLike[str] | ImageModel | None = None
) -> Points:
    """Where the network puts relays: by default, as many as it sees fit."""
    network = load_image_model("relays", model)
    view, margin = network.settings_as(View), max(network.metadata.margin)
    area = Area(*agents.min(0) - RIM, *agents.max(0) + RIM)
    image = Grid(area.grown(margin * view.pixel), view.pixel).draw_points(agents, view.spread)
    output = np.exp(np.minimum(network.run(image[None], (margin, margin))[0], 3))
    return Grid(area, view.pixel).find_points(output, view.spread, USUAL_HOP, count)


def _checked(agents: ArrayLike) -> Points:
    team = as_rows(agents, 2)
    if not 2 <= len(team) <= MOST_AGENTS:
        raise SettingError(f"there must be from 2 to {MOST_AGENTS} agents, not {len(team)}")
    if (side := np.ptp(team, axis=0).max()) > LONGEST_SIDE:
        furthest = np.abs(team - np.median(team, 0)).max(1).argmax()
        raise RowError(
            furthest,
            f"this agent makes the area {side:g} m across, and the limit is {LONGEST_SIDE:g} m",
        )
    # So that the order of the rows cannot break a tie.
    return team[np.lexsort(team.T)]


def _within(agents: Points, relays: Points, reach: float) -> Points:
    """The same junctions, with just enough relays between them that no hop is out of reach."""
    points, edges = skeleton(agents, relays)
    counts = np.maximum(np.ceil(lengths(points, edges) / reach - 1e-12) - 1, 0).astype(int)
    return np.r_[points[len(agents) :], along(points, edges, counts)]
