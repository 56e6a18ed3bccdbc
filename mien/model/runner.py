"""A bundle on a device, taking texts and windows in batches of any size."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from tokenizers import Tokenizer

from mien.model.backend import open_backend
from mien.model.batching import Piece, group_by_length, pad, split_into_pieces, stack
from mien.model.bundle import TOKENIZER_FILE, Array, Bundle

T = TypeVar("T")
#: Fewer are not worth another thread.
_LEAST_SLOTS = 128


class Encoded(NamedTuple):
    #: Little-endian float16, the form in which a window stores it.
    vector: bytes
    affect: list[float]


class View(NamedTuple):
    """A window from one speaker's point of view."""

    vectors: list[bytes]
    own: list[bool]


class Runner:
    def __init__(self, model: str | Path | None, device: str) -> None:
        bundle = Bundle(model)
        self.config = bundle.config
        self.tokenizer = bundle.read(TOKENIZER_FILE, Tokenizer.from_file)
        self.backend = open_backend(bundle, device)
        self._lanes = ThreadPoolExecutor(self.backend.lanes, "mien-model")

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """Encode each text. A long one is the mean of its pieces."""
        if not texts:
            return []
        by_text = split_into_pieces(self.tokenizer, texts, self.config.architecture.max_tokens)
        pieces = [piece for text in by_text for piece in text]
        outputs = self._by_length(self._encode_group, pieces, [len(piece.tokens) for piece in pieces])
        counts = np.array([len(text) for text in by_text])
        means = np.add.reduceat(outputs, counts.cumsum() - counts) / counts[:, None]
        vectors, affects = means[:, :-3].astype("<f2"), means[:, -3:].clip(0, 1).round(3).tolist()
        return [Encoded(vector.tobytes(), affect) for vector, affect in zip(vectors, affects, strict=True)]

    def read(self, views: Sequence[View]) -> Array:
        """The five trait logits of each view."""
        if not views:
            return np.empty((0, len(self.config.norms)))
        return self._by_length(self._read_group, views, [len(view.own) for view in views])

    def _by_length(self, run: Callable[[list[T]], Array], items: Sequence[T], lengths: list[int]) -> Array:
        """Run items of like length together, and return their rows in the original order."""
        # A small batch is still spread over the lanes. Padding fills about a third of the slots.
        share = (
            max(_LEAST_SLOTS, sum(lengths) * 3 // 2 // self.backend.lanes) if self.backend.lanes > 1 else inf
        )
        groups = list(group_by_length(lengths, min(self.backend.batch_tokens, share)))
        apply = self._lanes.map if len(groups) > 1 else map
        rows = np.vstack(list(apply(run, [[items[index] for index in group] for group in groups])))
        if not np.isfinite(rows).all():
            raise FloatingPointError("the model's output is not a number")
        return rows[np.concatenate(groups).argsort()]

    def _encode_group(self, pieces: list[Piece]) -> Array:
        return np.hstack(self.backend.encode(*stack(pieces)))

    def _read_group(self, views: list[View]) -> Array:
        own, mask = pad([view.own for view in views])
        stored = b"".join(vector for view in views for vector in view.vectors)
        vectors = np.zeros((*mask.shape, self.config.architecture.flow_width), np.float32)
        vectors[mask] = np.frombuffer(stored, "<f2").reshape(-1, vectors.shape[2])
        return self.backend.read(vectors, own.astype(bool), mask)
