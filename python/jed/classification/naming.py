"""From a model's probabilities to a label, among the candidates that the user allows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from ..errors import SettingError
from ..metadata import NOISE, UNKNOWN, Metadata
from ..modulations import CARRIER, MISTAKEN_FOR, traits
from ..receivers.clock import Clock
from ..tuning import Measurement

# What is left of a class that is not a candidate. With none left, a signal that is plainly
# something else would get a candidate's name.
EXCLUDED_ODDS = 0.02
# Most of the air is noise, so even this chance of it would make many false names.
MOST_NOISE = 0.07
# Narrow FSK can pass for a carrier, and noise show a prefix. The model then gives next to nothing.
LEAST_SUPPORT = {CARRIER: 0.02, "OFDM": 0.005}
# A model that looks has seen all that estimation did, so only a near thing goes estimation's way.
LEAST_SUPPORT_OF_LOOKS = {CARRIER: 0.02, "OFDM": 0.2, NOISE: 0.5, "FSK": 0.5}
# At 10 dB, 64QAM's grid leaves a ripple of 1e-4, which 65,536 symbols would not show.
FAINT_DB, GRIDLESS_DB = 5, 10
SURE_FAMILY = 0.85

Shares = NDArray[np.floating]


class Naming:
    def __init__(
        self, model: Metadata, labels: Iterable[str] | str | None = None, sample_rate: float = 1.0
    ) -> None:
        self._model, self.sample_rate = model, sample_rate
        self.modulation_of = model.modulation_of
        allowed = model.labels if labels is None else candidates(model.labels, labels)
        self.allowed = allowed
        self._names = [each if each in allowed else UNKNOWN for each in model.labels]
        odds = [1 if each in (*allowed, NOISE) else EXCLUDED_ODDS for each in model.labels]
        is_on_air = model.self_tuning and NOISE in model.labels
        self._noise = model.labels.index(NOISE) if is_on_air else None
        self._is_noise_like = np.array([traits(each).is_noise_like for each in model.labels])
        self._is_dense = np.array([traits(each).is_dense for each in self._names])
        self._odds = None if min(odds) == 1 else np.array(odds, np.float32)

    def restrict(self, probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
        if self._odds is None:
            return probabilities
        weighed = probabilities * self._odds
        return weighed / weighed.sum(-1, keepdims=True)

    def given(
        self, restricted: Shares, measured: Measurement, clocks: Mapping[str, Clock]
    ) -> Shares:
        """The probabilities in the light of what was measured.

        Where a device is ruled out, they are what they were before it was taught.
        """
        shares = self._proven(restricted, measured.proven, measured.snr_db)
        for label, device in self._model.devices.items():
            rate = measured.of(device.modulation, clocks).symbol_rate
            if not device.may_send_at(rate, self.sample_rate):
                shares = _ruled_out(shares, self._model.labels.index(label))
        return self.without_doubtful_devices(shares)

    def without_doubtful_devices(self, shares: Shares) -> Shares:
        for at in map(self._model.labels.index, self._model.devices):
            if shares[at] < self._model.least_confidence:
                shares = _ruled_out(shares, at)
        return shares

    def _proven(self, restricted: Shares, proven: str | None, snr_db: float | None) -> Shares:
        """The probabilities once estimation has shown the signal to have this label.

        It takes over those of the labels that the model mistakes it for, but not a user's own.
        """
        labels = self._model.labels
        if snr_db is not None and snr_db < FAINT_DB and proven != "OFDM":
            restricted = _without(restricted, self._is_noise_like)
        if snr_db is not None and snr_db < GRIDLESS_DB and self._is_dense.any():
            restricted = np.where(self._is_dense, restricted[self._is_dense].mean(), restricted)
        if proven == UNKNOWN and self._noise is not None:
            return _without(restricted, np.arange(len(labels)) == self._noise)
        if proven is None or proven not in (*self._names, NOISE) or proven not in labels:
            return restricted
        own = labels.index(proven)
        least = LEAST_SUPPORT_OF_LOOKS if self._model.looks else LEAST_SUPPORT
        # A tone that drifts is a slow sweep too.
        drifting = sum(restricted[at] for at, each in enumerate(labels) if each == "chirp")
        if restricted[own] + drifting * (proven == CARRIER) < least.get(proven, 0):
            return restricted
        shares = np.where(np.isin(labels, MISTAKEN_FOR[proven]), 0, restricted)
        shares[own] += 1 - shares.sum()
        return shares

    def label(self, restricted: Shares) -> str:
        """On so few values, Python's own arithmetic is several times faster than NumPy's."""
        shares, plain = restricted.tolist(), self._unrestricted(restricted).tolist()
        # Written so that NaN is unknown too.
        is_sure = min(plain) < self._model.unknown_level * sum(plain)
        is_sure &= max(shares) >= self._model.least_confidence
        if self._noise is not None:
            is_sure = (is_sure and shares[self._noise] < MOST_NOISE) or shares[self._noise] > 0.5
        return self._names[shares.index(max(shares))] if is_sure else UNKNOWN

    def family(self, restricted: NDArray[np.floating], label: str) -> str | None:
        """Of a signal with this label. If that is `unknown`, a family may yet be sure."""
        if label != UNKNOWN:
            return traits(self.modulation_of(label)).family
        plain, shares = self._unrestricted(restricted), Counter[str | None]()
        for name, share in zip(self._model.labels, (plain / plain.sum()).tolist(), strict=True):
            shares[traits(self.modulation_of(name)).family] += share
        (family, share), noise = shares.most_common(1)[0], shares[None]
        # A model whose labels are all of one family gives that to any signal.
        is_sure = share >= SURE_FAMILY and noise < MOST_NOISE and len(shares) > 1
        return family if is_sure else None

    def _unrestricted(self, restricted: NDArray[np.floating]) -> NDArray[np.floating]:
        return restricted if self._odds is None else restricted / self._odds


def _without(probabilities: Shares, dropped: NDArray[np.bool_]) -> Shares:
    """What those labels had is spread evenly, as it is for an unfamiliar signal."""
    shares = np.where(dropped, 0, probabilities)
    return shares + max(1 - shares.sum(), 0) / len(shares)


def _ruled_out(probabilities: Shares, at: int) -> Shares:
    shares = np.where(np.arange(len(probabilities)) == at, 0, probabilities + 1e-30)
    return shares / shares.sum()


def candidates(known: tuple[str, ...], labels: Iterable[str] | str) -> list[str]:
    spellings = {label.lower(): label for label in known}
    words = labels.replace(",", " ").split() if isinstance(labels, str) else list(labels)
    for word in words or [""]:
        if str(word).lower() not in spellings:
            raise SettingError(f"the model has no label '{word}'; choose from {', '.join(known)}")
    return [spellings[str(word).lower()] for word in words]
