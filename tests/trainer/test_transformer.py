from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.padded_hade import PaddedHade
from trainer.examples import Example
from trainer.features.nrc_vad import token_vad
from trainer.models import encoder as encoders
from trainer.models import hardware, views
from trainer.models.encoder import Encoder, sent
from trainer.models.transformer import FIRST_STAGE_EPOCHS, Inputs, Transformer, Variant

EXAMPLES = [
    Example("c", "1", "a", "1", [("a", "What a party!"), ("b", "Quiet, please."), ("a", "Hm")]),
    Example("c", "2", "b", "2", [("b", "I am alone " * 40)]),
    Example("c", "3", "a", "3", [("b", f"party {n}") for n in range(25)] + [("a", "Be quiet [SEP] now")]),
]
ROWS = np.arange(len(EXAMPLES))
LABELS = sent(np.array([[1, 0, 1, np.nan, 0], [0, 0, 1, 1, 1], [1, 1, 0, 0, np.nan]], np.float32))


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    for module in hardware, encoders:
        monkeypatch.setattr(module, "has_bfloat16", lambda: False)


@pytest.fixture
def network(tiny_encoder, tiny_data):
    def network(variant):
        encoder = Encoder(tiny_encoder)
        inputs = Inputs(encoder, EXAMPLES, variant.view)
        inputs.cache_states()
        built = Transformer(inputs, variant, token_vad(encoder.tokenizer.get_vocab(), tiny_data))
        for name, weights in built.named_parameters():
            if not weights.any() and not name.startswith("lower."):  # zeros would hide a mistake
                torch.nn.init.normal_(weights, std=0.1)
        return built.to(hardware.device()).eval()

    return network


def test_the_cached_unpadded_pass_gives_the_padded_passs_loss_and_gradients(network):
    ours = network(Variant(views.each_turn, "task"))
    padded = PaddedHade(ours).eval()
    losses = [model.loss(ROWS, LABELS, epoch=1) for model in (ours, padded)]
    assert losses[0].item() == pytest.approx(losses[1].item(), rel=1e-3)

    sum(losses).backward()
    pairs = [
        (ours.last.layer, padded.bert.encoder.layer[-1]),
        (ours.flow, padded.flow),
        (ours.vad, padded.vad),
    ]
    for one, other in pairs:
        for (name, mine), theirs in zip(one.named_parameters(), other.parameters(), strict=True):
            found = torch.zeros_like(mine) if mine.grad is None else mine.grad
            torch.testing.assert_close(found, theirs.grad, rtol=0.01, atol=2e-4, msg=name)


def test_the_second_stage_drops_the_vad_task(network):
    hade = network(Variant(views.each_turn, "task"))
    hade.loss(ROWS, LABELS, FIRST_STAGE_EPOCHS + 1).backward()
    assert hade.vad.weight.grad is None
    assert hade.last.pooler.dense.weight.grad.any()


@pytest.mark.parametrize("view", [views.speaker_alone, views.marked_dialog, views.named_dialog])
def test_running_every_layer_starts_where_the_cache_does_and_trains_the_lower_ones(network, view):
    cached, whole = network(Variant(view)), network(Variant(view, lower="trained"))
    whole.load_state_dict(cached.state_dict(), strict=False)
    torch.testing.assert_close(whole(ROWS), cached(ROWS), atol=2e-3, rtol=0)
    whole.loss(ROWS, LABELS, 1).backward()
    assert whole.lower.embeddings.word_embeddings.weight.grad.any()


def test_vad_embeddings_learn_through_frozen_layers(network):
    model = network(Variant(views.speaker_alone, "embedding", "frozen"))
    model.loss(ROWS, LABELS, 1).backward()
    assert model.vad.weight.grad.any()
    assert all(weights.grad is None for weights in model.lower.parameters())


def test_frozen_layers_run_once_for_the_same_weights_and_again_for_others(tiny_encoder, monkeypatch):
    def states(encoder):
        return encoder.frozen_states(views.each_turn(encoder, EXAMPLES[0]))[0]

    first, changed = states(Encoder(tiny_encoder)), Encoder(tiny_encoder)
    changed.lower.embeddings.word_embeddings.weight.neg_()
    assert not torch.equal(states(changed), first)
    monkeypatch.setattr(encoders, "run_lower", None)
    assert torch.equal(states(Encoder(tiny_encoder)), first)


def test_views_keep_to_the_papers_limits_and_keep_the_speaker_in_sight(tiny_encoder):
    encoder = Encoder(tiny_encoder)
    [long], crowded = (views.each_turn(encoder, example) for example in EXAMPLES[1:])
    assert (len(long.ids), long.ids[-1]) == (64, encoder.tokenizer.sep_token_id)
    assert [turn.own[-1] for turn in crowded] == [False] * 19 + [True]
    assert crowded[-1].ids.count(encoder.tokenizer.sep_token_id) == 1, "typed, it is text"
    one, other = (views.marked_dialog(encoder, replace(EXAMPLES[0], speaker=name))[0] for name in "ab")
    assert all(a != b for a, b in zip(one.segments[1:], other.segments[1:], strict=True))
