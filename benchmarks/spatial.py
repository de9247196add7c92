"""Tracking beside Stone Soup's GM-PHD filter, and relay placement beside the spanning tree.

Usage: spatial.py {tracking,relays} [--count N] [--seed N] [--km K]. Tracking needs
`pip install stonesoup`, which gr-jed itself does not use.
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
from gnuradio.jed.spatial import Area, World, place_relays, track
from gnuradio.jed.spatial.images import Points
from gnuradio.jed.spatial.trials import SETTLING_STEPS, Tracker, random_team, tracking_error
from gnuradio.jed.training.study.transfer import SCORED_STEPS, mean_and_error

EPOCH = datetime(2027, 1, 1)
RIM, GATE = 150.0, 13.0
PRUNED, MERGED = 1e-3, 4.0


def gm_phd(rows: Points, area: Area, least_weight: float) -> Iterator[tuple[float, Points]]:
    """Stone Soup's filter, told the true world, with one sensor's update after another.

    Births are put at each step's detections, and a component is only offered those near it.
    """
    from stonesoup.mixturereducer.gaussianmixture import GaussianMixtureReducer
    from stonesoup.models.transition.linear import (
        CombinedLinearGaussianTransitionModel,
        ConstantVelocity,
    )
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.types.state import TaggedWeightedGaussianState

    world, components = World(), list[Any]()
    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(world.acceleration**2)] * 2)
    predictor = KalmanPredictor(motion)
    # Its own pruning shares the lost weight out among the rest, which makes false targets.
    reducer = GaussianMixtureReducer(pruning=False, merge_threshold=MERGED, kdtree_max_distance=150)
    ends = rows[:, 1:3] + rows[:, [3]] * np.c_[np.cos(rows[:, 4]), np.sin(rows[:, 4])]
    wide = area.grown(RIM)
    is_near = ((ends > (wide.x0, wide.y0)) & (ends < (wide.x1, wide.y1))).all(1)
    sensors = np.unique(rows[:, 1:3], axis=0)
    for now in np.unique(rows[:, 0]):
        when, own = EPOCH + timedelta(seconds=now), (rows[:, 0] == now) & is_near
        predictions = [predictor.predict(each, timestamp=when) for each in components]
        components = [
            TaggedWeightedGaussianState(
                each.mean, each.covar, when, float(old.weight) * (1 - world.death), old.tag
            )
            for each, old in zip(predictions, components, strict=True)
        ]
        for row, end in zip(rows[own], ends[own], strict=True):
            watchers = max(1, np.count_nonzero(np.hypot(*(sensors - end).T) < world.reach))
            mean, covariance, weight = _birth(
                row, end, world, world.births if now else world.targets
            )
            components.append(
                TaggedWeightedGaussianState(mean, covariance, when, weight / watchers)
            )
        for sensor in sensors:
            heard = own & (rows[:, 1:3] == sensor).all(1)
            components = _update(components, sensor, rows[heard], when, world, reducer)
        weights = np.array([float(each.weight) for each in components])
        counts = np.where(weights > least_weight, np.maximum(weights.round(), 1), 0).astype(int)
        yield now, area.inside(np.repeat(_places(components), counts, 0))


def _places(components: list[Any]) -> Points:
    return np.array([np.asarray(each.mean)[[0, 2], 0] for each in components], float).reshape(-1, 2)


def _birth(row: Points, end: Points, world: World, density: float) -> tuple[Any, Any, float]:
    """Twice the measurement's covariance, with the weight that gives the true density there."""
    turn = np.array([[np.cos(row[4]), -np.sin(row[4])], [np.sin(row[4]), np.cos(row[4])]])
    variances = 2 * np.array([world.range_noise, max(world.bearing_noise * row[3], 3)]) ** 2
    covariance = np.eye(4) * world.speed**2
    covariance[::2, ::2] = turn * variances @ turn.T
    return [end[0], 0, end[1], 0], covariance, density / 1e6 * 3 * np.pi * variances.prod() ** 0.5


