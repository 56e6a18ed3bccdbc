"""The CPU back end: the bundle's graphs on ONNX Runtime, with the encoder in int8. It imports no torch."""

import os

import onnx
import onnxruntime

from mien.model.bundle import Array, Bundle, Half, graph_file
from mien.model.quantize import quantize


class OnnxBackend:
    label = "cpu, int8"
    batch_tokens = 384
    lanes = os.cpu_count() or 1

    def __init__(self, bundle: Bundle) -> None:
        weights = bundle.weights()
        self._utterance = _session(bundle, "utterance", weights)
        self._flow = _session(bundle, "flow", weights)

    def encode(self, tokens: Array, mask: Array, cues: Array) -> tuple[Array, Array]:
        vectors, affect = self._utterance.run(None, {"tokens": tokens, "mask": mask, "cues": cues})
        return vectors, affect

    def read(self, vectors: Array, own: Array, mask: Array) -> Array:
        logits: Array = self._flow.run(None, {"vectors": vectors, "own": own, "mask": mask})[0]
        return logits


def _session(bundle: Bundle, half: Half, stored: dict[str, Array]) -> onnxruntime.InferenceSession:
    model = bundle.read(graph_file(half), lambda path: onnx.load(path, "json", load_external_data=False))
    graph = model.graph
    weights = {}
    for value in [value for value in graph.input if f"{half}.{value.name}" in stored]:
        graph.input.remove(value)
        weights[value.name] = stored.pop(f"{half}.{value.name}")
    if half == "utterance":
        quantize(graph, weights, bundle.config.int8_layers)
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in weights.items())

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # A batch for each core beats all cores on one batch, whose threads spin whenever one is held up.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
