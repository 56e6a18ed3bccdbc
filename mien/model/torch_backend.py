"""The PyTorch definition as a back end: half precision on CUDA, and the fp32 reference on the CPU."""

import torch
from torch import Tensor

from mien.model.bundle import Array, Bundle
from mien.model.hade import Hade


class TorchBackend:
    batch_tokens = 16_384
    lanes = 1

    def __init__(self, bundle: Bundle, device: str, dtype: torch.dtype) -> None:
        self.label = f"{device}, {str(dtype).removeprefix('torch.')}"
        self._device, self._dtype = device, dtype
        self.model = Hade(bundle.config.encoder, bundle.config.architecture)
        self.model.load_state_dict({key: torch.from_numpy(array) for key, array in bundle.weights().items()})
        self.model.to(device, dtype).eval()

    @torch.inference_mode()
    def encode(self, tokens: Array, mask: Array, cues: Array) -> tuple[Array, Array]:
        vectors, affect = self.model.utterance(self._send(tokens), self._send(mask), self._send(cues))
        return _fetch(vectors), _fetch(affect)

    @torch.inference_mode()
    def read(self, vectors: Array, own: Array, mask: Array) -> Array:
        return _fetch(self.model.flow(self._send(vectors), self._send(own), self._send(mask)))

    def _send(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.to(self._device, self._dtype if tensor.is_floating_point() else None)


def _fetch(tensor: Tensor) -> Array:
    return tensor.float().cpu().numpy()
