"""Reading a finished model's weights back, so that it can be added to."""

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


def network_of(model: Model) -> GeneralNetwork:
    """The PyTorch network that a model was exported from."""
    options = model.metadata.training.get("network")
    # A name in a model file is never imported.
    if not isinstance(options, dict) or options.get("name") not in ("general", "taught"):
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
