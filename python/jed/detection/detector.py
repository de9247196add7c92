"""The detection stage: a window of samples in, a detection for each transmission out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from os import PathLike

import numpy as np

from ..errors import ModelError, check_range
from ..tiling import ImageModel, load_image_model
from .boxes import FAINT_SNR
from .cues import Cues
from .fitting import fit_box
from .grouping import Detection, Judge, group, shipped_grouper
from .network import CHANNELS, UNSCORED, channels_of, pixel_scores
from .seeds import Seed, seeds_in
from .sweeps import with_sweeps_joined
from .window import Window

MOST_SENSITIVE = 5
SEED_MARGIN = 2.6  # in log odds, under the network's own threshold
SURE_RISE = 10  # standard deviations of noise's mean over a box; its false alarms reach 8
DOUBT = 2.5  # in log odds: about the most that a classification adds


class Detector:
    """It holds no stream's state, so threads may share it."""

    def __init__(
        self,
        network: str | PathLike[str] | ImageModel | None = None,
        sensitivity: float = 0.0,
        judge: Judge | None = None,
    ) -> None:
        check_range("sensitivity", sensitivity, -MOST_SENSITIVE, MOST_SENSITIVE)
        self._network = load_image_model("detector", network)
        if (self._network.inputs, self._network.outputs) != (CHANNELS, 1):
            raise ModelError("the detector's channels do not suit this gr-jed")
        self._mask_level = self._network.settings_as(_threshold) - SEED_MARGIN
        self._judge = judge or shipped_grouper()
        self.threshold = -sensitivity
        """The log odds that a transmission needs, once it is named."""
        self._false_alarm_margin = 0 if judge else shipped_grouper().threshold

    def needed_unnamed(self, snr: float, rise: float, area: float) -> float:
        """The log odds that a signal with no name needs. `area` is its time-bandwidth product."""
        # Chance makes small, faint boxes. A filter's ripples and lobes make strong, steady ones.
        is_no_chance = snr * area**0.5 > SURE_RISE and (rise > 1.1 or snr < FAINT_SNR)
        return self.threshold + (0 if is_no_chance else self._false_alarm_margin)

    def detect(
        self,
        window: Window,
        longest_gap: int = 1 << 62,
        enough: Callable[[list[Detection]], bool] = lambda _: False,
    ) -> list[Detection]:
        """The strongest comes first. A silence over `longest_gap` samples ends a transmission."""
        images, alarms, seeds = window.spectrograms, window.alarms, list[Seed]()
        if not images:
            return []
        # The network is most of the work, so it runs only where CFAR leaves a doubt.
        channels = channels_of(images) if any(each.bins.any() for each in alarms) else []
        for at, (image, alarm) in enumerate(zip(images, alarms, strict=True)):
            if alarm.bins.any():
                scores = pixel_scores(self._network, channels[at], alarm.bins)
            else:
                scores = np.full_like(image.power, UNSCORED)
            seeds += seeds_in(image, scores, alarm.peaks, self._mask_level, longest_gap)
        count, cues = len(window.samples), Cues(window.samples, images[0])
        fit = partial(fit_box, samples=count, longest_gap=longest_gap)
        found = group(seeds, fit, cues, self._judge, self.threshold - DOUBT, enough)
        return with_sweeps_joined(found, images[:2][-1], count)


def _threshold(threshold: float) -> float:
    check_range("threshold", threshold, -100, 100)
    return threshold
