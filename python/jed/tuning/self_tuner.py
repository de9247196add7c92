"""The tuner that finds its own signal.

It cuts the stream into segments, each with one signal or none. A segment is estimated at growing
lengths until there is enough of it, replayed through the tuning that was found, and then followed.
Estimates fall at fixed distances from the segment's start, so chunking changes nothing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..detection.boxes import FAINT_SNR
from ..detection.changes import ChangeDetector
from ..detection.onsets import OnsetDetector
from ..detection.slots import SLOT
from ..dsp.channeliser import Channeliser, zoom_on
from ..dsp.history import History
from ..dsp.periodogram import wrapped
from ..dsp.resampler import FRACTION_BITS, Resampler
from ..estimation.clusters import TONE_BINS
from ..estimation.estimate import Estimate, Kind, estimate_signal, patience, snr_in_db
from ..estimation.hints import Tuning
from ..estimation.locators import Detected, Strongest
from ..model import Samples
from .acquisition import (
    EXHAUSTIVE,
    LONGEST_DWELL,
    PLENTY,
    QUIET_DWELL,
    SOME,
    dwell_growth,
    is_faint_band,
    is_in,
    is_plain,
    may_soon_lock,
    strongest_box,
)
from .plan import Plan, plan_for, proven_label
from .tuner import NO_SAMPLES, Measurement, Tuner

FIRST_DWELL = 1 << 10  # samples
IDLE_DWELL, LONGEST_IDLE = 1 << 18, 1 << 21  # what the detector sees of noise, and how often
LONGEST_HANG, LONGEST_HANG_S = 1 << 17, 1.0
WIDE = 0.25  # a steady band that is faint and wider may be the shape of the receiver's noise
DRIFTING = 0.03  # of the width, which is twice an estimate's usual error
COMPARED, MOST_SKIPPED = 2048, 15  # tuned samples, and estimates in a row
ZOOM_MARGIN, LEAST_ZOOM = 1.5, 4  # a hint may be too narrow; and less is not worth a filter


class SelfTuner(Tuner):
    def __init__(self, tuning: Tuning, samples_per_symbol: float) -> None:
        self._samples_per_symbol = samples_per_symbol
        self._zoom, self._zoomed_to, self._hints = _zoom_on_hints(tuning)
        self._scale = self._zoom.decimation if self._zoom else 1
        self._is_hinted = self._hints != Tuning()
        seconds = LONGEST_HANG_S * tuning.sample_rate if tuning.sample_rate != 1 else LONGEST_HANG
        self._longest_hang = int(np.clip(seconds / self._scale, 8 * SLOT, LONGEST_HANG))
        self._history, self._is_first = History(), True
        self._confirmed: Detected | None = None
        """A faint signal that the detector has found, until it is acquired."""
        self._begin(0, 0)

    def push(self, samples: Samples) -> Samples:
        if self._zoom and self._is_first:
            self._zoom.hold(samples[0])
        self._is_first = False
        self._history.append(self._zoom.push(samples) if self._zoom else samples)
        return self._advance()

    def flush(self) -> Samples:
        return NO_SAMPLES if self._plan else self._acquire(self._history.end)

    def resume(self) -> Samples:
        start, since = self._next
        self._begin(
            start, since, self._onsets if since < start and self.found_late is None else None
        )
        return self._advance()

    def inputs_for(self, outputs: int) -> int:
        needed = self._resampler.inputs_for(outputs) * self._channeliser.decimation
        return max(self._replayed_from + needed, self._acquired_at) * self._scale

    def measured_at(self, outputs: int) -> Measurement:
        run = self._resampler.run_of(outputs - 1)
        tuned_rate = (1 << FRACTION_BITS) / (run.step * self._channeliser.decimation * self._scale)
        if (estimate := run.note) is None:
            return Measurement()
        return Measurement(
            center=_off_the_seam(
                self._zoomed_to + estimate.center / self._scale, estimate.width / self._scale
            ),
            bandwidth=estimate.bandwidth / self._scale,
            snr_db=snr_in_db(estimate.snr),
            symbol_rate=estimate.symbol_rate and estimate.symbol_rate / self._scale,
            proven=proven_label(estimate, self._scale),
            tuned_rate=tuned_rate,
        )

    def _begin(self, start: int, since: int, before_onset: OnsetDetector | None = None) -> None:
        """Start a segment, whose first estimate also takes in what came from `since` on."""
        self.boundary, self.replayed, self.has_ended, self.ends_in_signal = None, 0, False, True
        self.found_late = None
        self._start, self._since = start, max(since, 0)
        self._check_at = start + (SLOT if start - since >= FIRST_DWELL else FIRST_DWELL)
        self._plan: Plan | None = None
        self._last_width, self._planned = np.inf, 0
        self._background = before_onset.noise if before_onset else None
        hints = self._hints
        width = hints.bandwidth or (hints.symbol_rate and 2 * hints.symbol_rate)
        allowed = (hints.center, width) if width and hints.center is not None else (0, 1)
        self._onsets = OnsetDetector(allowed, self._longest_hang, before_onset)

    def _advance(self) -> Samples:
        pieces = [NO_SAMPLES]
        while self.boundary is None:
            until = min(self._check_at, self._history.end)
            unread = self._history.read(self._start + self._onsets.position, until)
            if change := self._onsets.scan(unread):
                at, began = self._start + change.at, self._start + change.began
                if change.is_faint:
                    pieces.append(self._convert(at))
                    self._search(at, began)
                    continue
                self.has_ended = began == at
                self.ends_in_signal = not (self._plan and self.has_ended)
                pieces.append(self._convert(at) if self._plan else self._acquire(at, began))
                self._cut(at, began)
                break
            pieces.append(self._convert(until))
            if until < self._check_at:
                needed = (
                    min(self._check_at - self._window, until - IDLE_DWELL)
                    if self._plan
                    else self._since
                )
                self._history.forget_before(needed)
                break
            if not self._plan:
                pieces.append(self._dwell(until))
            elif self._plan.skims:
                self._idle(self._plan, until)
            elif self._holds_still():
                self._check_again(until, self._wait)
            else:
                self._track(self._plan, until)
        return np.concatenate(pieces)

    def _cut(self, at: int, since: int) -> None:
        self.boundary, self._next, self._confirmed = at * self._scale, (at, since), None

    def _check_again(self, now: int, wait: float) -> None:
        self._check_at = now + SLOT * max(1, round(wait / SLOT))

    def _estimate(
        self, first: int, end: int, least_filled: float = 0, following: float | None = None
    ) -> tuple[complex, Estimate | None]:
        """A signal that stands far over the noise is plain. Any other needs the detector's word."""
        samples, hints = self._history.read(first, end), self._hints
        locate = Strongest(hints, self._background, following)
        dc, estimate = estimate_signal(samples, locate, hints.symbol_rate, least_filled)
        if self._is_hinted or is_plain(estimate) or not (estimate or len(samples) > QUIET_DWELL):
            return dc, estimate
        steady = estimate if is_faint_band(estimate) else None
        if following is not None and estimate and (steady or estimate.snr > FAINT_SNR):
            return dc, estimate  # it was judged when it was acquired
        if self._confirmed:
            # With no noise before it in the window, the detector might not see it again.
            dc, estimate = estimate_signal(samples, self._confirmed, None, least_filled)
            return dc, estimate and replace(estimate, is_faint_burst=True)
        if steady and least_filled and dwell_growth(steady, len(samples)) > 1.1:
            return dc, steady  # the dwell goes on, whatever the detector would say
        if (box := strongest_box(samples)) is None:
            return dc, steady
        if steady and steady.kind is not Kind.FEATURELESS and box.rise < 1.1:
            return dc, steady  # one long transform draws a steady signal better than a box does
        if not (estimate and is_in(estimate, box)):
            located = Detected(box.center, box.width, box.snr)
            dc, estimate = estimate_signal(
                samples[box.start : box.end], located, None, least_filled
            )
            if estimate is None:
                return dc, None
            estimate = replace(
                estimate, first=box.start + estimate.first, end=box.start + estimate.end
            )
        is_faint_burst = box.snr < FAINT_SNR and (box.rise > 1.1 or box.width < WIDE)
        return dc, replace(estimate, is_faint_burst=is_faint_burst)

    def _dwell(self, now: int) -> Samples:
        """Estimate the segment so far, and acquire it or wait for more."""
        length = now - self._since
        dc, estimate = self._estimate(self._since, now, SOME)
        if now < self._planned and not (estimate and estimate.kind is Kind.SYMBOLS):
            self._check_at = self._planned
            return NO_SAMPLES
        growth = dwell_growth(estimate, length)
        is_widening = estimate and estimate.width > 1.2 * self._last_width
        if estimate and is_widening and estimate.kind is Kind.OTHER and estimate.filled > TONE_BINS:
            # A slow chirp has not yet shown its whole band.
            growth = min(max(growth, 1.6), LONGEST_DWELL / length)
        self._last_width = estimate.width if estimate else np.inf
        if growth > 1.1:
            self._onsets.watch(dc, estimate)
            self._check_again(now, length * (np.clip(1.05 * growth, 1.3, 4) - 1))
            self._planned = self._check_at
            if growth > 2 and may_soon_lock(estimate):
                self._check_again(now, 0.8 * length)  # an early try, which counts only if it locks
            return NO_SAMPLES
        if estimate and TONE_BINS / 4 < estimate.filled <= SOME:
            dc, estimate = self._estimate(self._since, now)
        replay = self._replay(now, now, dc, estimate)
        self._onsets.watch(dc, estimate, is_settled=True, is_idle=self._is_searching)
        return replay

    def _acquire(self, now: int, end: int | None = None) -> Samples:
        """Make do with what there is, because the segment ends."""
        end = now if end is None else max(end, self._since)
        dc, estimate = self._estimate(self._since, end)
        return self._replay(now, self._since + estimate.end if estimate else end, dc, estimate)

    def _replay(self, now: int, end: int, dc: complex, estimate: Estimate | None) -> Samples:
        if estimate and not self._is_only_noise(estimate):
            plan = plan_for(estimate, self._samples_per_symbol)
        else:
            plan = Plan.skim(end - self._since, estimate.width if estimate else 1)
        self._plan, self._dc, self._acquired_at, self._confirmed = plan, dc, now, None
        self._channeliser = Channeliser(plan.center, plan.cutoff, plan.decimation)
        self._resampler = Resampler[Estimate | None]()
        self._resampler.set_step(plan.step, None if plan.skims else estimate)
        first = self._since + (estimate.first if estimate else 0)
        first = max(first, end - plan.longest_replay + plan.decimation)
        # The filter's own start would look like a pulse's edge, so it is run in and left out.
        self._converted = self._replayed_from = min(first + self._channeliser.run_in, end)
        self._channeliser.push(self._history.read(first, self._converted) - np.complex64(dc))
        self._recent, self._reference, self._skips, self._skips_left = NO_SAMPLES, NO_SAMPLES, 0, 0
        replay = self._convert(end)
        self.replayed = len(replay)
        self._drift, self._last_fix = 0.0, ((self._since + end) / 2, plan.center)
        self._wait = max(now - first, FIRST_DWELL, int(4 * estimate.lag) if estimate else 0)
        if plan.skims:
            self._window = IDLE_DWELL
        else:
            wanted = PLENTY if plan.kind in (Kind.SYMBOLS, Kind.OTHER) else EXHAUSTIVE
            times = patience(estimate.snr) if estimate and plan.is_faint else 1
            self._window = int(min(max(self._wait, times * wanted / plan.width), LONGEST_DWELL))
            self._wait = self._window if plan.is_faint else self._wait
        self._check_again(now, self._wait)
        return replay

    @property
    def _is_searching(self) -> bool:
        return bool(self._plan and self._plan.skims and not self._is_hinted)

    def _is_only_noise(self, estimate: Estimate) -> bool:
        # Where the user points, and at a burst, the model gets a look of its own.
        needed = SOME if self._hints.center is None and not self.has_ended else 0.8 * EXHAUSTIVE
        if estimate.is_faint:
            needed = np.inf if estimate.is_faint_burst else PLENTY * patience(estimate.snr)
        return estimate.kind is Kind.FEATURELESS and estimate.filled > needed

    def _convert(self, end: int) -> Samples:
        if not self._plan or end <= self._converted:
            return NO_SAMPLES
        samples, self._converted = self._history.read(self._converted, end), end
        if self._dc:
            samples = samples - np.complex64(self._dc)
        tuned = self._resampler.push(
            samples if self._plan.skims else self._channeliser.push(samples)
        )
        self._recent = np.concatenate([self._recent, tuned[-COMPARED:]])[-COMPARED:]
        return tuned

    def _holds_still(self) -> bool:
        """Whether the signal is as it was at the last estimate, so that this one may be skipped."""
        self._skips_left -= 1
        if self._skips_left < 0 or len(self._reference) < COMPARED:
            return False
        return not ChangeDetector(self._reference).first_change(self._recent)

    def _search(self, now: int, began: int) -> None:
        """Ask the detector about a faint rise, and start a segment if it is a signal."""
        first = max(self._replayed_from, now - min(3 * (now - began) + QUIET_DWELL, IDLE_DWELL))
        box = strongest_box(self._history.read(first, now), since=began - first)
        if box:
            faint = Detected(box.center, box.width, box.snr) if box.snr < FAINT_SNR else None
            self._found(now, first + box.start, faint)

    def _found(self, now: int, began: int, faint: Detected | None) -> None:
        self._cut(now, began)
        self.found_late, self._confirmed = began * self._scale, faint

    def _idle(self, plan: Plan, now: int) -> None:
        """Look for a signal that came with no onset, or that is too narrow to have shown one."""
        first = max(self._replayed_from, now - self._window)
        self._background = None
        self._dc, estimate = self._estimate(first, now)
        if estimate and not self._is_only_noise(estimate) and first + estimate.end == now:
            located = Detected(estimate.center, estimate.width, estimate.snr)
            return self._found(
                now, first + estimate.first, located if estimate.is_faint_burst else None
            )
        self._onsets.watch(self._dc, estimate, is_settled=True, is_idle=self._is_searching)
        self._plan = plan.skimming_after(now - self._since)
        self._resampler.set_step(self._plan.step, None)
        self._wait = min(3 * self._wait, LONGEST_IDLE)
        return self._check_again(now, self._wait)

    def _track(self, plan: Plan, now: int) -> None:
        """Estimate the recent past, and keep the tuning, adjust it, or start a new segment."""
        first = max(self._replayed_from, now - self._window)
        self._dc, estimate = self._estimate(first, now, following=plan.center)
        is_there = estimate and not self._is_only_noise(estimate)
        adjusted = estimate and is_there and plan.following(estimate, self._samples_per_symbol)
        if not adjusted:
            return self._cut(now, now)
        self._onsets.watch(self._dc, estimate, is_settled=True)
        self._plan, moved = adjusted, abs(wrapped(adjusted.center - plan.center)) / plan.width
        self._resampler.set_step(adjusted.step, estimate)
        # An estimate takes time, so they thin out while the signal holds still.
        least = min(SOME / plan.width, self._window)
        self._wait = int(
            np.clip(self._wait * (0.5 if moved > DRIFTING else 2), least, 4 * self._window)
        )
        is_still = not moved and self._wait == 4 * self._window and not plan.is_faint
        self._skips = min(2 * self._skips + 1, MOST_SKIPPED) * is_still
        self._reference, self._skips_left = self._recent, self._skips
        # The estimate is of the window's middle and must serve until the next, so a drift is led.
        middle, (then, was) = (first + now) / 2, self._last_fix
        if middle - then >= self._window and plan.kind is Kind.SYMBOLS:
            step, self._last_fix = wrapped(adjusted.center - was), (middle, adjusted.center)
            self._drift = step / (middle - then) * (abs(step) > DRIFTING * plan.width)
        ahead = now - middle + min(self._wait, self._window) / 2
        self._channeliser.retune(adjusted.center + self._drift * ahead)
        return self._check_again(now, self._wait)


def _off_the_seam(center: float, width: float) -> float:
    """A signal that is centred on the band's edge is given the upper one, and does not flip."""
    return min(wrapped(center - width / 8) + width / 8, 0.5)


def _zoom_on_hints(tuning: Tuning) -> tuple[Channeliser | None, float, Tuning]:
    """Narrow the stream to a band that the user gave, so that estimates of it stay short.

    Returns the channeliser, its shift, and the hints in cycles a sample of its output.
    """
    center, bandwidth, symbol_rate = (
        None if value is None else value / tuning.sample_rate
        for value in (tuning.center, tuning.bandwidth, tuning.symbol_rate)
    )
    width = bandwidth or (symbol_rate and 4 * symbol_rate)
    shift, decimation = (
        zoom_on(center, ZOOM_MARGIN * width) if width and center is not None else (0, 1)
    )
    if center is None or decimation < LEAST_ZOOM:
        return None, 0.0, Tuning(1.0, center, bandwidth, symbol_rate)
    scaled = [value and value * decimation for value in (center - shift, bandwidth, symbol_rate)]
    return Channeliser.zooming(shift, decimation), shift, Tuning(1.0, *scaled)
