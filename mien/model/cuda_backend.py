"""The PyTorch definition on a GPU: half precision, bucketed shapes, and a CUDA graph for each.

A small batch spends its time launching some hundred kernels. A graph launches them all with one call.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from mien.model.buckets import bucket, pad_to
from mien.model.bundle import Array, Bundle
from mien.model.packed import Padding
from mien.model.torch_backend import load_model

Forward = Callable[..., Sequence[Tensor]]
_WARM_UP_RUNS = 2


class CudaBackend:
    batch_tokens = 16_384
    lanes = 1

    def __init__(self, bundle: Bundle, device: str = "cuda") -> None:
        """Any other `device` runs the same shapes without graphs, which is for tests."""
        self.label = f"{device}, float16"
        self._device, self._model = device, load_model(bundle).to(device, torch.float16)
        self._recorded: dict[tuple[object, ...], Forward] = {}
        # Graphs share their memory, so one runs at a time, and its result is fetched before the next.
        self._lock = threading.Lock()
        if device == "cuda":
            self._pool, self._aside = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def encode(self, tokens: Array, mask: Array, cues: Array) -> tuple[Array, Array]:
        shape = bucket(*mask.shape)
        inputs = [pad_to(tokens, shape), pad_to(mask, shape), pad_to(cues, shape[:1])]
        vectors, affect = self._run(partial(self._model.utterance, layout=Padding), inputs, len(mask))
        return vectors, affect

    def read(self, vectors: Array, own: Array, mask: Array) -> Array:
        shape = bucket(*mask.shape)
        inputs = [pad_to(array, shape) for array in (vectors, own, mask)]
        return self._run(lambda *sent: [self._model.flow(*sent, layout=Padding)], inputs, len(mask))[0]

    @torch.inference_mode()
    def _run(self, forward: Forward, arrays: list[Array], real_rows: int) -> list[Array]:
        shapes = tuple(array.shape for array in arrays)
        with self._lock:
            inputs = [torch.from_numpy(array) for array in arrays]
            inputs = [tensor.half() if tensor.is_floating_point() else tensor for tensor in inputs]
            if shapes not in self._recorded:
                self._recorded[shapes] = self._record(forward, inputs) if self._device == "cuda" else forward
            return [output[:real_rows].float().cpu().numpy() for output in self._recorded[shapes](*inputs)]

    def _record(self, forward: Forward, example: list[Tensor]) -> Forward:
        slots = [tensor.to(self._device) for tensor in example]
        # Libraries set themselves up on first use, which must not be recorded.
        self._aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._aside):
            for _ in range(_WARM_UP_RUNS):
                forward(*slots)
        torch.cuda.current_stream().wait_stream(self._aside)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._aside, capture_error_mode="thread_local"):
            outputs = forward(*slots)

        def replay(*inputs: Tensor) -> Sequence[Tensor]:
            for slot, tensor in zip(slots, inputs, strict=True):
                slot.copy_(tensor)
            graph.replay()
            return outputs

        return replay
