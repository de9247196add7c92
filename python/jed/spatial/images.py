"""From points and detections to images, and from images back to points.

Everything is drawn in a small patch of its own, so the cost is linear in the area.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import cKDTree

from ..errors import SettingError
from ..model import Floats

if TYPE_CHECKING:
    from .world import World

Points = NDArray[np.float64]

SIGMAS = 3.6
DRAWN_AT_ONCE = 512
FAINTEST_PIXEL = 0.01  # of a whole point's peak
LLOYD_ROUNDS = 8


@dataclass(frozen=True)
class Area:
    x0: float
    y0: float
    x1: float
    y1: float

    def __post_init__(self) -> None:
        if not (np.isfinite(list(vars(self).values())).all() and min(self.sides) > 0):
            raise SettingError("an area is X0 Y0 X1 Y1, in metres, with X0 < X1 and Y0 < Y1")

    @classmethod
    def square(cls, side: float) -> Area:
        return cls(0, 0, side, side)

    @property
    def sides(self) -> tuple[float, float]:
        return self.x1 - self.x0, self.y1 - self.y0

    def grown(self, by: float) -> Area:
        return Area(self.x0 - by, self.y0 - by, self.x1 + by, self.y1 + by)

    def inside(self, points: Points) -> Points:
        x, y = points.T
        return points[(self.x0 <= x) & (x <= self.x1) & (self.y0 <= y) & (y <= self.y1)]

    def scatter(self, count: int, random: np.random.Generator) -> Points:
        return random.uniform((self.x0, self.y0), (self.x1, self.y1), (count, 2))


class Grid:
    """Square pixels over an area. Rows go up in y, and columns in x."""

    def __init__(self, area: Area, pixel: float) -> None:
        self.pixel, self._corner = pixel, np.array([area.x0, area.y0])
        columns, rows = np.ceil(np.divide(area.sides, pixel) - 1e-6).astype(int).tolist()
        self.shape = rows, columns

    def draw_points(self, points: Points, spread: float) -> Floats:
        """A Gaussian with a peak of 1 for each point, and a standard deviation of `spread`."""
        at, sigma = self._pixels(points), spread / self.pixel
        steps = np.arange(-int(SIGMAS * sigma) - 1, int(SIGMAS * sigma) + 2)
        x, y = (at[:, axis, None].round() + steps for axis in (0, 1))
        across, up = (
            np.exp(-0.5 * ((each - at[:, [axis]]) / sigma) ** 2) for axis, each in enumerate((x, y))
        )
        return self._sum(x[:, None, :], y[:, :, None], across[:, None, :] * up[:, :, None])

    def draw_detections(self, detections: Points, world: World, as_evidence: bool) -> Floats:
        """Rows of sensor x, sensor y, range and bearing, each as its likelihood of a place.

        That is scaled by what clutter explains. `as_evidence` takes the logarithm of one more
        than each, so that detections by different sensors add up as their evidence does.
        """
        distance, bearing = detections[:, 2:].T
        ends = self._pixels(
            detections[:, :2] + distance[:, None] * np.c_[np.cos(bearing), np.sin(bearing)]
        )
        lengths = SIGMAS * np.hypot(world.bearing_noise * distance, world.range_noise) / self.pixel
        is_near = (np.minimum(ends, self.shape[::-1] - ends) > -lengths[:, None] - 1).all(1)
        # Arcs of like length are drawn together.
        order = np.nonzero(is_near)[0][np.argsort(lengths[is_near])]
        pieces = [
            self._arcs(detections[some], ends[some], lengths[some[-1]], world, as_evidence)
            for some in np.split(order, range(DRAWN_AT_ONCE, len(order), DRAWN_AT_ONCE))
            if len(some)
        ]
        return self._sum(*np.concatenate([np.empty((3, 0), np.float32), *pieces], 1))

    def draw_discs(self, centers: Points, radius: float) -> Floats:
        """How many discs cover each pixel."""
        at, (rows, columns) = self._pixels(centers), self.shape
        squares = (radius / self.pixel) ** 2 - (np.arange(rows) - at[:, [1]]) ** 2
        disc, row = np.nonzero(squares > 0)
        steps = np.zeros((rows, columns + 1), np.float32)
        for sign in (1, -1):
            edge = np.ceil(at[disc, 0] - sign * np.sqrt(squares[disc, row])).clip(0, columns)
            np.add.at(steps, (row, edge.astype(int)), sign)
        return steps.cumsum(1)[:, :-1]

    def find_points(
        self, image: Floats, spread: float, reach: float, count: int | None = None
    ) -> Points:
        """The reverse of `draw_points`: by default, as many points as the image has mass.

        Each peak owns the pixels nearest to it, and gets points by their mass. Then k-means moves
        the points, with no pixel pulling from beyond `reach`.
        """
        sigma = spread / self.pixel
        rows, columns = np.nonzero(image > FAINTEST_PIXEL)
        if not len(rows) or count == 0:
            return np.empty((0, 2))
        pixels, masses = (
            np.c_[columns, rows].astype(float),
            image[rows, columns] / (2 * np.pi * sigma**2),
        )
        smooth = ndimage.gaussian_filter(np.where(image > FAINTEST_PIXEL, image, 0), sigma / 2)
        is_peak = (smooth == ndimage.maximum_filter(smooth, 3))[rows, columns]
        peaks = pixels[is_peak | (masses == masses.max())]
        owners = cKDTree(peaks).query(pixels)[1]
        owned = np.bincount(owners, masses, len(peaks))
        count = round(image.sum() / (2 * np.pi * sigma**2)) if count is None else count
        shares = _apportion(owned, count)
        points = _spread_out(pixels, masses, owners, peaks, shares)
        for _ in range(LLOYD_ROUNDS if len(points) else 0):
            nearest = cKDTree(points).query(pixels, distance_upper_bound=reach / self.pixel)[1]
            total, *sums = (
                np.bincount(nearest, masses * each, len(points) + 1)[:-1] for each in (1, *pixels.T)
            )
            points[total > 0] = np.transpose(sums)[total > 0] / total[total > 0, None]
        return (points + 0.5) * self.pixel + self._corner

    def _pixels(self, points: Points) -> Points:
        return (points - self._corner) / self.pixel - 0.5

    def _sum(self, x: NDArray, y: NDArray, values: NDArray) -> Floats:
        rows, columns = self.shape
        x, y = np.broadcast_arrays(x, y)
        inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        flat = y[inside].astype(int) * columns + x[inside].astype(int)
        return (
            np.bincount(flat, values[inside], rows * columns).astype(np.float32).reshape(self.shape)
        )

    def _arcs(
        self, detections: Points, ends: Points, length: float, world: World, as_evidence: bool
    ) -> Floats:
        """Each pixel's x, y and value, in strips that follow the arcs."""
        distance, bearing = detections[:, 2:].T.astype(np.float32)[:, :, None, None]
        cos, sin = np.cos(bearing), np.sin(bearing)
        is_upright = np.abs(cos) > np.abs(sin)
        # An arc bends away from its tangent, and a strip must be wide enough for that too.
        half = 2**0.5 * (SIGMAS * world.range_noise / self.pixel + length * world.bearing_noise)
        along = np.arange(-int(length) - 1, int(length) + 2, dtype=np.float32)[:, None]
        slope = -np.where(is_upright, sin, cos) / np.where(is_upright, cos, sin)
        across = np.round(slope * along) + np.arange(-int(half), int(half) + 1, dtype=np.float32)
        whole = ends.round().astype(np.float32).T[:, :, None, None]
        steps = np.where(is_upright, across, along), np.where(is_upright, along, across)
        off = (ends.round() - ends).astype(np.float32).T[:, :, None, None]
        dx, dy = (
            (step + each) * np.float32(self.pixel) for step, each in zip(steps, off, strict=True)
        )
        ahead, aside = distance + dx * cos + dy * sin, dy * cos - dx * sin
        # A bearing finer than a pixel would fall between them.
        sideways = np.maximum(world.bearing_noise * np.abs(distance), self.pixel / 2)
        squares = ((np.sqrt(ahead**2 + aside**2) - np.abs(distance)) / world.range_noise) ** 2
        squares += (np.arctan2(aside, np.abs(ahead)) * np.abs(distance) / sideways) ** 2
        values = np.exp(-0.5 * squares) * (world.odds / (2 * np.pi * world.range_noise * sideways))
        values = np.log1p(values) if as_evidence else values
        return np.stack([whole[0] + steps[0], whole[1] + steps[1], values]).reshape(3, -1)


def _apportion(masses: NDArray, count: int) -> NDArray[np.int_]:
    """Whole numbers that add up to `count`, in proportion."""
    quotas = masses * (count / masses.sum())
    shares = quotas.astype(int)
    shares[np.argsort(shares - quotas)[: count - shares.sum()]] += 1
    return shares


def _spread_out(
    pixels: Points, masses: NDArray, owners: NDArray, peaks: Points, shares: NDArray
) -> Points:
    """A peak with several points has them at even steps of its mass, along its longer axis."""
    points, order = [peaks[shares == 1]], np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[order], np.arange(len(peaks) + 1))
    for peak in np.nonzero(shares > 1)[0]:
        own = order[bounds[peak] : bounds[peak + 1]]
        own = own[np.argsort(pixels[own, np.ptp(pixels[own], axis=0).argmax()])]
        below = np.cumsum(masses[own])
        points.append(
            pixels[
                own[
                    np.searchsorted(
                        below, (np.arange(shares[peak]) + 0.5) / shares[peak] * below[-1]
                    )
                ]
            ]
        )
    return np.concatenate(points)