def _update(
    components: list[Any], sensor: Points, rows: Points, when: datetime, world: World, reducer: Any
) -> list[Any]:
    from stonesoup.models.measurement.nonlinear import CartesianToBearingRange
    from stonesoup.types.angle import Bearing
    from stonesoup.types.detection import Detection, MissedDetection
    from stonesoup.types.hypothesis import SingleHypothesis
    from stonesoup.types.multihypothesis import MultipleHypothesis
    from stonesoup.updater.kalman import ExtendedKalmanUpdater
    from stonesoup.updater.pointprocess import PHDUpdater

    places = _places(components)
    in_reach = np.hypot(*(places - sensor).T) < world.reach
    seen = [each for each, is_in in zip(components, in_reach, strict=True) if is_in]
    kept = [each for each, is_in in zip(components, in_reach, strict=True) if not is_in]
    if not seen:
        return kept
    noise = np.diag([world.bearing_noise, world.range_noise]) ** 2
    model = CartesianToBearingRange(
        ndim_state=4, mapping=(0, 2), noise_covar=noise, translation_offset=sensor[:, None]
    )
    update = partial(PHDUpdater, ExtendedKalmanUpdater(model), prob_detection=world.detection)
    offsets, updated = (places[in_reach] - sensor) @ [1, 1j], []
    outward = offsets / np.abs(offsets)
    slopes = np.stack([1j * outward / np.abs(offsets), outward], 1).view(float).reshape(-1, 2, 2)
    covariances = np.array([each.covar[::2, ::2] for each in seen])
    precisions = np.linalg.inv(slopes @ covariances @ slopes.swapaxes(1, 2) + noise)
    for row in rows:
        errors = np.c_[np.angle(offsets * np.exp(-1j * row[4])), np.abs(offsets) - row[3]]
        if near := np.nonzero(np.einsum("ni,nij,nj->n", errors, precisions, errors) < GATE)[
            0
        ].tolist():
            detection = Detection([Bearing(row[4]), row[3]], when, measurement_model=model)
            # Clutter is even over the disc, so in range and bearing its density grows with range.
            updater = update(
                clutter_spatial_density=world.clutter * row[3] / (np.pi * world.reach**2)
            )
            updated += updater.update(
                [MultipleHypothesis([SingleHypothesis(seen[at], detection) for at in near]), []]
            )
    missed = MultipleHypothesis(
        [SingleHypothesis(each, MissedDetection(timestamp=when)) for each in seen]
    )
    updated = [each for each in [*updated, *update().update([missed])] if each.weight > PRUNED]
    return kept + reducer.reduce(updated)


def tracking(options: Any) -> None:
    trackers: dict[str, Tracker] = {"gr-jed": partial(track, model=options.model)}
    if options.least_weight:
        trackers["GM-PHD"] = partial(gm_phd, least_weight=options.least_weight)
    for name, tracker in trackers.items():
        began = time.perf_counter()
        errors = [
            tracking_error(1e3 * options.km, SCORED_STEPS, [options.seed, n], tracker)
            for n in range(options.count)
        ]
        step_s = (time.perf_counter() - began) / options.count / (SETTLING_STEPS + SCORED_STEPS)
        print(
            "{:8}OSPA {:.1f} ± {:.1f} m; {:.3f} s a step".format(
                name, *mean_and_error(errors), step_s
            )
        )


def relays(options: Any) -> None:
    amtp, began = defaultdict(list), time.perf_counter()
    for number in range(options.count):
        placements = place_relays(
            random_team(1600, [options.seed, number]), 494, model=options.model
        )
        amtp["the best of each"].append(placements[0].amtp_mw)
        for each in placements:
            amtp[each.method].append(each.amtp_mw)
    for method, values in sorted(amtp.items()):
        print("{:18}AMTP {:.2f} ± {:.2f} mW".format(method, *mean_and_error(values)))
    print(f"{(time.perf_counter() - began) / options.count:.2f} s a team")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["tracking", "relays"])
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--km", type=float, default=5)
    parser.add_argument("--model")
    parser.add_argument("--least-weight", type=float, default=0.2, help="GM-PHD's; 0 leaves it out")
    arguments = parser.parse_args()
    {"tracking": tracking, "relays": relays}[arguments.job](arguments)
