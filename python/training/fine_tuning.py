"""Starting from a finished model: reading its weights back, and keeping what it knew."""

from __future__ import annotations

import re
from collections.abc import Iterator

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from ..errors import ModelError
from ..model import Model
from .networks import build_network
from .networks.general import GeneralNetwork
from .pooled_batches import PooledBatches

REHEARSALS = 2  # batches of what it knew, for each of the user's
OWN_WEIGHT = 0.6  # or a few recordings would claim a third of all signals


def network_of(model: Model) -> GeneralNetwork:
    """The PyTorch network that a model was exported from."""
    options = model.metadata.training.get("network")
    # A name in a model file is never imported.
    if not isinstance(options, dict) or options.get("name") != "general":
        raise ModelError(
            f"only the general model, and those made like it, can be added to; not {model.name}"
        )
    if not model.metadata.looks:
        raise ModelError(
            f"{model.name} was made from an earlier general model, which cannot be added to; "
            "train again with --from general, on all of your recordings"
        )
    network = build_network(len(model.labels), **options)
    assert isinstance(network, GeneralNetwork)
    graph = onnx.load(model.path, load_external_data=False).graph
    try:
        weights = dict(_weights_in(graph))
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    except (KeyError, ValueError, RuntimeError):
        raise ModelError(
            f"{model.name} does not hold the weights that its metadata describes"
        ) from None
    return network.eval()


def _weights_in(graph: onnx.GraphProto) -> Iterator[tuple[str, Tensor]]:
    """Undo what the exporter does: it transposes each matrix, and reorders an LSTM's gates."""
    tables = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    yield from ((name.partition("network.")[2], table) for name, table in tables.items())
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in tables:
            # As in /embed/embed.0/MatMul, where a list's name comes twice.
            layer = re.sub(r"(\w+)/(\1\.)", r"\2", node.name).split("/")[1:-1]
            yield ".".join([*layer, "weight"]), tables[node.input[1]].T
        elif node.op_type == "LSTM":
            inputs, recurrent, biases = (tables[name][0] for name in node.input[1:4])
            names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
            for name, table in zip(names, (inputs, recurrent, *biases.chunk(2)), strict=True):
                yield f"lstm.{name}_l0", table.unflatten(0, (4, -1))[[0, 2, 3, 1]].flatten(0, 1)


class Rehearsal:
    """The user's batches, between generated ones on which the parent's answers are the targets."""

    def __init__(
        self, own: PooledBatches, generated: PooledBatches, parent: GeneralNetwork
    ) -> None:
        self._own, self._generated, self._parent = own, generated, parent

    def __len__(self) -> int:
        return len(self._own)

    def sample(self) -> Tensor:
        return self._own.sample()

    @torch.no_grad()
    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        if index % (REHEARSALS + 1) == 0:
            measures, targets, traces = self._own[index]
            return measures, OWN_WEIGHT * targets, traces
        measures, targets, traces = self._generated[index]
        answers = self._parent(measures, traces).softmax(2)
        # A new label gets the share that every label has of an unfamiliar signal.
        shares = answers.amin(2, keepdim=True).expand(-1, -1, targets.shape[1] - answers.shape[2])
        answers = torch.cat([answers, shares], 2)
        return measures, answers / answers.sum(2, keepdim=True), traces
