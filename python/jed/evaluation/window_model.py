"""A researcher's stateless fixed-window ONNX classifier, made to look like a streaming one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import ModelError, SettingError, check_count
from ..metadata import Metadata
from ..model import Floats, Samples, one_line, open_session
from ..stop_fit import softmax
from ..synthesis.scenario import spell_labels

BATCH = 64


class WindowModel:
    """Each window is scaled to unit power, and successive windows multiply their probabilities.

    Args:
        labels: in the order of the model's first output, which is probabilities or logits.
        window: samples a window.
        layout: the input's axes: N (batch), C (I and Q), T (time) and any 1s, such as "N1CT".
    """

    def __init__(
        self, path: Path | str, labels: Sequence[str] | str, window: int, layout: str = "NCT"
    ) -> None:
        check_count("window", window, 1, 1 << 16)
        self._layout = layout.upper()
        if sorted(self._layout.replace("1", "")) != list("CNT") or self._layout[0] != "N":
            raise SettingError(f"layout must be like NCT, NTC or N1CT, not {layout}")
        self.name = Path(path).stem
        self.metadata = Metadata(tuple(spell_labels(labels)), stride=window)
        try:
            self._session = open_session(Path(path))
            self._input = self._session.get_inputs()[0]
            self._frozen_batch = (
                self._input.shape[0] if isinstance(self._input.shape[0], int) else 0
            )
            trial = np.random.default_rng(0).standard_normal((3, 2 * window), np.float32)
            scores = self._scores(trial.view(np.complex64))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(
                f"cannot run {path} on windows of {window} laid out as {layout}: {one_line(error)}"
            ) from None
        if scores.shape[1] != len(self.metadata.labels):
            count = len(self.metadata.labels)
            raise ModelError(f"{path} has {scores.shape[1]} outputs, but {count} labels were given")
        self._gives_logits = scores.min() < 0 or not np.allclose(scores.sum(1), 1, atol=1e-3)

    def predict(self, iq: Samples) -> Floats:
        window = self.metadata.stride
        scores = self._scores(iq[:, : iq.shape[1] // window * window].reshape(-1, window))
        logs = scores if self._gives_logits else np.log(scores + 1e-30)
        evidence = logs.reshape(len(iq), -1, scores.shape[1]).cumsum(1)
        return softmax(evidence)

    def _scores(self, windows: Samples) -> Floats:
        windows = windows / np.sqrt(np.mean(np.abs(windows) ** 2, 1, keepdims=True) + 1e-30)
        parts = np.stack([windows.real, windows.imag], self._layout.replace("1", "").index("C"))
        parts = np.expand_dims(parts, [at for at, axis in enumerate(self._layout) if axis == "1"])
        batch = self._frozen_batch or BATCH
        parts = np.resize(parts, (-(-len(parts) // batch) * batch, *parts.shape[1:]))
        scores = [
            self._session.run(None, {self._input.name: each})[0].reshape(batch, -1)
            for each in np.split(parts, len(parts) // batch)
        ]
        return np.concatenate(scores)[: len(windows)]
