"""Models from scikit-learn, one for each trait, and the baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from mien.model.bundle import Array
from trainer.corpora.labels import known_mean
from trainer.examples import Example
from trainer.models.learner import Candidates, Learner

#: Each one's settings, by name.
LDA = {f"shrinkage {s}": LinearDiscriminantAnalysis("lsqr", shrinkage=s) for s in (0.1, 0.5, 0.9)}
SVM = {f"C {c:g}": LinearSVC(C=c, dual=False) for c in (1e-4, 1e-3, 1e-2)}
TREE = {f"depth {d}": DecisionTreeClassifier(max_depth=d, random_state=0) for d in (2, 4, 8)}


def ridges(*penalties: float) -> dict[str, Any]:
    return {f"penalty {penalty:g}": Ridge(penalty) for penalty in penalties}


def base_rates(labels: Array) -> Array:
    return np.nan_to_num(known_mean(labels), nan=0.5)


@dataclass
class Constant(Learner):
    probabilities: Array

    def candidates(self, train: Array, labels: Array, held: Array, seed: int) -> Candidates:
        yield "constant", np.tile(self.probabilities, (len(held), 1))


@dataclass
class Classical(Learner):
    #: Every example's features, given the training rows by which to scale them.
    features: Callable[[Array], Any]
    settings: Mapping[str, Any]
    quick: bool = False
    stand_ins: tuple[str, ...] = ()

    def candidates(self, train: Array, labels: Array, held: Array, seed: int) -> Candidates:
        features = self.features(train)
        for name, estimator in self.settings.items():
            found = np.tile(base_rates(labels), (len(held), 1))
            for known, traits in _fitted_together(labels, isinstance(estimator, Ridge)):
                targets = labels[known][:, traits].squeeze()
                fitted = clone(estimator).fit(features[train[known]], targets)
                found[:, traits] = _probabilities(fitted, features[held]).reshape(len(held), -1)
            yield name, found


def _fitted_together(labels: Array, several: bool) -> list[tuple[Array, list[int]]]:
    """The labelled rows of each trait that has both classes. Ridge takes at once all that share theirs."""
    parts: dict[object, tuple[Array, list[int]]] = {}
    for trait, column in enumerate(labels.T):
        if min((column == 0).sum(), (column == 1).sum()) > 1:
            known = ~np.isnan(column)
            parts.setdefault(known.tobytes() if several else trait, (known, []))[1].append(trait)
    return list(parts.values())


def _probabilities(fitted: Any, features: Any) -> Array:
    if isinstance(fitted, Ridge):
        return np.asarray(fitted.predict(features).clip(0, 1))
    if isinstance(fitted, LinearSVC):
        # Near the boundary, its output is about twice the probability less one.
        return np.asarray(expit(2 * fitted.decision_function(features)))
    return np.asarray(fitted.predict_proba(features)[:, 1])


def tfidf_features(examples: Sequence[Example]) -> Callable[[Array], Any]:
    """Of the speaker's words and punctuation. They are counted once, and weighted anew for each fold."""
    texts = [" ".join(example.said) for example in examples]
    counts = CountVectorizer(token_pattern=r"\w+(?:'\w+)*|[^\w\s]").fit_transform(texts)

    def features(train: Array) -> Any:
        texts_with = counts[train].getnnz(axis=0)
        kept = counts[:, texts_with >= min(2, texts_with.max())]
        return TfidfTransformer(sublinear_tf=True).fit(kept[train]).transform(kept)

    return features
