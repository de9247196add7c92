"""What each file of a data set offers."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..model import Samples


@dataclass(frozen=True)
class Example:
    """`center` and `bandwidth` are in cycles a sample, if the data says where the signal is."""

    iq: Samples
    center: float | None = None
    bandwidth: float | None = None
    sample_rate: float = 1.0


class Part:
    """One file's examples. Example n has the label `names[labels[n]]`."""

    path: Path
    names: list[str]
    labels: NDArray[np.integer]
    snr_db: NDArray[np.floating]
    """NaN where it is not known."""
    is_one_recording: bool
    """Otherwise each example is a recording of its own."""

    def length(self, number: int) -> int:
        raise NotImplementedError

    def read(self, number: int, first: int, count: int) -> Example:
        """Up to `count` samples of an example, from its sample `first`."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """From the samples, so that a file that is moved, renamed or copied is still known."""
        raise NotImplementedError


def digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:24]
