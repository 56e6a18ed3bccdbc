"""What a back end does, and which one a device gets."""

import ctypes
import logging
from importlib.util import find_spec
from typing import Protocol

from mien.errors import MienError, needs_extra
from mien.model.bundle import Array, Bundle
from mien.model.onnx_backend import OnnxBackend

log = logging.getLogger(__name__)


class Backend(Protocol):
    label: str
    #: How many tokens, padding included, one call handles best.
    batch_tokens: int
    #: How many calls to make at once.
    lanes: int

    def encode(self, tokens: Array, mask: Array, cues: Array) -> tuple[Array, Array]:
        """`UtteranceEncoder.forward`."""

    def read(self, vectors: Array, own: Array, mask: Array) -> Array:
        """`DialogFlow.forward`."""


def open_backend(bundle: Bundle, device: str) -> Backend:
    if device == "cpu" or (device == "auto" and not _cuda_usable()):
        return OnnxBackend(bundle)
    if device not in ("auto", "cuda", "cpu-fp32"):
        raise MienError(f"Unknown device {device!r}: use auto, cpu, cuda or cpu-fp32.")
    with needs_extra("cuda"):
        import torch

        from mien.model.cuda_backend import CudaBackend
        from mien.model.torch_backend import TorchBackend
    if device == "cpu-fp32":
        return TorchBackend(bundle)
    if not torch.cuda.is_available():
        raise MienError("The device is cuda, but PyTorch finds no GPU. Use auto or cpu.")
    return CudaBackend(bundle)


def _cuda_usable() -> bool:
    # Looking for the driver first spares CPU machines the seconds that torch takes to import.
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    if not (find_spec("torch") and find_spec("transformers")):
        log.warning("Running on the CPU. To use this machine's GPU, install Mien's `cuda` extra.")
        return False
    import torch

    return torch.cuda.is_available()
