"""A bundle on a device, taking texts and windows in batches of any size."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from mien.model.backend import open_backend
from mien.model.batching import group_by_length, pad, split_into_pieces
from mien.model.bundle import TOKENIZER_FILE, Array, Bundle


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

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """Encode each text. A long one is the mean of its pieces."""
        if not texts:
            return []
        by_text = split_into_pieces(self.tokenizer, texts, self.config.architecture.max_tokens)
        pieces = [piece for text in by_text for piece in text]
        width = self.config.architecture.flow_width
        outputs = np.empty((len(pieces), width + 3), np.float32)
        for group in group_by_length([len(piece) for piece in pieces], self.backend.batch_tokens):
            outputs[group] = np.hstack(self.backend.encode(*pad([pieces[index] for index in group])))
        counts = np.array([len(text) for text in by_text])
        means = np.add.reduceat(outputs, counts.cumsum() - counts) / counts[:, None]
        vectors, affects = means[:, :width].astype("<f2"), means[:, width:].clip(0, 1).tolist()
        return [Encoded(vector.tobytes(), affect) for vector, affect in zip(vectors, affects, strict=True)]

    def read(self, views: Sequence[View]) -> Array:
        """The five trait logits of each view."""
        logits = np.empty((len(views), len(self.config.norms)), np.float32)
        for group in group_by_length([len(view.own) for view in views], self.backend.batch_tokens):
            own, mask = pad([views[index].own for index in group])
            stored = b"".join(vector for index in group for vector in views[index].vectors)
            vectors = np.zeros((*mask.shape, self.config.architecture.flow_width), np.float32)
            vectors[mask] = np.frombuffer(stored, "<f2").reshape(-1, vectors.shape[2])
            logits[group] = self.backend.read(vectors, own.astype(bool), mask)
        return logits
