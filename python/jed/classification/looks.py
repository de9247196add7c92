"""Running a model that looks at a whole observation, each time that its length has doubled."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..estimation.chirps import LONGEST_PREAMBLE, repeats_in
from ..measures import Look, look_at
from ..model import Floats, Model, Samples
from ..receivers.clock import Clock
from ..rules import Rule, whole_frames
from .naming import Naming

WORTH_A_LOOK = 1.2  # times the samples of the last look, when an observation is cut short


class Looks:
    """One observation. Its first look is when the rule may first stop, after `wait` frames."""

    def __init__(self, model: Model, rule: Rule, naming: Naming, wait: int = 0) -> None:
        self._model, self._naming = model, naming
        self._state, self._watch = model.initial_state(), rule.watch(model.metadata)
        self._limit, self._frames = rule.limit(model.metadata), 0
        self.due = max(min(rule.earliest(model.metadata), self._limit), wait)
        """The frames that the next look should have."""
        self.samples = 0
        """Those that the last look had."""
        self.probabilities: Floats | None = None
        self.clocks: dict[str, Clock] = {}
        self.is_met = False

    def take(self, look: Look, samples: int) -> None:
        """A look stands for all the frames since the last one."""
        model, frames = self._model, whole_frames(samples, self._model.stride)
        outputs, self._state = model.read_look(look, self._state)
        calibrated = _given_repeats(model.calibrate(outputs, frames - 1), model.labels, look)
        latest = self._naming.restrict(calibrated)[0]
        self.is_met = bool(self._watch(latest.repeat(max(frames - self._frames, 1), 0))[-1])
        self.probabilities, self.clocks = latest[0], look.clocks
        self.samples, self._frames, self.due = samples, frames, min(2 * frames, self._limit)

    def run(
        self, row: Samples, patient: Sequence[str] = (), look: Callable[[int], Look] | None = None
    ) -> bool:
        """Look until the rule stops or the row ends, and say whether it was the rule.

        It goes on while a `patient` label leads. `look` gives the look of a given length.
        """
        while self._frames < self._limit and len(row) > WORTH_A_LOOK * self.samples:
            count = min(self.due * self._model.stride, len(row))
            self.take(look(count) if look else look_at(row[:count]), count)
            assert self.probabilities is not None
            if self.is_met and self._model.labels[self.probabilities.argmax()] not in patient:
                return True
        return self._frames >= self._limit


def _given_repeats(probabilities: Floats, labels: tuple[str, ...], look: Look) -> Floats:
    """Sweeps that repeat exactly may be LoRa's preamble, but only for as long as one lasts."""
    if "chirp" not in labels or "LoRa" not in labels:
        return probabilities
    own, lora, chirp = probabilities[0, 0], labels.index("LoRa"), labels.index("chirp")
    if own[lora] > 0.02 and (repeats := repeats_in(look.power)):
        both = own[lora] + own[chirp]
        own[lora] = 0 if repeats > LONGEST_PREAMBLE else min(own[lora], both / 2)
        own[chirp] = both - own[lora]
    return probabilities
