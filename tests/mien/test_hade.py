"""The packed definition against the stock implementations of its parts."""

import pytest
import torch
from torch import nn

from mien.model.config import Architecture, EncoderConfig
from mien.model.hade import Hade

MASK = torch.arange(7) < torch.tensor([[7], [2], [5], [1]])


def tiny(**choices):
    torch.manual_seed(0)
    model = Hade(EncoderConfig(30, 16, 2, 4, 32, 64), Architecture(flow_width=8, flow_heads=2, **choices))
    for weights in model.parameters():
        nn.init.normal_(weights, std=0.5)
    return model.eval()


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_the_packed_encoder_equals_transformers_padded_bert(pooling):
    encoder, tokens = tiny(pooling=pooling).utterance, torch.randint(30, MASK.shape)
    stock = encoder.bert(tokens, MASK.long())
    mean = (stock.last_hidden_state * MASK[..., None]).sum(1) / MASK.sum(1, keepdim=True)
    torch.testing.assert_close(encoder.pool(tokens, MASK), stock.pooler_output if pooling == "cls" else mean)


@pytest.mark.parametrize("readout", ["window", "turn"])
def test_the_flow_is_equation_two_with_a_vanilla_transformer(readout):
    flow, last = tiny(readout=readout).flow, MASK.sum(1) - 1
    [ours] = flow.layers
    stock = nn.TransformerEncoderLayer(8, 2, 32, layer_norm_eps=1e-12, batch_first=True).eval()
    projections = [ours.attention.self.query, ours.attention.self.key, ours.attention.self.value]
    stock.self_attn.in_proj_weight.data = torch.cat([linear.weight for linear in projections])
    stock.self_attn.in_proj_bias.data = torch.cat([linear.bias for linear in projections])
    stock.self_attn.out_proj, stock.norm1 = ours.attention.output.dense, ours.attention.output.LayerNorm
    stock.linear1, stock.linear2, stock.norm2 = (
        ours.intermediate.dense,
        ours.output.dense,
        ours.output.LayerNorm,
    )

    vectors, own = torch.randn(4, 7, 8), torch.rand(4, 7) < 0.5
    angles = torch.tensor([[i / 10_000 ** (2 * (k // 2) / 8) for k in range(8)] for i in range(7)])
    positions = torch.where(torch.arange(8) % 2 == 0, angles.sin(), angles.cos())
    if readout == "turn":
        positions = positions[last[:, None] - torch.arange(7)]
    rows = stock(vectors + flow.dialog_state(own.long()) + positions, src_key_padding_mask=~MASK)
    mean = (rows * MASK[..., None]).sum(1) / MASK.sum(1, keepdim=True)
    expected = flow.trait_heads(mean if readout == "window" else rows[torch.arange(4), last])
    torch.testing.assert_close(flow(vectors, own, MASK), expected)
