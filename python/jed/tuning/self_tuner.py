"""The tuner that finds its own signal.

It cuts the stream into segments, each with one signal or none. A segment is surveyed at growing
lengths until enough has been heard, replayed through the tuning that was found, and then followed.
Surveys fall at fixed distances from the segment's start, so chunking changes nothing.
"""

from __future__ import annotations

import numpy as np

from ..model import Samples
from .channel import Channel
from .hints import Tuning
from .history import History
from .plan import TONE_BINS, Plan, plan_for
from .resampler import Resampler
from .spotter import GROUP, SLOT, Spotter
from .survey import Kind, Sighting, survey
from .tuner import NO_SAMPLES, Measurement, Tuner

# In samples: the first survey, and the longest wait on nothing, on bare tones and on anything.
FIRST_LOOK, QUIET_LOOK, TONE_LOOK, LONGEST_LOOK = 1 << 10, 1 << 12, 1 << 16, 1 << 19
CARRIER_LOOK = 1 << 15  # the least for a carrier, whose keying may be slow beside its width
# Time-bandwidth products: to look for cycles, and to give up on them in a signal or in noise.
SOME, PLENTY, EXHAUSTIVE = 280, 1200, 4800
ENOUGH_SYMBOLS = 240
LONGEST_REPLAY = 1 << 14  # outputs
ZOOMED_WIDTH = 1 / 8
HIGHEST_SNR = 1e7  # more only means that a filter hides the noise


