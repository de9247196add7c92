"""An ONNX model, run in ONNX Runtime with its state made explicit."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .errors import ModelError, NotStreamingError
from .metadata import KEY, Metadata

if TYPE_CHECKING:
    from .measures import Look

SHIPPED = Path(__file__).parent / "models"
DEFAULT_MODEL = "general"

Samples = NDArray[np.complex64]
Floats = NDArray[np.float32]
Tensors = dict[str, NDArray]

# Names in the graph; docs/models.md has the contract.
IQ, PROBABILITIES, STATE, NEXT = "iq", "probabilities", "state_", "next_"
DESCRIBE, ADVANCE, GIVEN_FRAMES, FRAMES = "describe", "advance", "given_frames", "frames"
MEASURES, TRACES = "measures", "traces"

_NO = np.array(False)


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """Load any ONNX file to run on the calling thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every size of input
    content = path.read_bytes()
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"it is damaged or is not ONNX: {one_line(error)}") from None


def one_line(error: Exception) -> str:
    return " ".join(str(error).split(" : ")[-1].split())


class Model:
    """A streaming classifier. It holds no stream's state, so threads may share it.

    If it takes IQ, `describe` does the work that needs no state, and `advance` the rest. If it
    `looks`, there is only `read_look`.
    """

    def __init__(self, path: Path) -> None:
        self.name, self.path = path.stem, path
        try:
            self._session = open_session(path)
            entries = self._session.get_modelmeta().custom_metadata_map
            if KEY not in entries:
                raise NotStreamingError(f"it has no '{KEY}' metadata, so it is not a gr-jed model")
            self.metadata = Metadata.from_json(entries[KEY])
            self.labels, self.stride = self.metadata.labels, self.metadata.stride
            self.context = self.metadata.context
            self._read_graph()
        except ModelError as error:
            raise type(error)(f"cannot use the model {path}: {error}") from None

    def initial_state(self, batch: int = 1) -> Tensors:
        return {name: np.zeros((batch, *shape), np.float32) for name, shape in self._shapes.items()}

    def describe(self, iq: Samples) -> Floats:
        """Turn [batch, context + frames * stride] into [batch, frames, ...]."""
        parts = iq.view(np.float32).reshape(len(iq), -1, 2)
        if self._staged:
            return self._session.run([FRAMES], {IQ: parts, ADVANCE: _NO, **self._no_state})[0]
        # Each frame as a view that includes its context; `advance` joins them up again.
        windows = np.lib.stride_tricks.sliding_window_view(parts, self.context + self.stride, 1)
        return windows[:, :: self.stride].swapaxes(2, 3)

    def advance(self, frames: Floats, state: Tensors) -> tuple[Floats, Tensors]:
        """Return probabilities of [batch, frames, labels] and the state after the last frame."""
        return self._run(self._feeds(frames, state))

    def read_look(self, look: Look, state: Tensors) -> tuple[Floats, Tensors]:
        """As `advance`, for one look at one observation."""
        return self._run(
            {MEASURES: look.measures[None, None], TRACES: look.traces[None, None], **state}
        )

    def _run(self, feeds: Tensors) -> tuple[Floats, Tensors]:
        probabilities, *next_state = self._session.run(self._outputs, feeds)
        return probabilities, dict(zip(self._shapes, next_state, strict=True))

    def calibrate(self, probabilities: Floats, seen: int = 0) -> Floats:
        """Calibrate `advance`'s probabilities, which follow `seen` frames of their observation."""
        fit = self.metadata.stop
        return fit.calibrate(probabilities, seen) if fit else probabilities

    def predict(self, iq: Samples, calibrated: bool = True) -> Floats:
        """Return [examples, frames, labels] for whole observations, one a row of `iq`.

        A model that looks does so after 1, 2, 4 and so on frames, and after the last.
        """
        frames = iq.shape[1] // self.stride
        probabilities = np.empty((len(iq), frames, len(self.labels)), np.float32)
        if self.metadata.looks:
            for row, outputs in zip(iq, probabilities, strict=True):
                self._predict_looks(np.asarray(row, np.complex64), outputs)
            return self.calibrate(probabilities) if calibrated else probabilities
        # Pieces this small stay in the cache, and keep memory flat however long the rows are.
        step = max(1, 2048 // self.stride)
        for first in range(0, len(iq), 4):
            rows = np.pad(
                np.asarray(iq[first : first + 4], np.complex64), [(0, 0), (self.context, 0)]
            )
            state = self.initial_state(len(rows))
            for at in range(0, frames, step):
                end = min(at + step, frames)
                piece = rows[:, at * self.stride : end * self.stride + self.context].copy()
                probabilities[first : first + 4, at:end], state = self.advance(
                    self.describe(piece), state
                )
        return self.calibrate(probabilities) if calibrated else probabilities

    def predict_ragged(
        self, rows: Iterable[Samples], frames: int, calibrated: bool = True
    ) -> Floats:
        """As `predict`, for rows of any length. A short row's last output is repeated."""
        outputs = []
        for row in rows:
            own = min(frames, max(1, round(len(row) / self.stride + 0.25)))
            padded = np.zeros((1, own * self.stride), np.complex64)
            padded[0, : len(row)] = row[: padded.size]
            outputs.append(
                np.pad(self.predict(padded, calibrated)[0], [(0, frames - own), (0, 0)], "edge")
            )
        return np.stack(outputs)

    def _predict_looks(self, row: Samples, outputs: Floats) -> None:
        from .measures import look_at

        state, frames = self.initial_state(), len(outputs)
        for end in sorted({min(1 << n, frames) for n in range(frames.bit_length() + 1)} - {0}):
            outputs[end - 1 :], state = self.read_look(look_at(row[: end * self.stride]), state)

    def _feeds(self, frames: Floats, state: Tensors) -> Tensors:
        if self._staged:
            return {IQ: self._no_iq, DESCRIBE: _NO, GIVEN_FRAMES: frames, **state}
        own = frames[:, :, self.context :].reshape(len(frames), -1, 2)
        return {IQ: np.concatenate([frames[:, 0, : self.context], own], 1), **state}

    def _read_graph(self) -> None:
        inputs = {node.name: node.shape for node in self._session.get_inputs()}
        needed = {MEASURES, TRACES} if self.metadata.looks else {IQ}
        self._shapes = {
            name: [size if isinstance(size, int) else 1 for size in shape[1:]]
            for name, shape in inputs.items()
            if name not in needed
        }
        if needed - inputs.keys() or not all(name.startswith(STATE) for name in self._shapes):
            names = ", ".join(map(repr, sorted(needed)))
            raise ModelError(f"its inputs must be {names} and '{STATE}...', not {list(inputs)}")
        self._outputs = [PROBABILITIES, *(NEXT + name for name in self._shapes)]
        self._staged = DESCRIBE in [
            node.name for node in self._session.get_overridable_initializers()
        ]
        self._no_iq = np.zeros((1, 0, 2), np.float32)
        # A trial now finds a frozen time axis or a wrong size before a flowgraph is running.
        try:
            self._no_state = self.initial_state(0)
            state = self.initial_state()
            for frames in (1,) if self.metadata.looks else (1, 3):
                probabilities, state = self._try(frames, state)
                if probabilities.shape != (1, frames, len(self.labels)):
                    raise ModelError(
                        f"{frames} frames gave probabilities of {list(probabilities.shape)}, "
                        f"not {[1, frames, len(self.labels)]}"
                    )
                if probabilities.min() < 0 or not np.allclose(probabilities.sum(2), 1, atol=1e-3):
                    raise ModelError("its probabilities do not add up to 1")
        except Exception as error:
            raise ModelError(f"it does not meet the contract: {one_line(error)}") from None

    def _try(self, frames: int, state: Tensors) -> tuple[Floats, Tensors]:
        if not self.metadata.looks:
            trial = np.ones((1, self.context + frames * self.stride), np.complex64)
            return self.advance(self.describe(trial), state)
        # This compiles the receivers, or reads them from the cache, before samples are waiting.
        from .measures import trial_look

        return self.read_look(trial_look(), state)


def load_model(model: str | PathLike[str] | Model = DEFAULT_MODEL) -> Model:
    """Load a shipped model by name, or an .onnx file by path."""
    if isinstance(model, Model):
        return model
    shipped = sorted(path.stem for path in SHIPPED.glob("*.onnx"))
    if model in shipped:
        return _load_shipped(model)
    if not Path(model).is_file():
        raise ModelError(f"there is no model '{model}'; give a file or one of {', '.join(shipped)}")
    return Model(Path(model))


@lru_cache
def _load_shipped(name: str) -> Model:
    return Model(SHIPPED / f"{name}.onnx")
