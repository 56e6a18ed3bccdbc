"""The two protocols: who is tested on, and who decides the epoch and the settings."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold

from mien import TRAITS, MienError
from mien.model.bundle import Array
from trainer.models.learner import Learner

Protocol = Literal["nested", "paper"]
MEANINGS: dict[Protocol, str] = {
    "nested": "Folds are grouped by speaker, scene or video. Inner splits choose epochs and settings.",
    "paper": "Folds are plain random, and the test fold chooses epochs and settings, which inflates scores.",
}
#: From labels and probabilities to a number for each trait. The candidate with the least is chosen.
Error = Callable[[Array, Array], Array]
FEWEST_GROUPS = 20
_QUICK_INNER_FOLDS = 5
#: A slow model trains once, and one part in this many judges its epochs.
_JUDGING_PART = 8


class Split(NamedTuple):
    train: Array
    test: Array
    seed: int


class Candidate(NamedTuple):
    """One epoch or setting's probabilities, for the rows that judge it and for the test rows."""

    name: str
    on_judges: Array
    on_test: Array


class Choice(NamedTuple):
    """The same from each trait's best candidate."""

    names: list[str]
    judges: Array
    on_judges: Array
    on_test: Array


def folds(protocol: Protocol, groups: Array, count: int, seed: int) -> list[Split]:
    splitter = (GroupKFold if protocol == "nested" else KFold)(count, shuffle=True, random_state=seed)
    pairs = splitter.split(groups, groups=groups) if protocol == "nested" else splitter.split(groups)
    return [Split(train, test, seed * count + number) for number, (train, test) in enumerate(pairs)]


def require_groups(name: str, groups: Array, fold_count: int) -> None:
    if (found := len(set(groups.tolist()))) < (needed := max(FEWEST_GROUPS, fold_count)):
        raise MienError(
            f"{name} has {found} rated speakers, and this needs {needed}. "
            "A `speaker` must name one person across all conversations."
        )


def squared_error(truth: Array, probabilities: Array) -> Array:
    """`nested` judges by this, as it is less noisy than accuracy."""
    return np.asarray(np.nansum((truth - probabilities) ** 2, axis=0))


def mistakes(truth: Array, probabilities: Array) -> Array:
    return squared_error(truth, probabilities > 0.5)


def f1_shortfall(truth: Array, probabilities: Array) -> Array:
    wrong, hits = mistakes(truth, probabilities), ((truth == 1) & (probabilities > 0.5)).sum(axis=0)
    return np.asarray(wrong / np.maximum(wrong + 2 * hits, 1))


def fit_and_choose(
    learner: Learner, protocol: Protocol, error: Error, split: Split, labels: Array, groups: Array
) -> Choice:
    if protocol == "paper":
        found = learner.candidates(split.train, labels[split.train], split.test, split.seed)
        return choose(error, (Candidate(name, p, p) for name, p in found), split.test, labels)

    count, used = (_QUICK_INNER_FOLDS, _QUICK_INNER_FOLDS) if learner.quick else (_JUDGING_PART, 1)
    inner = [
        (split.train[fold.train], split.train[fold.test])
        for fold in islice(folds(protocol, groups[split.train], count, split.seed), used)
    ]
    runs = [
        learner.candidates(train, labels[train], np.concatenate([judges, split.test]), split.seed)
        for train, judges in inner
    ]

    def candidates() -> Iterator[Candidate]:
        for alike in zip(*runs, strict=True):
            on_judges, on_test = zip(*(np.split(p, [-len(split.test)]) for _, p in alike), strict=True)
            yield Candidate(alike[0][0], np.vstack(on_judges), np.mean(on_test, axis=0))

    judges = np.concatenate([rows for _, rows in inner])
    return choose(error, candidates(), judges, labels, learner.patience)


def choose(
    error: Error, candidates: Iterable[Candidate], judges: Array, labels: Array, patience: int | None = None
) -> Choice:
    seen, errors = [], []
    for candidate in candidates:
        seen.append(candidate)
        errors.append(error(labels[judges], candidate.on_judges))
        if patience and len(seen) - np.sum(errors, axis=1).argmin() > patience:
            break
    best, traits = np.argmin(errors, axis=0), np.arange(len(TRAITS))
    names, on_judges, on_test = map(np.array, zip(*seen, strict=True))
    return Choice(names[best].tolist(), judges, on_judges[best, :, traits].T, on_test[best, :, traits].T)
