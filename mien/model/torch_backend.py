"""The PyTorch definition in fp32 on the CPU: the reference that the fast back ends are tested against."""

import torch

from mien.model.bundle import Array, Bundle
from mien.model.hade import Hade


def load_model(bundle: Bundle) -> Hade:
    model = Hade(bundle.config.encoder, bundle.config.architecture)
    model.load_state_dict({key: torch.from_numpy(array) for key, array in bundle.weights().items()})
    return model.eval()


class TorchBackend:
    label = "cpu, float32"
    batch_tokens = 16_384
    lanes = 1

    def __init__(self, bundle: Bundle) -> None:
        self._model = load_model(bundle)

    @torch.inference_mode()
    def encode(self, tokens: Array, mask: Array, cues: Array) -> tuple[Array, Array]:
        vectors, affect = self._model.utterance(*map(torch.from_numpy, (tokens, mask, cues)))
        return vectors.numpy(), affect.numpy()

    @torch.inference_mode()
    def read(self, vectors: Array, own: Array, mask: Array) -> Array:
        logits: Array = self._model.flow(*map(torch.from_numpy, (vectors, own, mask))).numpy()
        return logits
