"""The Hierarchical Affective Dialog Encoder, after section 4 of the HADE paper.

The halves are separate modules because serving runs them apart: a turn is encoded once, and every
later window reuses its vector.
"""

import msgspec
import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel
from transformers.models.bert.modeling_bert import BertLayer

from mien.estimates import TRAITS
from mien.model.config import Architecture, EncoderConfig
from mien.model.cues import CUE_COUNT
from mien.model.packed import Packing, run_layer


class UtteranceEncoder(nn.Module):
    """Sections 4.2.1 and 4.2.3: one vector and one VAD reading for each turn, without context."""

    def __init__(self, encoder: EncoderConfig, architecture: Architecture) -> None:
        super().__init__()
        config = BertConfig(**msgspec.structs.asdict(encoder))
        self.bert = BertModel(config, add_pooling_layer=architecture.pooling == "cls")
        self.uses_cues = architecture.cues
        width = encoder.hidden_size + CUE_COUNT * architecture.cues
        self.project = turn_projection(width, architecture)
        self.vad = nn.Linear(width, 3)

    def forward(
        self, tokens: Tensor, mask: Tensor, cues: Tensor, layout: type[Packing] = Packing
    ) -> tuple[Tensor, Tensor]:
        pooled = self.pool(tokens, mask, layout=layout)
        if self.uses_cues:
            pooled = torch.cat([pooled, cues], dim=1)
        return self.project(pooled), self.vad(pooled)

    def pool(self, tokens: Tensor, mask: Tensor, *, layout: type[Packing] = Packing) -> Tensor:
        packing, embed = layout(mask, self.bert.config.num_attention_heads), self.bert.embeddings
        rows = (
            embed.word_embeddings(packing.pack(tokens))
            + embed.position_embeddings(packing.positions)
            + embed.token_type_embeddings.weight[0]
        )
        rows = embed.dropout(embed.LayerNorm(rows))
        *lower, last = self.bert.encoder.layer
        for layer in lower:
            rows = run_layer(layer, rows, packing)
        if self.bert.pooler is None:
            return packing.mean(run_layer(last, rows, packing))
        return torch.tanh(self.bert.pooler.dense(run_layer(last, rows, packing, packing.firsts)))


class DialogFlow(nn.Module):
    """Section 4.2.2: five trait logits for the speaker whose turns `own` marks in each window."""

    positions: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, self.heads = architecture.flow_width, architecture.flow_heads
        self.reads_turn = architecture.readout == "turn"
        # With ReLU, a BERT layer is the vanilla transformer encoder layer.
        config = BertConfig(
            hidden_size=width,
            num_attention_heads=self.heads,
            intermediate_size=4 * width,
            hidden_act="relu",
        )
        # The paper's MLP over a 0/1 input has two possible outputs, which is an embedding.
        self.dialog_state = nn.Embedding(2, width)
        self.register_buffer("positions", _sinusoids(architecture.window, width))
        self.layers = nn.ModuleList(BertLayer(config) for _ in range(architecture.flow_layers))
        self.trait_heads = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, len(TRAITS)))

    def forward(self, vectors: Tensor, own: Tensor, mask: Tensor, layout: type[Packing] = Packing) -> Tensor:
        packing = layout(mask, self.heads)
        # Counted back from the turn that is read, so that its place does not depend on the window's length.
        turns_since = packing.pack(mask.sum(1, keepdim=True) - mask.long().cumsum(1))
        rows = (
            packing.pack(vectors)
            + self.dialog_state(packing.pack(own).long())
            + self.positions.index_select(0, turns_since if self.reads_turn else packing.positions)
        )
        *lower, last = self.layers
        for layer in lower:
            rows = run_layer(layer, rows, packing)
        rows = run_layer(last, rows, packing, packing.lasts if self.reads_turn else None)
        logits: Tensor = self.trait_heads(rows if self.reads_turn else packing.mean(rows))
        return logits


class Hade(nn.Module):
    def __init__(self, encoder: EncoderConfig, architecture: Architecture) -> None:
        super().__init__()
        self.encoder_config = encoder
        self.architecture = architecture
        self.utterance = UtteranceEncoder(encoder, architecture)
        self.flow = DialogFlow(architecture)


def turn_projection(width: int, architecture: Architecture) -> nn.Module:
    """The paper does not say how BERT's width becomes the flow's."""
    return nn.Sequential(nn.Linear(width, architecture.flow_width), nn.LayerNorm(architecture.flow_width))


def _sinusoids(length: int, width: int) -> Tensor:
    """Equation 1."""
    angles = torch.arange(length).unsqueeze(1) / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
