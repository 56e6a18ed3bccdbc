"""`trainer evaluate`, and through it the bundled model's targets."""

import json
from functools import cache

import numpy as np
import pytest

from mien import TRAITS
from trainer.cli import main
from trainer.evaluation import MEASURES, agreement, evaluate
from trainer.evaluation.tables import correlations, means
from trainer.examples import USER, Example
from trainer.scoring import halves


def missed(name):
    reason = "chat-1 misses this target: see docs/model-card.md"
    return pytest.param(name, marks=pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))


@pytest.fixture(scope="module")
def measured(estimator):
    @cache
    def measured(name, data=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(agreement, "baseline_scores", lambda *_, **__: {})  # slow, and no part of a target
            return MEASURES[name](estimator, data)

    return measured


@pytest.mark.parametrize("name", ["contrasts", "invariance"])
def test_the_bundled_model_meets_its_targets_on_the_written_checks(measured, name):
    table = measured(name)
    assert table.met, table.markdown()


@pytest.mark.parametrize("persona", ["anxious", "exuberant", "curt", "meticulous"])
def test_clear_personas_get_the_fitting_style_within_four_turns(measured, persona):
    assert measured("personas").rows[f"20 {persona} users"]["fitting"].value >= 0.8


def test_no_clear_persona_gets_a_style_that_does_not_fit(measured):
    assert all(row["another"].value == 0 for row in measured("personas").rows.values())


@pytest.mark.parametrize(
    "name",
    [
        "personage",
        *map(missed, ["first-impressions-v2", "persuasion-for-good"]),
        "sgd",
        "taskmaster-4",
        "steadiness",
        "coverage",
    ],
)
def test_the_bundled_model_meets_its_targets_on_the_corpora(measured, shared_data, name):
    table = measured(name, shared_data)
    assert table.met, table.markdown()


@pytest.mark.parametrize("name", ["personage", "first-impressions-v2"])
def test_every_trait_points_the_way_that_people_rate_it(measured, shared_data, name):
    row = measured(name, shared_data).rows["chat-1"]
    assert all(figure.value > 0 for figure in row.values())
    assert row["mean"].low > 0.05


def test_the_five_scores_are_not_one_sentiment_score(estimator, shared_data):
    rows = MEASURES["intercorrelations"](estimator, shared_data).rows
    matrix = np.array([[figure.value for figure in rows[trait].values()] for trait in TRAITS])
    assert np.linalg.eigvalsh(matrix)[-1] / len(TRAITS) < 0.7
    assert all(abs(figure.value) < 0.5 for figure in rows["VADER valence"].values())


def test_a_file_of_rated_turns_is_scored_beside_a_baseline(tmp_path, tiny_data, written, capsys):
    turns = [
        {"speaker": e.chat, "text": text} | dict(zip(TRAITS, e.traits, strict=True))
        for e in written[:40]
        for text in e.said
    ]
    (path := tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, turns)))
    assert main(["evaluate", "--json", "--corpus", str(path), "--data", tiny_data]) == 0
    table = json.loads(capsys.readouterr().out)[str(path)]
    assert "40 speakers" in table["title"]
    assert table["rows"]["chat-1"]["mean"]["low"] > 0.5
    assert table["verdict"].startswith("chat-1 beats every baseline")


def test_a_missing_corpus_is_skipped_unless_it_was_asked_for(estimator, caplog, capsys):
    assert next(evaluate(estimator, [], None))[0] == "written"
    assert "Skipping personage" in caplog.text
    assert main(["evaluate", "--corpus", "personage", "--data", "corpora"]) == 1
    assert "at corpora/personage/randomParams.tab" in capsys.readouterr().err


def test_an_unknown_name_is_refused_with_the_known_ones(capsys):
    assert main(["evaluate", "--corpus", "persona"]) == 1
    assert "personas" in capsys.readouterr().err


def test_the_bootstrap_matches_the_standard_error_and_counts_a_group_once():
    values = np.random.default_rng(0).normal(size=(400, 1))
    alone = means(["x"], values)["x"]
    assert alone.high - alone.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)
    grouped = means(["x"], values.repeat(9, axis=0), [index // 9 for index in range(3600)])["x"]
    assert grouped.high - grouped.low == pytest.approx(alone.high - alone.low, rel=0.01)


def test_correlations_are_pearsons():
    left, right = np.random.default_rng(0).normal(size=(2, 30, 2))
    assert correlations(left, right)[1] == pytest.approx(np.corrcoef(left[:, 1], right[:, 1])[0, 1])


def test_a_speakers_halves_share_none_of_their_turns():
    texts = [f"I would like the {colour} one" for colour in ("red", "green", "blue", "black")]
    speaker = Example(
        "", "", USER, "", [turn for text in texts for turn in (("bot", "Which?"), (USER, text))]
    )
    assert [half.said for half in halves([speaker])] == [texts[::2], texts[1::2]]
    assert [half.said for half in halves([speaker], alternate=False)] == [texts[:2], texts[2:]]
