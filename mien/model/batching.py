"""From texts and windows of any length to the rectangles that a model takes."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from mien.model.bundle import Array
from mien.model.cues import spell_emoji, surface_cues


class Piece(NamedTuple):
    """As much of a text as the encoder takes at once, with the whole text's cues."""

    tokens: list[int]
    cues: list[float]


def split_into_pieces(tokenizer: Tokenizer, texts: Sequence[str], max_tokens: int) -> list[list[Piece]]:
    """Each text, cut into even pieces that fit the encoder, so that none of it goes unread."""
    tokenizer.encode_special_tokens = True  # a user who types "[SEP]" has typed text
    start, end = tokenizer.token_to_id("[CLS]"), tokenizer.token_to_id("[SEP]")
    assert start is not None
    assert end is not None
    encodings = tokenizer.encode_batch_fast([spell_emoji(text) for text in texts], add_special_tokens=False)
    pieces = []
    for text, encoding in zip(texts, encodings, strict=True):
        ids, cues = encoding.ids, surface_cues(text)
        count = -(-len(ids) // (max_tokens - 2)) or 1
        cuts = [len(ids) * part // count for part in range(count + 1)]
        pieces.append([Piece([start, *ids[begin:stop], end], cues) for begin, stop in pairwise(cuts)])
    return pieces


def stack(pieces: Sequence[Piece]) -> tuple[Array, Array, Array]:
    """The encoder's inputs: tokens, mask and cues."""
    return *pad([piece.tokens for piece in pieces]), np.array([piece.cues for piece in pieces], np.float32)


def group_by_length(lengths: Sequence[int], budget: float) -> Iterator[list[int]]:
    """Indices in groups of like length, each of at most `budget` slots once padded."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[index] > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def pad(sequences: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """The sequences as one zero-padded array, and the mask of its real slots."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros(mask.shape, np.int64)
    padded[mask] = np.fromiter(chain.from_iterable(sequences), np.int64)
    return padded, mask
