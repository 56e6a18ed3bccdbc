"""Rewrite an ONNX graph's linear layers to int8.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch, so a turn's score would
depend on its neighbours. Here each token has a scale of its own.
"""

import numpy as np
from onnx import GraphProto, NodeProto
from onnx.helper import make_node

from mien.model.bundle import Array

# Seven bits: without VNNI, x86 adds pairs of products in 16 bits, and eight would saturate.
_WEIGHT_LEVELS = 63
# Narrower layers are heads, where rounding would reach the result directly and saves nothing.
_FEWEST_OUTPUTS = 8

_CONSTANTS = {
    "int8.axis": np.array([1]),
    "int8.step": np.array(1 / 127, np.float32),
    "int8.zero": np.array(128, np.uint8),
}


def quantize(graph: GraphProto, weights: dict[str, Array]) -> None:
    """Change `graph` and its `weights` in place."""
    nodes: list[NodeProto] = []
    quantized: set[str] = set()
    for node in graph.node:
        if node.op_type != "Gemm" or len(weights[node.input[1]]) < _FEWEST_OUTPUTS:
            nodes.append(node)
            continue
        rows, matrix, _ = node.input
        if rows not in quantized:
            quantized.add(rows)
            nodes += _quantize_rows(rows)
        weights |= _quantize_matrix(matrix, weights.pop(matrix))
        nodes += _multiply(node)
    weights |= _CONSTANTS
    del graph.node[:]
    graph.node.extend(nodes)


def _quantize_matrix(name: str, matrix: Array) -> dict[str, Array]:
    steps = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _WEIGHT_LEVELS
    return {f"{name}.int8": np.rint(matrix / steps[:, None]).astype(np.int8).T, f"{name}.step": steps}


def _quantize_rows(rows: str) -> list[NodeProto]:
    return [
        make_node("Abs", [rows], [f"{rows}.size"]),
        make_node("ReduceMax", [f"{rows}.size", "int8.axis"], [f"{rows}.peak"]),
        make_node("Div", [rows, f"{rows}.peak"], [f"{rows}.unit"]),
        make_node("QuantizeLinear", [f"{rows}.unit", "int8.step", "int8.zero"], [f"{rows}.int8"]),
    ]


def _multiply(linear: NodeProto) -> list[NodeProto]:
    (rows, matrix, bias), (result,) = linear.input, linear.output
    factors = [f"{rows}.int8", f"{matrix}.int8", "int8.step", f"{matrix}.step", "int8.zero"]
    return [
        make_node("MatMulIntegerToFloat", factors, [f"{result}.units"], domain="com.microsoft"),
        make_node("Mul", [f"{result}.units", f"{rows}.peak"], [f"{result}.product"]),
        make_node("Add", [f"{result}.product", bias], [result]),
    ]
