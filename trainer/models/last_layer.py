"""An encoder's last layer and pooler, computed for the first token alone."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from trainer.models.encoder import Encoder


class LastLayer(nn.Module):
    """With one query a sequence, no token needs a key or a value of its own.

    The query is carried back through the key weights, and the value weights are applied after the tokens are
    mixed. The result is the same, and a token costs a thirtieth as much.
    """

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.layer, self.pooler = copy.deepcopy(encoder.last), copy.deepcopy(encoder.pooler)
        self.heads: int = encoder.config.num_attention_heads

    def forward(self, groups: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        """`groups` are the states and masks of sequences of like length."""
        attention = self.layer.attention.self
        firsts = torch.cat([states[:, 0].float() for states, _ in groups])
        queries = attention.query(firsts).unflatten(1, (self.heads, -1))
        keys, values = (
            part.weight.unflatten(0, (self.heads, -1)) for part in (attention.key, attention.value)
        )
        # The key's bias adds the same to every score, and so nothing to the softmax.
        probes = torch.einsum("shd,hdw->shw", queries * queries.shape[2] ** -0.5, keys).contiguous()

        mixed, totals = [], []
        for probe, (states, mask) in zip(probes.split([len(m) for _, m in groups]), groups, strict=True):
            states = states.to(probe.dtype)
            scores = (probe @ states.mT).float().masked_fill(~mask[:, None], -torch.inf)
            shares = attention.dropout(scores.softmax(2))
            mixed.append(shares @ states)
            totals.append(shares.sum(2, keepdim=True))  # dropout moves it from 1
        context = torch.einsum("shw,hdw->shd", torch.cat(mixed), values)
        context = context + torch.cat(totals) * attention.value.bias.view(self.heads, -1)

        attended = self.layer.attention.output(context.flatten(1), firsts)
        return torch.tanh(self.pooler.dense(self.layer.output(self.layer.intermediate(attended), attended)))
