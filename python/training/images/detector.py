"""What the detector learns: which pixels of each resolution belong to a signal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...detection.network import CHANNELS, ERODED_BINS, FEWEST_BINS, channels_of, framed
from ...dsp.spectrogram import RESOLUTIONS, Resolution, spectrograms
from ...errors import check_count
from ...model import Floats
from ...synthesis.random_scenes import random_scene, steady_scene
from ...synthesis.scenes import Box, Scene
from ...tiling import Pair
from .sliding_pool import SlidingPool
from .windows import Windows, cross_entropy

# For a signal's width in bins and its length in rows: where a resolution must find it, and where
# it may. The ranges of neighbouring resolutions overlap, and the scanner chooses between them.
MUST_BINS, MAY_BINS = (7, 84), (5, 130)
MUST_ROWS, MAY_ROWS = 1.2, 0.4
BRIEF_ROWS, FAIRLY_BRIEF_ROWS = 14, 26
FAINTEST = 3.5  # SNR times the root of the number of pixels
LEAST_SNR, LEAST_STEADY_SNR = 0.2, 0.7
TYPICAL_PIXELS = 1500
STRONG, STRONG_WEIGHT = 5, 2.5
LONG_SCENE_SPACING = 12
BLOCK_SAMPLES = 1 << 20  # about what the scanner takes at once


@dataclass(frozen=True)
class _Picture:
    """One resolution of one scene: features, then target and weight, and where signals are."""

    layers: np.ndarray
    resolution: Resolution
    spots: list[Box]


class DetectorTask:
    inputs, outputs = CHANNELS, 1
    pixel_loss = staticmethod(cross_entropy)

    def __init__(
        self, window: Pair = (48, 128), scenes: int = 1000, scenes_a_step: float = 0.5
    ) -> None:
        for each in window:
            check_count("the window", each, 4, 1024)
        check_count("the window's width", window[1], 4, RESOLUTIONS[1].bins)
        self.window = window[0], window[1]
        self._pool = SlidingPool(_pictures, max(scenes, LONG_SCENE_SPACING), scenes_a_step)
        self.settings: dict[str, Any] = {}

    def batches(self, seed: tuple[int, ...], step: int, size: int, margin: Pair) -> list[Windows]:
        pictures = [each for scene in self._pool.all_at(seed, step) for each in scene]
        random = np.random.default_rng([*seed, step, 1])
        groups = []
        for resolution in RESOLUTIONS:
            ours = [each for each in pictures if each.resolution is resolution]
            odds = np.array([each.layers.shape[1] for each in ours])
            odds = (np.minimum(odds, self.window[0]) + 14) * odds**0.15
            chosen = random.choice(len(ours), size, p=odds / odds.sum())
            groups.append([self._cut(ours[each], margin, random) for each in chosen])
        # The coarsest is seen across its whole band, so its windows have another shape.
        whole_band = groups[0], (margin[0], 0)
        return [_stacked(*whole_band), _stacked(groups[1] + groups[2], margin)]

    def field(self, seed: tuple[int, ...], window: Pair, margin: Pair) -> Windows:
        resolution, random = RESOLUTIONS[1], np.random.default_rng(seed)
        rows = window[0] + 2 * margin[0]
        blocks = -(-(rows + 1) * resolution.row_samples // BLOCK_SAMPLES)
        # Bands side by side make an image as wide as is wanted.
        bands = [
            _draw(steady_scene(random, blocks * BLOCK_SAMPLES))[1].layers
            for _ in range(-(-window[1] // resolution.bins))
        ]
        layers = np.concatenate(bands, 2)
        columns = np.arange(-margin[1], window[1] + margin[1]) + random.integers(layers.shape[2])
        return _stacked([layers[:, :rows].take(columns, 2, mode="wrap")], margin)

    def _cut(self, picture: _Picture, margin: Pair, random: np.random.Generator) -> np.ndarray:
        resolution, (_, rows, bins) = picture.resolution, picture.layers.shape
        row, column = random.random(2) * (rows, bins)
        if picture.spots and random.random() < 0.7:
            spot = picture.spots[random.integers(len(picture.spots))]
            row = random.uniform(spot.start, spot.end) / resolution.row_samples
            column = resolution.position(spot.center)
        top = int(np.clip(row - random.random() * self.window[0], 0, max(0, rows - self.window[0])))
        if resolution is RESOLUTIONS[0]:
            columns = np.arange(bins)
        else:
            left = int(column - random.random() * self.window[1])
            columns = np.arange(left - margin[1], left + self.window[1] + margin[1])
        window = framed(picture.layers, top - margin[0], top + self.window[0] + margin[0])
        return window.take(columns, 2, mode="wrap")[
            :, :: random.choice([-1, 1]), :: random.choice([-1, 1])
        ]


def _stacked(windows: list[np.ndarray], margin: Pair) -> Windows:
    layers = np.stack(windows).astype(np.float32)
    _, _, rows, columns = layers.shape
    inner = layers[:, CHANNELS:, margin[0] : rows - margin[0], margin[1] : columns - margin[1]]
    return Windows(layers[:, :CHANNELS], inner[:, :1], inner[:, 1:])


def _pictures(seed: tuple[int, ...]) -> list[_Picture]:
    # Long scenes come at a steady rate, so that the finest resolution never runs out of them.
    is_long = seed[-1] % LONG_SCENE_SPACING == 0
    return _draw(random_scene(np.random.default_rng(seed), is_long))


def _draw(scene: Scene) -> list[_Picture]:
    images, pictures = spectrograms(scene.iq), []
    for image, channels in zip(images, channels_of(images), strict=True):
        answers, spots = _answers(scene, image.resolution, image.power)
        layers = np.concatenate([channels, answers], dtype=np.float16)
        pictures.append(_Picture(layers, image.resolution, spots))
    return pictures


def _answers(scene: Scene, resolution: Resolution, power: Floats) -> tuple[Floats, list[Box]]:
    """The target and the weight of each pixel, and the boxes that deserve windows."""
    rows = len(power)
    answers = np.zeros((2, rows, resolution.bins), np.float32)
    target, weight = answers
    weight[:] = 1
    needs = []
    for box in scene.signals:
        need = _need(box, resolution)
        needs.append(
            (box, "may" if need == "must" and not _shows(box, resolution, power) else need)
        )
    for box, need in needs:
        if need != "may":
            around, _ = _cover(box, resolution, rows, 3, 5)
            stress = min(4, (TYPICAL_PIXELS / max(weight[around].size, 1)) ** 0.5)
            weight[around] = np.maximum(weight[around], stress if need == "must" else 1)
    for band in scene.passbands:
        if (need := _need(band, resolution)) == "never":
            continue
        # A bare passband looks like a signal, and is left for the classifier to know by its sound.
        weight[_cover(band, resolution, rows, 0, 4)[0]] = 0
        where, share = _cover(band, resolution, rows, 0, -0.05 * band.bandwidth * resolution.bins)
        target[where], weight[where] = share, 0.7 * (need == "must")
        for box, own_need in needs:
            if (
                own_need == "must" and box.snr > 1
            ) or box.bandwidth * box.snr > 0.3 * band.bandwidth:
                (near, _), _ = _cover(box, resolution, rows, 10, 0)
                target[near], weight[near] = 0, np.maximum(weight[near], 1)
    for box in scene.ghosts:
        weight[_cover(box, resolution, rows, 0.5, 0)[0]] *= 0.2
    for box, need in needs:
        if need == "may":
            weight[_cover(box, resolution, rows, 0.5, 0)[0]] = 0
    for box, need in needs:
        if need == "must":
            where, share = _cover(box, resolution, rows, 0, -ERODED_BINS)
            target[where] = np.maximum(target[where], share)
            # To miss a strong signal is worse than to miss a faint one, or to draw one too wide.
            weight[where] = np.maximum(weight[where], 1) * (
                STRONG_WEIGHT if box.snr > STRONG else 1
            )
    return answers, [
        box for box, need in needs if need == "must" or box.bandwidth * resolution.bins < 400
    ]


def _need(box: Box, resolution: Resolution) -> str:
    """Whether this resolution `must`, `may` or must `never` find a signal."""
    bins, rows = box.bandwidth * resolution.bins, (box.end - box.start) / resolution.row_samples
    is_coarsest, is_finest = resolution is RESOLUTIONS[0], resolution is RESOLUTIONS[-1]

    def fits(limits: tuple[float, float], fewest_rows: float, brief_rows: float) -> bool:
        is_wide_enough = bins >= limits[0] or rows < brief_rows or is_finest
        return is_wide_enough and (is_coarsest or (bins <= limits[1] and rows >= fewest_rows))

    if fits(MUST_BINS, MUST_ROWS, BRIEF_ROWS):
        return "must"
    return "may" if fits(MAY_BINS, MAY_ROWS, FAIRLY_BRIEF_ROWS) else "never"


def _shows(box: Box, resolution: Resolution, power: Floats) -> bool:
    """Whether it can be seen through the noise, its neighbours' skirts and the receiver's faults.

    Asking for what cannot be seen would teach the network to guess.
    """
    pixels = power[_cover(box, resolution, len(power), 0, 0)[0]]
    if not pixels.size:
        return False
    area = box.bandwidth * (box.end - box.start) * resolution.bins / resolution.row_samples
    own = box.level * min(1, area / pixels.size)
    snr = min(own / max(float(pixels.mean()) - own, 0.1 * own), box.snr)
    # A slight and steady rise across much of the band may as well be the floor's own shape.
    is_like_a_floor = box.bandwidth > 0.15 and len(pixels) > 0.7 * min(len(power), 1500)
    return snr * pixels.size**0.5 > FAINTEST and snr > (
        LEAST_STEADY_SNR if is_like_a_floor else LEAST_SNR
    )


def _cover(
    box: Box, resolution: Resolution, rows: int, more_rows: float, more_bins: float
) -> tuple[tuple[slice, slice], Floats]:
    """The pixels that a box touches once it is grown on each side, and how much of each."""
    length = max((box.end - box.start) / resolution.row_samples + 2 * more_rows, 1.5)
    width = max(box.bandwidth * resolution.bins + 2 * more_bins, FEWEST_BINS)
    middles = resolution.row_at((box.start + box.end) / 2), resolution.position(box.center)
    slices, shares = [], []
    for middle, size, limit in zip(middles, (length, width), (rows, resolution.bins), strict=True):
        low, high = (min(max(middle + half, 0), limit) for half in (-size / 2, size / 2))
        edges = np.arange(int(low), int(np.ceil(high)) + 1)
        slices.append(slice(edges[0], edges[-1]))
        shares.append(np.minimum(edges[1:], high) - np.maximum(edges[:-1], low))
    return (slices[0], slices[1]), np.outer(*shares).astype(np.float32)
