import dataclasses
import json

import msgspec
import pytest
import torch

from mien import TRAITS, Estimator
from tests.support import final, said
from tests.trainer.support import MANNERS, rated_turns, save_csv
from trainer import descent, training
from trainer.affect import Lexicon, load_emobank
from trainer.cli import main
from trainer.leanings import leanings
from trainer.pretrained import build_model
from trainer.recipes import RECIPES
from trainer.scoring import scores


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


@pytest.fixture
def fit(tmp_path, capsys):
    def fit(rows, *flags):
        """The held-out table, and an estimator on the new bundle."""
        corpus, out = save_csv(tmp_path / "own.csv", rows), tmp_path / "own-1"
        assert main(["fit", "--json", f"--corpus={corpus}", f"--out={out}", *flags]) == 0
        assert {path.suffix for path in out.iterdir()} == {".json", ".safetensors"}
        return json.loads(capsys.readouterr().out)[str(corpus)], Estimator(out)

    return fit


def loud_and_shy(estimator):
    found = final(estimator.score(said("loud", MANNERS[1]) + said("shy", MANNERS[0])))
    return found["loud"], found["shy"]


@pytest.mark.parametrize("model", RECIPES)
def test_fit_learns_from_a_users_own_turns_and_writes_a_bundle_that_serves(
    fit, tiny_encoder, tiny_data, model
):
    flags = [f"--model={model}", f"--encoder={tiny_encoder}", f"--data={tiny_data}", "--steps=400"]
    table, estimator = fit(rated_turns(200, openness=None), *flags)
    assert table["rows"]["own-1"]["extraversion"]["value"] > 0.9
    loud, shy = loud_and_shy(estimator)
    assert loud.model == "own-1"
    assert loud.traits["extraversion"].score > 0.6 > 0.4 > shy.traits["extraversion"].score
    assert msgspec.structs.astuple(loud.traits["openness"]) == (0.5, 0.1, 0.9), "nothing taught it"


def test_going_on_from_the_bundled_model_needs_no_corpus_and_keeps_what_is_not_taught(
    fit, estimator, tmp_path
):
    # The labels go against the bundled model, so that agreement with them must have been learned.
    rows = rated_turns(60, openness=None, conscientiousness=None, agreeableness=None, neuroticism=None)
    rows = [row | {"extraversion": {"yes": "no", "no": "yes"}.get(row["extraversion"])} for row in rows]
    table, tuned = fit(rows, f"--data={tmp_path / 'nothing'}", "--steps=40")
    assert table["rows"]["own-1"]["mean"]["value"] > 0.8 > 0 > table["rows"]["chat-1"]["mean"]["value"]
    assert "own-1 is no better than the baseline" in table["verdict"], "TF-IDF is perfect here"
    assert "ridge on TF-IDF" in table["verdict"]
    (loud, shy), (old_loud, old_shy) = loud_and_shy(tuned), loud_and_shy(estimator)
    assert loud.affect.valence == pytest.approx(old_loud.affect.valence, abs=0.05)
    assert loud.traits["agreeableness"].score > shy.traits["agreeableness"].score
    assert old_loud.traits["agreeableness"].score > old_shy.traits["agreeableness"].score


def test_speakers_of_one_long_text_each_are_centred_on_the_middle(fit, written):
    texts = [text for example in written if len((text := " ".join(example.said)).split()) > 50][::4][:160]
    _, tuned = fit([{"speaker": n, "text": t, "openness": n % 5} for n, t in enumerate(texts)], "--steps=1")
    found = scores(tuned.score(turn for n, text in enumerate(texts) for turn in said(str(n), [text])))
    assert found.mean(axis=0) == pytest.approx([0.5] * 5, abs=0.1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (rated_turns(8), "has 8 rated speakers"),
        ([row | {"speaker": "user"} for row in rated_turns(50)], "must name one person"),
        ([row | dict.fromkeys(TRAITS, 3) for row in rated_turns(50)], "with some that differ"),
        (
            [row | dict.fromkeys(TRAITS) for row in rated_turns(50)] + rated_turns(4) * 9,
            "has 4 rated speakers",
        ),
    ],
)
def test_data_that_cannot_teach_is_refused_before_any_training(tmp_path, capsys, rows, cause):
    out = tmp_path / "own-1"
    assert main(["fit", f"--corpus={save_csv(tmp_path / 'own.csv', rows)}", f"--out={out}"]) == 1
    assert cause in capsys.readouterr().err
    assert not out.exists()


def test_the_paper_recipe_trains_only_the_last_layer_and_stage_two_drops_the_vad_task(new_training):
    run = new_training("hade")
    first, second = with_gradients(run, with_vad=True), with_gradients(run, with_vad=False)
    assert all(part in first for part in ("encoder.layer.1", "pooler", "flow.dialog_state", "utterance.vad"))
    assert not any(part in first for part in ("encoder.layer.0", "bert.embeddings"))
    assert "utterance.vad" not in second
    assert "encoder.layer.1" in second


def test_a_resumed_run_equals_an_unbroken_one(new_training, tmp_path, monkeypatch):
    monkeypatch.setattr(descent, "CHECKPOINT_STEPS", 4)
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
