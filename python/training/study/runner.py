"""Runs the study's jobs. Each keeps its result in a file, so a study resumes where it stopped."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ...errors import JedError, check_count
from ...files import atomic_write
from ...model import load_model
from ...workers import map_in_workers
from ..pipeline import train
from . import experiments
from .experiments import Results
from .presets import Candidate, Preset


def run_study(preset: Preset, folder: Path, jobs: int = 1, device: str = "auto") -> Results:
    """Train and measure whatever `folder` does not yet hold, and return every result."""
    check_count("jobs", jobs, 1, 1024)
    claim_folder(preset, folder)

    candidates = sorted(preset.candidates(), key=lambda each: -each.length)
    done = map_in_workers(partial(_network, preset, folder, device), candidates, jobs)
    networks = list(tqdm(done, "networks", len(candidates)))
    networks.sort(key=lambda each: (each["scenario"], each["length"], each["number"]))
    best: dict[str, dict[int, Results]] = {scenario: {} for scenario in preset.lengths}
    for each in sorted(networks, key=lambda each: (each["length"], each["validation"])):
        best[each["scenario"]][each["length"]] = each

    ends = {scenario: [found[min(found)], found[max(found)]] for scenario, found in best.items()}
    tasks = [(experiments.measure_stopping, each["name"]) for each in ends["nuisance"]]
    tasks.append((experiments.measure_softmax, ends["symbol"][1]["name"]))
    *stopping, softmax = map_in_workers(partial(_experiment, preset, folder), tasks, jobs)
    return {
        "preset": asdict(preset),
        "bound": kept(folder / "bound.json", partial(experiments.measure_bound, preset)),
        "networks": networks,
        "best": {scenario: list(found.values()) for scenario, found in best.items()},
        "softmax": softmax,
        "stopping": stopping,
        "shipped": kept(folder / "shipped.json", partial(experiments.measure_shipped, preset)),
    }


def claim_folder(preset: Preset, folder: Path) -> None:
    if not (folder / "preset.json").exists() and folder.exists() and any(folder.iterdir()):
        raise JedError(f"{folder} holds other files; give a new folder for the study")
    if kept(folder / "preset.json", lambda: asdict(preset)) != asdict(preset):
        raise JedError(f"{folder} holds a study with another preset or seed; give a new folder")


def kept(path: Path, measure: Callable[[], Results]) -> Results:
    if not path.exists():
        content = json.dumps(measure(), indent=1).encode()
        with atomic_write(path) as file:
            file.write(content)
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise JedError(f"{path} is damaged; remove it, and it will be measured again") from None


def _network(preset: Preset, folder: Path, device: str, candidate: Candidate) -> Results:
    path = folder / "networks" / f"{candidate.name}.onnx"

    def measure() -> Results:
        if not path.exists():
            # The study is of the raw softmax, so there is no calibration.
            recipe = preset.recipe(candidate)
            train(recipe, path, device=device, threads=1, progress=False, stop_rule=False)
        return experiments.measure_network(preset, candidate, load_model(path))

    return kept(path.with_suffix(".json"), measure)


def _experiment(preset: Preset, folder: Path, task: tuple[Callable[..., Results], str]) -> Results:
    measure, name = task
    path = folder / "networks" / f"{name}.onnx"
    result = path.with_suffix(f".{measure.__name__.removeprefix('measure_')}.json")
    return kept(result, lambda: measure(preset, load_model(path)))
