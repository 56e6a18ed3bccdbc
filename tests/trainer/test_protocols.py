import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from trainer.examples import Example
from trainer.experiments.dataset import as_classes
from trainer.experiments.metrics import measure, scorer
from trainer.experiments.protocols import (
    Candidate,
    choose,
    f1_shortfall,
    fit_and_choose,
    folds,
    mistakes,
    squared_error,
)
from trainer.experiments.runner import Runner
from trainer.models.classical import Classical, ridges, tfidf_features
from trainer.models.learner import Learner

SEEDS = st.integers(0, 1000)


class Guesser(Learner):
    """Twenty epochs of noise. It notes the rows that it was given."""

    def __init__(self, quick=False):
        self.quick, self.seen = quick, []

    def candidates(self, train, labels, held, seed):
        self.seen.append((train, held))
        for epoch, guesses in enumerate(np.random.default_rng(seed).random((20, len(held), 5))):
            yield f"epoch {epoch}", guesses


def people(count, turns):
    """Each has a word of their own, and labels that the word gives away."""
    labels = np.random.default_rng(0).integers(2, size=(count, 5)).tolist()
    examples = [
        Example("people", f"{n} {turn}", "u", str(n), [("u", f"I am person{n}")], labels[n])
        for n in range(count)
        for turn in range(turns)
    ]
    return as_classes("people", examples)


def accuracy(dataset, learner, protocol, folder):
    error, splits = (
        {"nested": squared_error, "paper": mistakes}[protocol],
        folds(protocol, dataset.groups, 10, 0),
    )
    runner = Runner(dataset, protocol, error, splits, {"m": learner}, folder / protocol)
    _, mean = measure(dataset, runner.predictions("m"), over_seeds=False)
    return mean.intervals["accuracy"]


def test_with_shuffled_labels_nested_scores_at_chance_and_choosing_on_the_test_fold_does_not(tmp_path):
    dataset = people(300, 1).shuffled(0)
    low, high = accuracy(dataset, Guesser(), "nested", tmp_path)
    assert low < 0.5 < high
    assert accuracy(dataset, Guesser(), "paper", tmp_path)[0] > 0.6


def test_only_plain_random_folds_reward_recognising_the_speaker(tmp_path):
    dataset = people(100, 5).shuffled(0)
    learner = Classical(tfidf_features(dataset.examples), ridges(1))
    assert accuracy(dataset, learner, "nested", tmp_path)[0] < 0.5
    assert accuracy(dataset, learner, "paper", tmp_path)[0] > 0.9


@given(SEEDS, st.booleans())
def test_under_nested_the_test_folds_labels_change_nothing_and_no_group_is_on_two_sides(seed, quick):
    rng = np.random.default_rng(seed)
    groups, labels = rng.integers(40, size=150), rng.integers(2, size=(150, 5)).astype(float)
    splits = folds("nested", groups, 5, seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(150))

    split, learner = splits[0], Guesser(quick)
    choice = fit_and_choose(learner, "nested", squared_error, split, labels, groups)
    for train, held in learner.seen:
        assert not set(groups[train]) & set(groups[held])
    assert not set(groups[choice.judges]) & set(groups[split.test])
    labels[split.test] = 1 - labels[split.test]
    assert fit_and_choose(learner, "nested", squared_error, split, labels, groups).names == choice.names


def test_training_stops_once_patience_runs_out_and_each_trait_keeps_its_best():
    guesses = [[0.6] * 5, [0.8] * 5, [0.9, 0.1, 0.1, 0.1, 0.1], [0.5] * 5, [1.0] * 5]
    candidates = (Candidate(str(n), np.array([row]), np.array([row])) for n, row in enumerate(guesses))
    choice = choose(squared_error, candidates, np.array([0]), np.ones((1, 5)), patience=2)
    assert choice.names == ["2", "1", "1", "1", "1"]
    assert choice.on_test.tolist() == [[0.9, 0.8, 0.8, 0.8, 0.8]]


@given(SEEDS)
def test_the_metrics_are_scikit_learns_with_ties_gaps_and_weights(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 1, np.nan], size=(80, 1))
    guesses, weights = rng.integers(11, size=(80, 1)) / 10, rng.integers(1, 4, size=80)
    known = ~np.isnan(truth[:, 0])
    labels, scores, weighted = truth[known, 0], guesses[known, 0], {"sample_weight": weights[known]}
    counted = metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.f1_score
    expected = [metric(labels, scores > 0.5, **weighted) for metric in counted]
    expected.append(metrics.roc_auc_score(labels, scores, **weighted))
    assert scorer(truth, guesses, np.zeros(80, int))(weights)[:, 0] == pytest.approx(expected)
    assert 1 - f1_shortfall(truth, guesses) == pytest.approx(metrics.f1_score(labels, scores > 0.5))


def test_auc_never_ranks_one_folds_outputs_against_anothers():
    truth, splits = np.array([[0.0], [1], [0], [1]]), np.array([0, 0, 1, 1])
    assert scorer(truth, np.array([[0.8], [0.9], [0.1], [0.2]]), splits)(np.ones(4))[3, 0] == 1


def test_scores_are_split_at_the_median_person_and_classes_stay_as_they_are():
    people = [("a", 1)] * 9 + [("b", 2), ("c", 3), ("d", 4), ("e", np.nan)]
    examples = [Example("c", "1", who, who, [], [score, who == "d", 3, np.nan, 0]) for who, score in people]
    labels = as_classes("c", examples).labels[-5:]
    np.testing.assert_equal(labels[:, :2].T, [[0, 0, 1, 1, np.nan], [0, 0, 0, 1, 0]])
    assert np.isnan(labels[:, 2:]).all()
