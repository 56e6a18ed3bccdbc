"""Run both halves of HADE over windows of text, keeping gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from mien.model.batching import group_by_length, pad, split_into_pieces
from mien.model.hade import Hade

_BATCH_TOKENS = 2048


class TextWindow(NamedTuple):
    texts: list[str]
    #: Which of them the analysed speaker said.
    own: list[bool]


def encode_texts(model: Hade, tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
    """The vector and the VAD reading of each text's first piece."""
    pieces = [text[0] for text in split_into_pieces(tokenizer, texts, model.architecture.max_tokens)]
    groups = list(group_by_length([len(piece) for piece in pieces], _BATCH_TOKENS))
    outputs = [model.utterance(*_padded(model, [pieces[index] for index in group])) for group in groups]
    original_order = torch.tensor([index for group in groups for index in group]).argsort()
    vectors, affect = (torch.cat(parts)[original_order] for parts in zip(*outputs, strict=True))
    return vectors, affect


def distinct_texts(windows: Sequence[TextWindow]) -> list[str]:
    return list(dict.fromkeys(text for window in windows for text in window.texts))


def read_windows(model: Hade, windows: Sequence[TextWindow], texts: Sequence[str], vectors: Tensor) -> Tensor:
    """Trait logits for windows whose turns are among `texts`, which `vectors` encode."""
    row = {text: index for index, text in enumerate(texts)}
    rows, mask = _padded(model, [[row[text] for text in window.texts] for window in windows])
    own, _ = _padded(model, [window.own for window in windows])
    logits: Tensor = model.flow(vectors[rows], own.bool(), mask)
    return logits


def _padded(model: Hade, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    device = model.flow.positions.device
    values, mask = pad(sequences)
    return torch.from_numpy(values).to(device), torch.from_numpy(mask).to(device)
