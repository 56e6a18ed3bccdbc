"""Run both halves of HADE over windows of text, keeping gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from mien.model.batching import group_by_length, pad, split_into_pieces, stack
from mien.model.bundle import Array
from mien.model.hade import Hade

_BATCH_TOKENS = 1024
#: Bounds the memory that one very long turn takes in training.
_MOST_PIECES = 4


class TextWindow(NamedTuple):
    texts: list[str]
    #: Which of them the analysed speaker said.
    own: list[bool]


def encode_texts(model: Hade, tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Each text's vector and VAD reading. As in serving, a long one is the mean of its pieces."""
    by_text = [
        text[:_MOST_PIECES] for text in split_into_pieces(tokenizer, texts, model.architecture.max_tokens)
    ]
    pieces = [piece for text in by_text for piece in text]
    groups = list(group_by_length([len(piece.tokens) for piece in pieces], _BATCH_TOKENS))
    outputs = [model.utterance(*_sent(model, stack([pieces[index] for index in group]))) for group in groups]
    original_order = torch.tensor([index for group in groups for index in group]).argsort()
    shares = [[1 / len(text)] * len(text) for text in by_text]
    vectors, affect = (
        add_up(torch.cat(parts)[original_order], shares) for parts in zip(*outputs, strict=True)
    )
    return vectors, affect


def add_up(rows: Tensor, shares: Sequence[Sequence[float]]) -> Tensor:
    """The weighted sum of each run of rows."""
    weights: Tensor = torch.block_diag(*map(torch.tensor, shares))
    return weights.to(rows) @ rows


def distinct_texts(windows: Sequence[TextWindow]) -> list[str]:
    return list(dict.fromkeys(text for window in windows for text in window.texts))


def read_windows(model: Hade, windows: Sequence[TextWindow], texts: Sequence[str], vectors: Tensor) -> Tensor:
    """Trait logits for windows whose turns are among `texts`, which `vectors` encode."""
    row = {text: index for index, text in enumerate(texts)}
    rows, mask = _sent(model, pad([[row[text] for text in window.texts] for window in windows]))
    own, _ = _sent(model, pad([window.own for window in windows]))
    logits: Tensor = model.flow(vectors[rows], own.bool(), mask)
    return logits


def _sent(model: Hade, arrays: Sequence[Array]) -> list[Tensor]:
    return [torch.from_numpy(array).to(model.flow.positions.device) for array in arrays]
