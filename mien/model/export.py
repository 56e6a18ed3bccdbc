"""Write a bundle: the weights, and ONNX graphs traced from the PyTorch definition."""

import copy
import hashlib
import logging
import warnings
from pathlib import Path
from typing import Any

import msgspec
import onnx
import torch
from safetensors.torch import save
from tokenizers import Tokenizer
from torch import Tensor, nn

from mien.errors import MienError
from mien.model.bundle import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE, Part, graph_file
from mien.model.config import FORMAT_VERSION, LINEAR_LAYERS, BundleConfig, Norm, VoiceConfig
from mien.model.cues import CUE_COUNT
from mien.model.hade import Hade


def refuse_to_overwrite(folder: Path) -> None:
    if (folder / CONFIG_FILE).exists():
        raise MienError(f"{folder} already holds a bundle. Choose another --out, or remove it.")


def save_bundle(
    folder: Path, model: Hade, tokenizer: Tokenizer, *, name: str, norms: dict[str, Norm], corpora: list[str]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = copy.deepcopy(model).cpu().eval()
    weights = save({key: tensor.half().contiguous() for key, tensor in model.state_dict().items()})
    (folder / WEIGHTS_FILE).write_bytes(weights)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)

    mask = torch.tensor([[True, True], [True, False], [True, False]])
    vectors = torch.zeros(*mask.shape, model.architecture.flow_width)
    cues = torch.zeros(len(mask), CUE_COUNT)
    save_graph(folder, "utterance", model.utterance, {"tokens": mask.long(), "mask": mask, "cues": cues})
    save_graph(folder, "flow", model.flow, {"vectors": vectors, "own": mask.clone(), "mask": mask})

    digest = hashlib.sha256(weights).hexdigest()[:16]
    config = BundleConfig(
        FORMAT_VERSION, name, digest, model.encoder_config, model.architecture, norms, corpora, LINEAR_LAYERS
    )
    save_config(folder, config)  # last, so that a folder left half written does not open


def save_config(folder: Path, config: BundleConfig | VoiceConfig) -> None:
    (folder / CONFIG_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(config)) + b"\n")


def save_graph(folder: Path, part: Part, module: nn.Module, example: dict[str, Tensor]) -> None:
    """Save the graph with its weights as named inputs, since the bundle holds them already."""
    free = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            kwargs=example,
            dynamic_shapes={
                name: {0: free} if name in ("cues", "features") else {0: free, 1: free} for name in example
            },
            opset_version=20,
            optimize=False,  # it would rename weights; ONNX Runtime optimises on load
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph, weight_names = proto.graph, module.state_dict().keys()
    for weight in [tensor for tensor in graph.initializer if tensor.name in weight_names]:
        graph.initializer.remove(weight)
        graph.input.append(onnx.helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims))
    # The tracer's notes hold the source paths of the machine that ran it.
    del graph.value_info[:]
    annotated: list[Any] = [proto, graph, *graph.node, *graph.input, *graph.output]
    for item in annotated:
        del item.metadata_props[:]
    text = onnx.serialization.registry.get("json").serialize_proto(proto)
    (folder / graph_file(part)).write_bytes(msgspec.json.format(text, indent=-1))
