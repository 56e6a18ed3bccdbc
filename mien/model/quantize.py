"""Rewrite an ONNX graph's linear layers to int8.

It differs from ONNX Runtime's own dynamic quantisation in two ways. Each token has a scale of its
own, where one for the batch would make a turn's score depend on its neighbours. And both factors are
first turned by a Hadamard matrix, which leaves their product as it was but spreads out the few huge
channels that would otherwise set the scale.
"""

from collections.abc import Sequence
from math import gcd, sqrt

import numpy as np
from onnx import GraphProto, NodeProto
from onnx.helper import make_node

from mien.model.bundle import Array

#: Channels turned together. More costs time, and gains little accuracy.
_BLOCK = 32


def quantize(graph: GraphProto, weights: dict[str, Array], layers: Sequence[str]) -> None:
    """Change `graph` and its `weights` in place, in the layers whose names end with one of `layers`."""
    endings = tuple(f".{layer}.weight" for layer in layers)
    nodes: list[NodeProto] = []
    for node in graph.node:
        if node.op_type != "Gemm" or not node.input[1].endswith(endings):
            nodes.append(node)
            continue
        rows, name, _ = node.input
        matrix = weights.pop(name)
        turn = _hadamard(matrix)
        if f"{rows}.turn" not in weights:  # query, key and value share their rows
            weights[f"{rows}.turn"] = turn
            weights[f"{rows}.block_shape"] = np.array([-1, len(turn)])
            weights[f"{rows}.row_shape"] = np.array([-1, matrix.shape[1]])
            nodes += _quantize_rows(rows)
        weights[f"{name}.int8"], weights[f"{name}.step"] = _quantize_matrix(_turned(matrix))
        nodes += _multiply(node)
    weights["int8.axis"] = np.array([1])
    weights["int8.step"] = np.array(1 / 127, np.float32)
    weights["int8.zero"] = np.array(128, np.uint8)
    del graph.node[:]
    graph.node.extend(nodes)


def round_for_int8(matrix: Array) -> Array:
    """The nearest weights that `quantize` holds exactly."""
    levels, steps = _quantize_matrix(_turned(matrix))
    return _turned((levels * steps).T)


def _turned(matrix: Array) -> Array:
    """Turning twice gives the matrix back."""
    turn = _hadamard(matrix)
    return (matrix.reshape(-1, len(turn)) @ turn).reshape(matrix.shape)


def _hadamard(matrix: Array) -> Array:
    turn = np.ones((1, 1), np.float32)
    while len(turn) < gcd(matrix.shape[1], _BLOCK):
        turn = np.block([[turn, turn], [turn, -turn]]) / np.float32(sqrt(2))
    return turn


def _quantize_matrix(matrix: Array) -> tuple[Array, Array]:
    # Without VNNI, x86 adds each pair of neighbouring products in 16 bits. So that it cannot saturate,
    # two neighbouring weights may reach 127 only together.
    pairs = np.add.reduceat(np.abs(matrix), np.arange(0, matrix.shape[1], 2), axis=1)
    steps = np.maximum(pairs.max(axis=1), 1e-12) / 127
    return np.rint(matrix / steps[:, None]).astype(np.int8).T, steps


def _quantize_rows(rows: str) -> list[NodeProto]:
    def step(operator: str, inputs: list[str], output: str) -> NodeProto:
        return make_node(
            operator, [rows + name if name[0] == "." else name for name in inputs], [rows + output]
        )

    return [
        step("Reshape", [rows, ".block_shape"], ".blocks"),
        step("MatMul", [".blocks", ".turn"], ".turned_blocks"),
        step("Reshape", [".turned_blocks", ".row_shape"], ".turned"),
        step("Abs", [".turned"], ".size"),
        step("ReduceMax", [".size", "int8.axis"], ".peak"),
        step("Div", [".turned", ".peak"], ".unit"),
        step("QuantizeLinear", [".unit", "int8.step", "int8.zero"], ".int8"),
    ]


def _multiply(linear: NodeProto) -> list[NodeProto]:
    (rows, matrix, bias), (result,) = linear.input, linear.output
    factors = [f"{rows}.int8", f"{matrix}.int8", "int8.step", f"{matrix}.step", "int8.zero"]
    return [
        make_node("MatMulIntegerToFloat", factors, [f"{result}.units"], domain="com.microsoft"),
        make_node("Mul", [f"{result}.units", f"{rows}.peak"], [f"{result}.product"]),
        make_node("Add", [f"{result}.product", bias], [result]),
    ]
