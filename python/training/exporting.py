"""Turning a PyTorch network into one .onnx file, checked against PyTorch before it is kept."""

from __future__ import annotations

import io
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..errors import ModelError, naming
from ..files import atomic_write
from ..measures import Look, look_at, trial_look
from ..metadata import KEY, Metadata
from ..model import FRAMES, IQ, MEASURES, NEXT, PROBABILITIES, STATE, TRACES, Model
from ..synthesis.scenario import generate
from .networks import StreamingNetwork
from .staging import join_stages

OPSET = 17
TOLERANCE = 2e-3


class _Describe(nn.Module):
    def __init__(self, network: StreamingNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, iq: Tensor) -> Tensor:
        return self.network.describe_frames(iq)


class _Advance(_Describe):
    def forward(self, frames: Tensor, *state: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        names = self.network.state_shapes
        logits, after = self.network.advance(frames, dict(zip(names, state, strict=True)))
        return logits.softmax(2), *(after[name] for name in names)


class _Look(_Describe):
    def forward(self, measures: Tensor, traces: Tensor, *state: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        names = self.network.state_shapes
        before = dict(zip(names, state, strict=True))
        logits, after = self.network.read_looks(measures, traces, before)
        return logits.softmax(2), *(after[name] for name in names)


def export(network: StreamingNetwork, path: Path | str, metadata: Metadata) -> Model:
    """Write `network` to `path`, unless the result disagrees with PyTorch, and load it."""
    if any(
        getattr(metadata, key) != getattr(network, key) for key in ("stride", "context", "looks")
    ):
        raise ModelError("the metadata's stride, context and looks must be the network's")
    graph = _trace_network(network.cpu().eval())
    onnx.helper.set_model_props(graph, {KEY: metadata.to_json()})
    write_checked(graph, Path(path), lambda trial: _check_parity(network, Model(trial)))
    return Model(Path(path))


def write_checked(graph: onnx.ModelProto, path: Path, check: Callable[[Path], None]) -> None:
    """Write a model, unless `check` raises on a trial copy."""
    content = graph.SerializeToString()
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder) / path.name
        with naming(trial):
            trial.write_bytes(content)
        check(trial)
    with atomic_write(path) as file:
        file.write(content)


def _trace_network(network: StreamingNetwork) -> onnx.ModelProto:
    iq = torch.randn(2, network.context + 3 * network.stride, 2)
    state = {STATE + name: zeros for name, zeros in network.initial_state(iq).items()}
    free_axes = {name: [1] for name in (IQ, FRAMES, MEASURES, TRACES, PROBABILITIES)}
    for name, shape in network.state_shapes.items():
        free = [axis for axis, size in enumerate(shape, 1) if size is None]
        free_axes[STATE + name] = free_axes[NEXT + STATE + name] = free
    results = [PROBABILITIES, *(NEXT + name for name in state)]
    if network.looks:
        measures, traces = _stacked([[trial_look()] * 3] * len(iq))
        return trace(
            _Look(network), {MEASURES: measures, TRACES: traces, **state}, results, free_axes
        )
    if (frames := network.describe_frames(iq)) is iq:
        return trace(_Advance(network), {IQ: iq, **state}, results, free_axes)
    return join_stages(
        trace(_Describe(network), {IQ: iq}, [FRAMES], free_axes),
        trace(_Advance(network), {FRAMES: frames, **state}, results, free_axes),
    )


def trace(
    module: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    free_axes: dict[str, list[int]],
) -> onnx.ModelProto:
    axes = {
        name: {0: "batch", **{axis: f"{name}_{axis}" for axis in free_axes[name]}}
        for name in [*inputs, *outputs]
    }
    file = io.BytesIO()
    # The tracing exporter is the one that keeps an LSTM as one operator over a free time axis.
    # Its warnings are about what the parity check then tests.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
        )
    graph = onnx.load_from_string(file.getvalue())
    _shorten_names(graph.graph)
    return graph


def _shorten_names(graph: onnx.GraphProto) -> None:
    """The exporter's paths are a tenth of a file. A layer's is kept, to read it back by."""
    weights, outputs = (
        {each.name for each in group} for group in (graph.initializer, graph.output)
    )
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # a branch refers to the outer names
    made = [name for node in graph.node for name in node.output if name and name not in outputs]
    short = {name: f"t{number}" for number, name in enumerate(made)}
    for node in graph.node:
        if weights.isdisjoint(node.input):
            node.ClearField("name")
        node.input[:] = [short.get(name, name) for name in node.input]
        node.output[:] = [short.get(name, name) for name in node.output]


def _stacked(looks: list[list[Look]]) -> tuple[Tensor, Tensor]:
    measures, traces = (
        [[getattr(each, name) for each in row] for row in looks] for name in (MEASURES, TRACES)
    )
    return torch.from_numpy(np.array(measures)), torch.from_numpy(np.array(traces))


def _outputs_by_look(network: StreamingNetwork, model: Model) -> tuple[np.ndarray, np.ndarray]:
    iq, ends = generate("nuisance", 16, 4 * network.stride).iq, np.array([1, 2, 4])
    looks = [[look_at(row[: end * network.stride]) for end in ends] for row in iq]
    return network(*_stacked(looks)).softmax(2).numpy(), model.predict(iq, False)[:, ends - 1]


def _outputs_by_frame(network: StreamingNetwork, model: Model) -> tuple[np.ndarray, np.ndarray]:
    stride, context = network.stride, network.context
    ends = [1, 3, 10, 20, 24 + 256 // stride]
    iq = generate("nuisance", 16, context + ends[-1] * stride).iq
    expected = network(torch.view_as_real(torch.from_numpy(iq))).softmax(2).numpy()
    state, pieces = model.initial_state(len(iq)), []
    for first, end in zip([0, *ends], ends, strict=False):
        frames = model.describe(iq[:, first * stride : context + end * stride].copy())
        probabilities, state = model.advance(frames, state)
        pieces.append(probabilities)
    return expected, np.concatenate(pieces, 1)


@torch.no_grad()
def _check_parity(network: StreamingNetwork, model: Model) -> None:
    """Compare PyTorch in one pass with ONNX Runtime in uneven pieces, on another batch size."""
    expected, exported = (_outputs_by_look if network.looks else _outputs_by_frame)(network, model)
    # Rounding may tip one near tie in a front end's argmax; a real fault shows in every row.
    error = np.sort(np.abs(exported - expected).max((1, 2)))[-2]
    if not error < TOLERANCE:
        raise ModelError(
            f"the exported model differs from PyTorch by {error:.2g}; "
            "check that the network is causal and returns all of its state"
        )
