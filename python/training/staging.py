"""Joins a network's two stages into one graph from which either can also be run alone.

Fed only IQ and state, the graph is the whole model. Two optional switches let the engine skip a
stage, which splits the graph without needing the `onnx` package where models are run.
"""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..model import ADVANCE, DESCRIBE, FRAMES, GIVEN_FRAMES


def join_stages(describe: onnx.ModelProto, advance: onnx.ModelProto) -> onnx.ModelProto:
    results = [output.name for output in advance.graph.output]
    nodes = [
        helper.make_node(
            "If",
            [DESCRIBE],
            [FRAMES],
            then_branch=_as_branch(describe.graph, DESCRIBE),
            else_branch=_skipping([helper.make_node("Identity", [GIVEN_FRAMES], ["given"])]),
        ),
        helper.make_node(
            "If",
            [ADVANCE],
            results,
            then_branch=_as_branch(advance.graph, ADVANCE),
            else_branch=_skipping(
                [helper.make_node("Identity", ["nothing"], [f"no_{name}"]) for name in results]
            ),
        ),
    ]
    nothing = np.zeros((0, 0, 0), np.float32)
    defaults = {DESCRIBE: np.array(True), ADVANCE: np.array(True), GIVEN_FRAMES: nothing}
    switches = [
        helper.make_tensor_value_info(DESCRIBE, TensorProto.BOOL, []),
        helper.make_tensor_value_info(ADVANCE, TensorProto.BOOL, []),
        helper.make_tensor_value_info(GIVEN_FRAMES, TensorProto.FLOAT, [None] * 3),
    ]
    graph = helper.make_graph(
        nodes,
        "jed",
        [*describe.graph.input, *advance.graph.input[1:], *switches],
        [*advance.graph.output, *describe.graph.output],
        [
            numpy_helper.from_array(value, name)
            for name, value in {**defaults, "nothing": nothing}.items()
        ],
    )
    return helper.make_model(
        graph, opset_imports=advance.opset_import, ir_version=advance.ir_version
    )


def _as_branch(graph: onnx.GraphProto, name: str) -> onnx.GraphProto:
    """A branch reads its inputs from the outer graph, and may reuse none of its other names."""
    branch = onnx.compose.add_prefix_graph(graph, f"{name}/", rename_inputs=False)
    return helper.make_graph(branch.node, name, [], branch.output, branch.initializer)


def _skipping(nodes: list[onnx.NodeProto]) -> onnx.GraphProto:
    outputs = [
        helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None) for node in nodes
    ]
    return helper.make_graph(nodes, f"skip_{outputs[0].name}", [], outputs)