class SelfTuner(Tuner):
    def __init__(self, tuning: Tuning, samples_per_symbol: float) -> None:
        self._samples_per_symbol = samples_per_symbol
        self._zoom, self._shifted, self._hints = _zoom_on(tuning)
        self._scale = self._zoom.decimation if self._zoom else 1
        self._history = History()
        self._begin(0, 0)

    def push(self, samples: Samples) -> Samples:
        self._history.append(self._zoom.push(samples) if self._zoom else samples)
        return self._advance()

    def flush(self) -> Samples:
        return NO_SAMPLES if self._plan else self._acquire(self._history.end)

    def resume(self) -> Samples:
        start, since = self._next
        self._begin(start, since, self._spotter if since < start else None)
        return self._advance()

    def inputs_for(self, outputs: int) -> int:
        needed = (
            self._replayed_from + self._resampler.inputs_for(outputs) * self._channel.decimation
        )
        return max(needed, self._acquired_at) * self._scale

    def measured_at(self, outputs: int) -> Measurement:
        seen = self._resampler.run_of(outputs - 1).note
        if seen is None:
            return Measurement()
        return Measurement(
            center=self._shifted + seen.center / self._scale,
            bandwidth=seen.bandwidth / self._scale,
            snr_db=float(10 * np.log10(seen.snr)) if 0.03 < seen.snr < HIGHEST_SNR else None,
            symbol_rate=seen.symbol_rate and seen.symbol_rate / self._scale,
        )

    def _begin(self, start: int, since: int, before_onset: Spotter | None = None) -> None:
        """Start a segment, whose first survey also takes in what came from `since` on."""
        self.boundary, self.replayed, self.has_ended, self.ends_in_signal = None, 0, False, True
        self._start, self._since = start, max(since, 0)
        self._check_at = start + (SLOT if start - since >= FIRST_LOOK else FIRST_LOOK)
        self._plan: Plan | None = None
        self._last_width = np.inf
        self._background = before_onset.noise if before_onset else None
        hints = self._hints
        width = hints.bandwidth or (hints.symbol_rate and 2 * hints.symbol_rate)
        self._spotter = Spotter(
            (hints.center, width) if width and hints.center is not None else (0, 1), before_onset
        )

    def _advance(self) -> Samples:
        pieces = [NO_SAMPLES]
        while self.boundary is None:
            until = min(self._check_at, self._history.end)
            change = self._spotter.scan(
                self._history.read(self._start + self._spotter.position, until)
            )
            if change:
                at, began = self._start + change.at, self._start + change.began
                self.has_ended = began == at
                self.ends_in_signal = not (self._plan and self.has_ended)
                pieces.append(self._convert(at) if self._plan else self._acquire(at, began))
                self._cut(at, began)
                break
            pieces.append(self._convert(until))
            if until < self._check_at:
                needed = self._check_at - self._window if self._plan else self._since
                self._history.forget_before(min(needed, until - 2 * GROUP * SLOT))
                break
            if self._plan:
                self._track(self._plan, until)
            else:
                pieces.append(self._look(until))
        return np.concatenate(pieces)

    def _cut(self, at: int, since: int) -> None:
        self.boundary, self._next = at * self._scale, (at, since)

    def _check_again(self, now: int, wait: float) -> None:
        self._check_at = now + SLOT * max(1, round(wait / SLOT))

    def _look(self, now: int) -> Samples:
        """Survey the segment so far, and acquire it or wait for more."""
        length = now - self._since
        dc, sighting = survey(
            self._history.read(self._since, now), self._hints, self._background, 0.8 * SOME
        )
        growth = _shortfall(sighting, length)
        is_widening = sighting and sighting.width > 1.2 * self._last_width
        if sighting and is_widening and sighting.kind is Kind.OTHER and sighting.filled > TONE_BINS:
            growth = max(growth, 1.6)  # a slow chirp has not yet shown its whole band
        self._last_width = sighting.width if sighting else np.inf
        growth = min(growth, LONGEST_LOOK / length)
        self._spotter.watch(dc, sighting, is_settled=growth <= 1.1)
        if growth > 1.1:
            self._check_again(now, length * (np.clip(1.05 * growth, 1.3, 4) - 1))
            return NO_SAMPLES
        if sighting and sighting.filled <= 0.8 * SOME:
            dc, sighting = survey(
                self._history.read(self._since, now), self._hints, self._background
            )
        return self._replay(now, now, dc, sighting)

    def _acquire(self, now: int, end: int | None = None) -> Samples:
        """Make do with what there is, because the segment ends."""
        end = now if end is None else max(end, self._since)
        dc, sighting = survey(self._history.read(self._since, end), self._hints, self._background)
        if sighting:
            end = self._since + sighting.end
        return self._replay(now, end, dc, sighting)

    def _replay(self, now: int, end: int, dc: complex, sighting: Sighting | None) -> Samples:
        if sighting and self._is_only_noise(sighting):
            plan = Plan.skim(end - self._since, sighting.width)
        elif sighting:
            plan = plan_for(sighting, self._samples_per_symbol)
        else:
            plan = Plan.skim(end - self._since)
        self._plan, self._dc, self._acquired_at = plan, dc, now
        self._channel = Channel(plan.center, plan.cutoff, plan.decimation)
        self._resampler = Resampler[Sighting | None]()
        self._resampler.set_step(plan.step, None if plan.skims else sighting)
        first = self._since + (sighting.first if sighting else 0)
        first = max(first, end - int(LONGEST_REPLAY / plan.rate) + plan.decimation)
        # The filter's own start would look like a pulse's edge, so it is run in and left out.
        run_in = -(-self._channel.delay // plan.decimation) * plan.decimation
        self._converted = self._replayed_from = min(first + run_in, end)
        self._channel.push(self._history.read(first, self._converted) - np.complex64(dc))
        replay = self._convert(end)
        self.replayed = len(replay)
        self._window = self._wait = max(
            now - first, FIRST_LOOK, int(4 * sighting.lag) if sighting else 0
        )
        if sighting and not plan.skims:
            wanted = PLENTY if plan.kind in (Kind.SYMBOLS, Kind.OTHER) else EXHAUSTIVE
            self._window = int(min(max(self._window, wanted / plan.width), LONGEST_LOOK))
        else:
            self._window = min(max(3 * self._window, TONE_LOOK), LONGEST_LOOK)
        self._check_again(now, self._wait)
        return replay

    def _is_only_noise(self, sighting: Sighting) -> bool:
        # Where the user points, and at a burst, the model gets a look of its own.
        needed = SOME if self._hints.center is None and not self.has_ended else EXHAUSTIVE
        return sighting.kind is Kind.FEATURELESS and sighting.filled > 0.8 * needed

    def _convert(self, end: int) -> Samples:
        if not self._plan or end <= self._converted:
            return NO_SAMPLES
        samples, self._converted = self._history.read(self._converted, end), end
        if self._dc:
            samples = samples - np.complex64(self._dc)
        return self._resampler.push(samples if self._plan.skims else self._channel.push(samples))

    def _track(self, plan: Plan, now: int) -> None:
        """Survey the recent past, and keep the tuning, adjust it, or start a new segment."""
        first = max(self._replayed_from, now - self._window)
        self._dc, sighting = survey(
            self._history.read(first, now),
            self._hints,
            None if plan.skims else self._background,
            following=None if plan.skims else plan.center,
        )
        self._spotter.watch(self._dc, sighting, is_settled=True)
        if plan.skims:
            if sighting and sighting.kind is not Kind.FEATURELESS and first + sighting.end == now:
                return self._cut(now, first)
            self._plan = plan.skimming_after(now - self._since)
            self._resampler.set_step(self._plan.step, None)
            self._wait = min(2 * self._wait, max(LONGEST_LOOK, 4 * self._window))
            return self._check_again(now, self._wait)
        if sighting and self._is_only_noise(sighting):
            return self._cut(now, now)
        adjusted = plan.following(sighting, self._samples_per_symbol) if sighting else None
        if adjusted is None:
            return self._cut(now, now)
        self._plan = adjusted
        moved = abs(self._plan.center - plan.center) / plan.width
        if moved:
            self._channel.retune(self._plan.center)
        self._resampler.set_step(self._plan.step, sighting)
        # Surveys are dear, so they thin out while the signal holds still.
        least = min(SOME / plan.width, self._window)
        self._wait = int(
            np.clip(self._wait * (0.5 if moved > 0.04 else 2), least, 4 * self._window)
        )
        return self._check_again(now, self._wait)


def _shortfall(sighting: Sighting | None, length: int) -> float:
    """How many times longer a survey should be before it is trusted."""
    if sighting is None:
        return QUIET_LOOK / length
    if sighting.filled < 0.8 * SOME:
        tones = sighting.filled < 30 or sighting.filled < sighting.width * length / 4
        return min(SOME / sighting.filled, (TONE_LOOK if tones else LONGEST_LOOK) / length)
    if sighting.kind is Kind.PREFIX:
        return SOME / sighting.filled
    wanted = EXHAUSTIVE if sighting.kind is Kind.FEATURELESS else PLENTY
    if sighting.kind is Kind.SYMBOLS and sighting.symbol_rate:
        return ENOUGH_SYMBOLS / (sighting.symbol_rate * (sighting.end - sighting.first))
    return max(wanted / sighting.filled, CARRIER_LOOK / length * sighting.is_carrier)


def _zoom_on(tuning: Tuning) -> tuple[Channel | None, float, Tuning]:
    """Narrow the stream to a band that the user gave, so that surveys of it stay short.

    Returns the channel, its centre, and the hints in cycles a sample of its output.
    """
    center, bandwidth, symbol_rate = (
        None if value is None else value / tuning.sample_rate
        for value in (tuning.center, tuning.bandwidth, tuning.symbol_rate)
    )
    width = bandwidth or (symbol_rate and 4 * symbol_rate)
    if center is None or not width:
        return None, 0.0, Tuning(1.0, center, bandwidth, symbol_rate)
    # A DC spike near the band stays at 0 Hz, where a survey knows it. One far off is filtered out.
    keeps_dc = abs(center) < 4 * width
    shift = 0.0 if keeps_dc else center
    decimation = int(min(ZOOMED_WIDTH / width, 0.3 / (abs(center - shift) + width)))
    if decimation < 4:
        return None, 0.0, Tuning(1.0, center, bandwidth, symbol_rate)
    # And the band is put off the middle, so that its carrier is not taken for DC.
    shift -= 0 if keeps_dc else np.sign(-center) * width
    scaled = [value and value * decimation for value in (center - shift, bandwidth, symbol_rate)]
    return Channel(shift, 0.42 / decimation, decimation), shift, Tuning(1.0, *scaled)
