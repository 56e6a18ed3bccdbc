"""Run `transformers`' BERT layers on sequences laid end to end, so that padding costs nothing.

Only attention needs a rectangle; the matrix products, which are most of the work, see real rows alone.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class Packing:
    """Moves between a padded `[batch, length, width]` tensor and its real rows, `[rows, width]`."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask
        self._real = mask.flatten().nonzero().squeeze(1)
        # A padding slot repeats the row before it; the mask hides it wherever it matters.
        self._slots = (mask.flatten().long().cumsum(0) - 1).view_as(mask)
        self.positions = self.pack(mask.long().cumsum(1) - 1)
        self.firsts = self._slots[:, 0]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._real)

    def pad(self, rows: Tensor) -> Tensor:
        return torch.embedding(rows, self._slots)

    def mean(self, rows: Tensor) -> Tensor:
        weights = self.mask.unsqueeze(2).to(rows.dtype)
        return (self.pad(rows) * weights).sum(1) / weights.sum(1)


def run_layer(layer: Any, rows: Tensor, packing: Packing, *, firsts_only: bool = False) -> Tensor:
    """Apply a `BertLayer`. With `firsts_only`, compute just each sequence's first row."""
    attention = layer.attention.self

    def heads(padded: Tensor) -> Tensor:
        return padded.unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)

    asking = rows.index_select(0, packing.firsts) if firsts_only else rows
    queries = attention.query(asking)
    context = scaled_dot_product_attention(
        heads(queries.unsqueeze(1) if firsts_only else packing.pad(queries)),
        heads(packing.pad(attention.key(rows))),
        heads(packing.pad(attention.value(rows))),
        attn_mask=torch.where(packing.mask, 0.0, -1e4).to(rows.dtype)[:, None, None, :],
    )
    context = context.transpose(1, 2).flatten(2)
    attended = layer.attention.output(context.squeeze(1) if firsts_only else packing.pack(context), asking)
    result: Tensor = layer.output(layer.intermediate(attended), attended)
    return result
