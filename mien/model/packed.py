"""Run `transformers`' BERT layers on sequences laid end to end, so that padding costs nothing.

Only attention needs a rectangle; the linear layers, which are most of the work, see real rows alone.
"""

from typing import Any

import torch
from torch import Tensor


class Packing:
    """Moves between a padded `[batch, length, ...]` tensor and its real rows, `[rows, ...]`."""

    def __init__(self, mask: Tensor, heads: int) -> None:
        self.mask, self.heads = mask, heads
        self._real, self._slots = self._lay_out(mask)
        self.positions = self.pack(mask.long().cumsum(1) - 1)
        self.firsts, self.lasts = self._slots[:, 0], self._slots[:, -1]

        # With these, one lookup both pads and brings the heads forward, and another undoes both.
        self._to_heads = self._slots.unsqueeze(1) * heads + torch.arange(heads, device=mask.device).unsqueeze(
            1
        )
        places = torch.ones_like(self._to_heads).flatten().cumsum(0).view_as(self._to_heads) - 1
        self._from_heads = self.pack(places.transpose(1, 2))

    @staticmethod
    def _lay_out(mask: Tensor) -> tuple[Tensor, Tensor]:
        """The slot of each row, and the row of each slot."""
        # A padding slot repeats the row before it; the mask hides it wherever it matters.
        return mask.flatten().nonzero().squeeze(1), (mask.flatten().long().cumsum(0) - 1).view_as(mask)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._real)

    def split_heads(self, rows: Tensor) -> Tensor:
        """To `[batch, heads, length, width / heads]`."""
        return torch.embedding(rows.view(-1, rows.shape[1] // self.heads), self._to_heads)

    def join_heads(self, by_head: Tensor) -> Tensor:
        return torch.embedding(by_head.flatten(0, 2), self._from_heads).flatten(1)

    def mean(self, rows: Tensor) -> Tensor:
        weights = self.mask.unsqueeze(2).to(rows.dtype)
        return (torch.embedding(rows, self._slots) * weights).sum(1) / weights.sum(1)


class Padding(Packing):
    """Keeps a row for each padding slot too. No shape then depends on the mask, as a CUDA graph needs."""

    @staticmethod
    def _lay_out(mask: Tensor) -> tuple[Tensor, Tensor]:
        every = torch.arange(mask.numel(), device=mask.device)
        return every, every.view_as(mask)[:, :1] + mask.long().cumsum(1) - 1


def run_layer(layer: Any, rows: Tensor, packing: Packing, only: Tensor | None = None) -> Tensor:
    """Apply a `BertLayer`. Where `only` names one row of each sequence, compute just those."""
    attention = layer.attention.self
    asking = rows if only is None else rows.index_select(0, only)
    queries = attention.query(asking)
    queries = packing.split_heads(queries) if only is None else queries.unflatten(1, (packing.heads, 1, -1))
    keys, values = packing.split_heads(attention.key(rows)), packing.split_heads(attention.value(rows))

    hidden = torch.where(packing.mask, 0.0, -1e4).to(rows.dtype)[:, None, None, :]
    shares = (queries @ keys.transpose(2, 3) * keys.shape[3] ** -0.5 + hidden).softmax(3)
    context = attention.dropout(shares) @ values
    attended = layer.attention.output(
        packing.join_heads(context) if only is None else context.flatten(1), asking
    )
    result: Tensor = layer.output(layer.intermediate(attended), attended)
    return result
