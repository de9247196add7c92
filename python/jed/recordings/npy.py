"""NumPy's .npy files: complex samples, pairs of I and Q, or real audio."""

from __future__ import annotations

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import RecordingError
from .raw import RawRecording
from .recording import Recording


def open_npy(path: Path) -> Recording:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise RecordingError(f"cannot read {path} as an array of numbers: {error}") from None
    shape = [size for size in array.shape if size != 1] or [1]
    is_pairs = array.dtype.kind != "c" and shape[1:] == [2] and array.flags.c_contiguous
    if array.dtype.kind not in "ciuf" or not (len(shape) == 1 or is_pairs):
        raise RecordingError(
            f"{path} holds {array.dtype} of shape {array.shape}, "
            "not one row of samples or rows of [I, Q]"
        )
    parts = 2 if is_pairs or array.dtype.kind == "c" else 1
    return RawRecording(path, array.real.dtype, [(array.offset, array.nbytes)], parts)
