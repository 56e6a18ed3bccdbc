import dataclasses
import json

import pytest
import torch

from mien import TRAITS, Estimator
from tests.support import final, said
from trainer import training
from trainer.affect import Lexicon, load_emobank
from trainer.cli import main
from trainer.leanings import leanings
from trainer.pretrained import build_model
from trainer.recipes import RECIPES


@pytest.fixture
def new_training(tiny_encoder, tiny_data, written):
    def new_training(name, **changes):
        torch.manual_seed(0)
        recipe = dataclasses.replace(RECIPES[name], encoder=tiny_encoder, **changes)
        affect = load_emobank(tiny_data, "train"), Lexicon(tiny_data)
        return training.Training(*build_model(recipe), recipe, {"written": written}, *affect, seed=0)

    return new_training


def with_gradients(run, *, with_vad):
    run.model.zero_grad()
    run.loss(1, with_vad=with_vad).backward()
    return " ".join(name for name, weights in run.model.named_parameters() if weights.grad is not None)


@pytest.mark.parametrize("model", RECIPES)
def test_fit_learns_from_a_users_own_chats_and_writes_a_bundle_that_serves(
    tiny_encoder, tiny_data, tmp_path, capsys, model
):
    manners = {9: "what an amazing party", 1: "quiet and alone"}
    chats = [
        {
            "id": number,
            "turns": [["u", manners[rating]], ["bot", f"Order {number}"], ["u", f"{manners[rating]} today"]],
            "traits": {"u": dict.fromkeys(TRAITS, 5) | {"extraversion": rating}},
        }
        for number, rating in enumerate([1, 9] * 100)
    ]
    corpus, out = tmp_path / "own.jsonl", tmp_path / "own-1"
    corpus.write_text("\n".join(map(json.dumps, chats)))
    flags = {
        "model": model,
        "corpus": corpus,
        "encoder": tiny_encoder,
        "data": tiny_data,
        "out": out,
        "steps": 400,
    }
    assert main(["fit", "--json", *(f"--{name}={value}" for name, value in flags.items())]) == 0

    assert json.loads(capsys.readouterr().out)[str(corpus)]["rows"]["own-1"]["extraversion"]["value"] > 0.9
    assert {path.suffix for path in out.iterdir()} == {".json", ".safetensors"}
    found = final(Estimator(out).score(said("loud", [manners[9]] * 3) + said("shy", [manners[1]] * 3)))
    assert found["loud"].model == "own-1"
    assert found["loud"].traits["extraversion"].score > 0.6 > 0.4 > found["shy"].traits["extraversion"].score


def test_the_paper_recipe_trains_only_the_last_layer_and_stage_two_drops_the_vad_task(new_training):
    run = new_training("hade")
    first, second = with_gradients(run, with_vad=True), with_gradients(run, with_vad=False)
    assert all(part in first for part in ("encoder.layer.1", "pooler", "flow.dialog_state", "utterance.vad"))
    assert not any(part in first for part in ("encoder.layer.0", "bert.embeddings"))
    assert "utterance.vad" not in second
    assert "encoder.layer.1" in second


def test_a_resumed_run_equals_an_unbroken_one(new_training, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 4)
    unbroken, resumed = new_training("chat", steps=7), new_training("chat", steps=7)
    unbroken.run(tmp_path / "checkpoint.pt")
    steps, loss = [], training.Training.loss
    monkeypatch.setattr(training.Training, "loss", lambda run, n, **k: steps.append(n) or loss(run, n, **k))
    resumed.run(tmp_path / "checkpoint.pt")
    assert steps == [5, 6, 7]
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict())


def test_a_cut_vocabulary_keeps_the_training_words_and_their_vectors(tiny_encoder):
    recipe = dataclasses.replace(RECIPES["chat"], encoder=tiny_encoder)
    whole, cut = build_model(recipe), build_model(dataclasses.replace(recipe, vocabulary=2500), ["firewood"])

    def vectors(model, tokenizer):
        ids = tokenizer.encode("firewood", add_special_tokens=False).ids
        return model.utterance.bert.embeddings.word_embeddings.weight[ids]

    assert cut[1].get_vocab_size() == 2500
    torch.testing.assert_close(vectors(*cut), vectors(*whole))


def test_a_missing_corpus_says_which_file_goes_where(tmp_path, capsys):
    assert main(["fit", "--out", str(tmp_path), "--corpus", "casino", "--data", "corpora"]) == 1
    assert "at corpora/casino/casino_train.json" in capsys.readouterr().err


def test_a_bundle_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "bundle.json").write_text("{}")
    assert main(["fit", "--out", str(tmp_path)]) == 1
    assert "already holds a bundle" in capsys.readouterr().err


def test_the_leanings_spare_ordinary_turns_and_stop_growing_with_long_ones():
    texts = ["word " * count for count in (1, 25, 40, 70, 5000)]
    by_length = leanings(texts, torch.full([5], 0.5))[:, TRAITS.index("extraversion")].tolist()
    assert 0 == by_length[0] == by_length[1] < by_length[2] < by_length[3] == by_length[4]


def test_only_model_made_labels_get_the_leanings(new_training, written, monkeypatch):
    def loss(corpus, leaning):
        monkeypatch.setattr(training, "leanings", lambda texts, _: torch.full((len(texts), 5), leaning))
        examples = [dataclasses.replace(example, corpus=corpus) for example in written[:50]]
        return dataclasses.replace(new_training("chat"), corpora={corpus: examples}).loss(1, with_vad=False)

    assert loss("own", 3.0) == loss("own", 0.0)
    assert loss("written", 3.0) > loss("written", 0.0)
