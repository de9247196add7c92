"""The second paper's experiments: do networks trained on small windows do as well on large ones?"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from tqdm import tqdm

from ...files import atomic_write
from ...reports.page import png_of
from ...spatial.links import Channel
from ...spatial.relays import network_relays
from ...spatial.trials import random_team, tracking_error
from ...tiling import ImageModel, Pair, load_image_model
from ..images.detector import DetectorTask
from ..images.tracker import TrackerTask
from ..images.windows import PixelLoss, Windows, output_loss
from .experiments import Results
from .page import table
from .presets import Preset
from .runner import claim_folder, kept

DETECTOR_SCALES, TRACKER_SCALES = (1, 2, 4, 8, 16), (1, 5)
PUBLISHED_OSPA = {1: (215, 221, 228), 2: (168, 224, 275), 3: (158, 250, 356), 4: (159,), 5: (152,)}
PUBLISHED_AMTP = {
    320: (16.60, 13),
    640: (18.30, 69),
    960: (18.27, 166),
    1280: (18.48, 309),
    1600: (18.03, 494),
}
SCORED_STEPS = 10
OWN_SEEDS = 7919  # apart from any that training draws


def write_transfer_page(preset: Preset, folder: Path) -> Path:
    """Measure the shipped models, unless `folder` holds the figures already."""
    claim_folder(preset, folder)
    # A hundred is the paper's count of simulations.
    trials = 100 if preset.name == "full" else max(2, preset.test_examples // 100)
    results = kept(folder / "transfer.json", partial(measure_transfer, trials, preset.seed))
    page = ("\n\n".join(_paragraphs(results)) + "\n").encode()
    for name, content in (("transfer.png", png_of(_plot(results))), ("transfer.md", page)):
        with atomic_write(folder / name) as file:
            file.write(content)
    return folder / "transfer.md"


def measure_transfer(trials: int, seed: int) -> Results:
    seeds = [[seed, OWN_SEEDS, number] for number in range(4 * trials)]
    results: Results = {"trials": trials, "seed": seed, "ospa": {}, "amtp": {}}
    for name, task, scales, count in (
        ("detector", DetectorTask(), DETECTOR_SCALES, -(-trials // 5)),
        (
            "tracker",
            TrackerTask(**load_image_model("tracker", None).metadata.settings),
            TRACKER_SCALES,
            trials,
        ),
    ):
        model = load_image_model(name, None)
        largest = task.window[0] * scales[-1], task.window[1] * scales[-1]
        fields = (task.field(tuple(each), largest, model.metadata.margin) for each in seeds[:count])
        losses = [
            [
                [
                    loss_by_windows(
                        model, field, np.multiply(task.window, scale), has_margin, task.pixel_loss
                    )
                    for scale in scales
                ]
                for has_margin in (True, False)
            ]
            for field in tqdm(fields, name, count, disable=None)
        ]
        results[name] = dict(zip(("with", "without"), np.mean(losses, 0).tolist(), strict=True))
    # Small areas vary more and cost less, so they get more trials.
    for km in tqdm(PUBLISHED_OSPA, "tracking", disable=None):
        errors = [
            tracking_error(1e3 * km, SCORED_STEPS, [*each, km])
            for each in seeds[: trials * max(1, 5 - km)]
        ]
        results["ospa"][str(km)] = mean_and_error(errors)
    for side in PUBLISHED_AMTP:
        teams = [
            random_team(side, [*each, side]) for each in seeds[: trials * (4 if side < 900 else 1)]
        ]
        placed = [(team, network_relays(team)) for team in teams]
        amtp = mean_and_error([Channel().link_powers(*each).mean() for each in placed])
        results["amtp"][str(side)] = [*amtp, float(np.mean([len(relays) for _, relays in placed]))]
    return results


def loss_by_windows(
    model: ImageModel,
    field: Windows,
    window: Pair | np.ndarray,
    has_margin: bool,
    pixel_loss: PixelLoss,
) -> float:
    """The loss of a pixel when the network is shown a field one window at a time."""
    margin, sizes = model.metadata.margin, field.targets.shape[2:]
    shown = np.multiply(margin, has_margin)
    outputs = np.empty(field.targets.shape, np.float32)
    for corner in product(*map(range, (0, 0), sizes, window)):
        first, end = np.add(corner, margin) - shown, np.add(corner, margin) + window + shown
        output = model.whole(field.inputs[(0, ..., *map(slice, first, end))])
        placed, own = map(slice, corner, np.add(corner, window)), map(slice, shown, shown + window)
        outputs[(0, ..., *placed)] = output[(..., *own)]
    return float(output_loss(torch.from_numpy(outputs), field, pixel_loss))


def mean_and_error(values: list[float]) -> list[float]:
    """The second is half of the 95% interval."""
    return [float(np.mean(values)), float(1.96 * np.std(values, ddof=1) / len(values) ** 0.5)]


def _paragraphs(results: Results) -> Iterator[str]:
    yield "# Trained small, run large"
    yield (
        f"Written by `gr_jed study --only transfer --seed {results['seed']}`, with the shipped "
        "models. The paper is Owerko, Kanatsoulis, Bondarchuk, Bucci and Ribeiro, arXiv 2307.11588."
    )
    yield "![Loss, OSPA and AMTP against size](transfer.png)"
    yield "## Loss against window size"
    yield (
        "The same scenes are shown to a network in windows of each size, as multiples of its "
        "training window's width and height. With the margin, no padding reaches a window's "
        "output, which is when Theorem 1 says that the loss cannot change."
    )
    yield table(
        ["Network", "Window", "Loss a pixel, with the margin", "Change", "Without the margin"],
        (
            [
                name,
                f"{scale} times",
                f"{loss:.5f}",
                f"{loss / results[name]['with'][0] - 1:+.2%}",
                f"{bare:.5f}",
            ]
            for name, scales in (("detector", DETECTOR_SCALES), ("tracker", TRACKER_SCALES))
            for scale, loss, bare in zip(
                scales, results[name]["with"], results[name]["without"], strict=True
            )
        ),
    )
    yield "## Tracking"
    yield (
        f"OSPA in metres, of order 2 and cut off at 500 m, with 95% intervals. Each width has at "
        f"least {results['trials']} simulations, scored on {SCORED_STEPS} steps after 20. "
        "Clutter is uniform over a sensor's disc, as the paper says; its authors' code appears to "
        "differ, so the comparison is approximate."
    )
    yield table(
        ["Width", "Here", "The paper's CNN", "Its LMB", "Its GLMB"],
        (
            [f"{km} km", "{:.0f} ± {:.0f}".format(*results["ospa"][str(km)]), *theirs, "", ""][:5]
            for km, theirs in PUBLISHED_OSPA.items()
        ),
    )
    yield "## Relays"
    yield "AMTP of the network alone, with as many relays as it sees fit."
    first = results["amtp"]["320"][0]
    yield table(
        ["Width", "AMTP, mW", "Change", "Relays", "The paper's AMTP", "Its relays"],
        (
            [
                f"{side} m",
                f"{amtp:.2f} ± {error:.2f}",
                f"{amtp / first - 1:+.1%}",
                f"{count:.0f}",
                f"{theirs[0]:.2f}",
                theirs[1],
            ]
            for (side, theirs), (amtp, error, count) in zip(
                PUBLISHED_AMTP.items(), results["amtp"].values(), strict=True
            )
        ),
    )


def _plot(results: Results) -> Figure:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    loss, tracking, relays = figure.subplots(1, 3)
    for name, losses in results["detector"].items():
        loss.semilogx(DETECTOR_SCALES, losses, "o-", base=2, label=f"{name} the margin")
    loss.set(title="Detector", xlabel="window, times that in training", ylabel="loss a pixel")
    loss.set_xticks(DETECTOR_SCALES, list(map(str, DETECTOR_SCALES)))
    for axes, name, published in (
        (tracking, "ospa", PUBLISHED_OSPA),
        (relays, "amtp", PUBLISHED_AMTP),
    ):
        ours = np.transpose(list(results[name].values()))
        axes.errorbar(list(published), ours[0], ours[1], fmt="o-", capsize=3, label="gr-jed")
        axes.plot(
            list(published),
            [each[0] for each in published.values()],
            "s--",
            label="the paper's CNN",
        )
        axes.set_xticks(list(published))
    tracking.set(title="Tracking", xlabel="width, km", ylabel="OSPA, m")
    relays.set(title="Relays, the network alone", xlabel="width, m", ylabel="AMTP, mW")
    for axes in (loss, tracking, relays):
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.legend(loc="lower right")
    return figure
