"""From texts and windows of any length to the rectangles that a model takes."""

from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from mien.model.bundle import Array


def split_into_pieces(tokenizer: Tokenizer, texts: Sequence[str], max_tokens: int) -> list[list[list[int]]]:
    """Each text's token ids, cut into even pieces that fit the encoder, so that none of it goes unread."""
    tokenizer.encode_special_tokens = True  # a user who types "[SEP]" has typed text
    start, end = tokenizer.token_to_id("[CLS]"), tokenizer.token_to_id("[SEP]")
    assert start is not None
    assert end is not None
    pieces = []
    for encoding in tokenizer.encode_batch_fast(list(texts), add_special_tokens=False):
        ids = encoding.ids
        count = -(-len(ids) // (max_tokens - 2)) or 1
        cuts = [len(ids) * part // count for part in range(count + 1)]
        pieces.append([[start, *ids[cuts[part] : cuts[part + 1]], end] for part in range(count)])
    return pieces


def group_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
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
    padded[mask] = [value for sequence in sequences for value in sequence]
    return padded, mask
