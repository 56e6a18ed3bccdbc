"""The CPU back end: the bundle's graphs on ONNX Runtime, with the encoder in int8. It imports no torch."""

from typing import Any, TypeAlias

import onnx
import onnxruntime

from mien.cores import cores
from mien.model.bundle import Array, Bundle, Folder, Part, graph_file
from mien.model.quantize import quantize

Session: TypeAlias = onnxruntime.InferenceSession


class OnnxBackend:
    label = "cpu, int8"
    batch_tokens = 384
    lanes = cores()

    def __init__(self, bundle: Bundle) -> None:
        weights = bundle.weights()
        self._utterance = open_graph(bundle, "utterance", weights, bundle.config.int8_layers)
        self._flow = open_graph(bundle, "flow", weights)

    def encode(self, tokens: Array, mask: Array, cues: Array) -> tuple[Array, Array]:
        vectors, affect = self._utterance.run(None, {"tokens": tokens, "mask": mask, "cues": cues})
        return vectors, affect

    def read(self, vectors: Array, own: Array, mask: Array) -> Array:
        logits: Array = self._flow.run(None, {"vectors": vectors, "own": own, "mask": mask})[0]
        return logits


def open_graph(
    bundle: Folder[Any], part: Part, stored: dict[str, Array], int8_layers: tuple[str, ...] = ()
) -> Session:
    model = bundle.read(graph_file(part), lambda path: onnx.load(path, "json", load_external_data=False))
    graph = model.graph
    weights = {}
    for value in [value for value in graph.input if f"{part}.{value.name}" in stored]:
        graph.input.remove(value)
        weights[value.name] = stored.pop(f"{part}.{value.name}")
    if part == "utterance":
        quantize(graph, weights, int8_layers)
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in weights.items())
    return single_threaded(model.SerializeToString())


def single_threaded(model: bytes) -> Session:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # A batch for each core beats all cores on one batch, whose threads spin whenever one is held up.
    options.intra_op_num_threads = 1
    return Session(model, options, ["CPUExecutionProvider"])
