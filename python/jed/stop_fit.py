"""A model's calibration and its fitted value of waiting, as kept in its metadata."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import ModelError, check_count

LOWEST_COST, HIGHEST_COST = 0.0001, 0.5
COST_SAMPLES = 1000  # a cost is the error probability that this many more samples are worth
# A look is dear however few its samples, and a fit cannot resolve a smaller saving.
LEAST_LOOK_COST = 0.02
RANKS, MOST_DOUBLINGS = 3, 24

Array = NDArray[np.floating]


def stop_features(probabilities: Array, ranked: bool = False) -> Array:
    """The probabilities, the top one, and their fourth roots.

    The roots show how firmly the losing classes are ruled out, and so how fast evidence is coming.
    With many classes the pairs of these are too many, so `ranked` keeps the RANKS highest and
    what is left, in order.
    """
    # A form's terms nearly cancel, so in single precision rounding would tip some stops.
    probabilities = probabilities.astype(float)
    if ranked:
        leading = np.sort(probabilities, -1)[..., : -RANKS - 1 : -1]
        rest = np.maximum(1 - leading.sum(-1, keepdims=True), 1e-6)
        probabilities = np.concatenate([leading, rest], -1)
    top = np.maximum.reduce(probabilities, -1, keepdims=True)
    return np.concatenate([probabilities, top, probabilities**0.25], -1)


def look_cost(cost: Any, samples: Any) -> Array:
    """Of doubling an observation of this many samples, as an error probability."""
    return np.maximum(cost * samples / COST_SAMPLES, LEAST_LOOK_COST)


def sharpen(probabilities: Array, exponents: Array | float) -> Array:
    """Temperature scaling: raise to a power, and scale to add up to 1 again."""
    raised = probabilities**exponents
    raised /= np.add.reduce(raised, -1, keepdims=True)
    return raised


def softmax(logits: Array) -> Array:
    return sharpen(np.exp(logits - logits.max(-1, keepdims=True)), 1)


@dataclass(frozen=True, eq=False)
class StopFit:
    """An observation may stop at a checkpoint, which comes every `spacing` frames. If the fit
    `doubles`, it may stop at any frame, and checkpoint n stands for 2 ** n frames up to twice that.

    `exponents` has one entry a checkpoint. `savings` is [costs, checkpoints - 1, pairs]: for each
    pair of `stop_features`, its weight in the error that waiting saves, less the cost of waiting.
    """

    spacing: int
    exponents: Array
    costs: Array
    savings: Array
    ranked: bool = False
    doubles: bool = False

    @property
    def frames(self) -> int:
        """The longest observation that was fitted."""
        return (
            1 << (len(self.exponents) - 1) if self.doubles else self.spacing * len(self.exponents)
        )

    def checkpoints(self, seen: int, frames: int) -> tuple[slice, slice | NDArray[np.intp]]:
        """Which of the `frames` after `seen` may stop, and the rows of `saving_forms` for them."""
        if self.doubles:
            rows = _octaves(seen, frames)
            return slice(None), rows[rows < len(self.exponents) - 1]
        done, beyond = divmod(seen, self.spacing)
        return np.s_[self.spacing - 1 - beyond :: self.spacing], np.s_[
            done : (seen + frames) // self.spacing
        ]

    def calibrate(self, probabilities: Array, seen: int = 0) -> Array:
        """Calibrate [..., frames, labels], which follow `seen` earlier frames."""
        return sharpen(probabilities, self._exponents_from(seen, probabilities.shape[-2]))

    @lru_cache(maxsize=1024)  # noqa: B019
    def _exponents_from(self, seen: int, frames: int) -> Array:
        evenly = np.arange(seen, seen + frames) // self.spacing
        return self.exponents.take(_octaves(seen, frames) if self.doubles else evenly, mode="clip")[
            :, None
        ]

    @lru_cache(maxsize=16)  # noqa: B019 (bounded, and fits are small)
    def saving_forms(self, cost: float) -> Array:
        """The saving as a quadratic form of the features, [checkpoints - 1, features, features]."""
        shares = [
            np.interp(np.log(cost), np.log(self.costs), row) for row in np.eye(len(self.costs))
        ]
        weights = np.tensordot(shares, self.savings, 1)
        size = int(np.sqrt(2 * weights.shape[1]))
        forms = np.zeros((len(weights), size, size))
        forms[(slice(None), *np.triu_indices(size))] = weights
        return forms

    def to_fields(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("exponents", "costs", "savings")}
        rounded = {name: array.astype(float).round(6).tolist() for name, array in arrays.items()}
        return {"spacing": self.spacing, "ranked": self.ranked, "doubles": self.doubles, **rounded}

    @classmethod
    def from_fields(cls, fields: dict[str, Any], labels: int) -> StopFit:
        check_count("spacing", fields["spacing"], 1, 1 << 16)
        exponents, costs, savings = (
            np.array(fields[name], np.float32).ravel() for name in ("exponents", "costs", "savings")
        )
        ranked = bool(fields.get("ranked"))
        labels = RANKS + 1 if ranked else labels
        shape = len(costs), len(exponents) - 1, (2 * labels + 1) * (labels + 1)
        rising = len(costs) and costs[0] > 0 and (np.diff(costs) > 0).all()
        usable = len(exponents) and ((exponents > 0) & (exponents < 10)).all()
        if not (
            rising and usable and savings.size == np.prod(shape) and np.isfinite(savings).all()
        ):
            raise ModelError("its stop rule's fit is damaged")
        spacing, doubles = int(fields["spacing"]), bool(fields.get("doubles"))
        if doubles and len(exponents) > MOST_DOUBLINGS:
            raise ModelError("its stop rule's fit is damaged")
        return cls(spacing, exponents, costs, savings.reshape(shape), ranked, doubles)


def _octaves(seen: int, frames: int) -> NDArray[np.intp]:
    return np.log2(np.arange(seen + 1, seen + frames + 1)).astype(np.intp)
