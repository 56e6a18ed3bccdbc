"""What the voice model's held-out outputs say: its accuracy, its intervals, and its gaps by sex."""

from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mien import TRAITS
from mien.model.bundle import Array
from mien.model.config import Norm, VoiceNorm
from mien.profile import posterior
from mien.voice.sound import SEGMENT_SECONDS
from trainer.corpora.labels import known_mean
from trainer.evaluation.tables import Figure, Row, Table, bootstrap, correlations, verdict
from trainer.voice.recordings import Recording, classes
from trainer.voice.training import Rated

TARGET = 0.70
_percentile = np.vectorize(NormalDist().cdf)


def validation_tables(
    recordings: list[Recording],
    rated: Rated,
    folds: Sequence[tuple[Array, Array]],
    outputs: Array,
    norms: Mapping[str, VoiceNorm],
    *,
    has_target: bool,
) -> dict[str, Table]:
    high = np.where(np.isnan(rated.ratings), np.nan, classes(recordings))
    low_end, scores, high_end = _served(outputs, norms)
    rated_as = _percentile(rated.ratings)

    def accuracy(called: Array, among: Array | None = None) -> Row:
        kept = np.arange(len(high)) if among is None else np.flatnonzero(among)
        return _with_mean(lambda rows: _balanced(called[kept[rows]], high[kept[rows]]), rated.speakers[kept])

    def gain(baseline: Array) -> Figure:
        def by_trait(rows: Array) -> Array:
            return np.asarray(
                _balanced(outputs[rows] > 0, high[rows]) - _balanced(baseline[rows], high[rows])
            )

        return _with_mean(by_trait, rated.speakers)["mean"]

    ours, regression = accuracy(outputs > 0), _regression(rated.views.plain, high, folds)
    gains = {"a constant guess": gain(np.zeros(high.shape)), "logistic regression": gain(regression)}
    holds = np.where(np.isnan(high), np.nan, (low_end <= rated_as) & (rated_as <= high_end))
    unrated = np.where(np.isnan(high).all(axis=0), np.nan, 0)
    tables = {
        "accuracy": Table(
            f"balanced accuracy on {len(high):,} recordings, by nested cross-validation grouped by speaker",
            {"the MLP": ours, "logistic regression": accuracy(regression)},
            f"a mean of {TARGET:.2f}" if has_target else None,
            ours["mean"].value >= TARGET if has_target else None,
            verdict("The MLP", gains, "balanced accuracy"),
        ),
        "agreement": Table(
            "the same held-out scores against the ratings",
            {
                "Pearson's r": _with_mean(
                    lambda rows: correlations(outputs[rows], rated.ratings[rows]) + unrated, rated.speakers
                ),
                "the 80% interval holds": _with_mean(lambda rows: known_mean(holds[rows]), rated.speakers),
            },
        ),
    }
    women, men = rated.sexes > 0, rated.sexes < 0
    if min(women.sum(), men.sum()) >= 20:

        def gap(values: Array) -> Row:
            return _with_mean(
                lambda rows: known_mean(values[rows[women[rows]]]) - known_mean(values[rows[men[rows]]]),
                rated.speakers,
            )

        tables["sex"] = Table(
            f"by sex: {women.sum()} recordings of women and {men.sum()} of men, all held out",
            {
                "women less men: scores": gap(scores),
                "women less men: ratings, as percentiles": gap(rated_as),
                "balanced accuracy: women": accuracy(outputs > 0, women),
                "balanced accuracy: men": accuracy(outputs > 0, men),
            },
        )
    return tables


def _served(outputs: Array, norms: Mapping[str, VoiceNorm]) -> Array:
    """The low ends, the scores and the high ends that a profile with one such segment would have."""
    traits = [
        [
            posterior(0, 0, Norm(), (output - norm.centre) / norm.slope, norm.precision(SEGMENT_SECONDS))
            for output, norm in zip(row, norms.values(), strict=True)
        ]
        for row in outputs.tolist()
    ]
    return np.moveaxis(np.array([[(t.low, t.score, t.high) for t in row] for row in traits]), 2, 0)


def _regression(features: Array, high: Array, folds: Sequence[tuple[Array, Array]]) -> Array:
    called = np.zeros(high.shape, bool)
    for training, held in folds:
        for trait, column in enumerate(high.T):
            known = training[~np.isnan(column[training])]
            if len(set(column[known])) == 2:
                model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))
                called[held, trait] = model.fit(features[known], column[known]).predict(features[held])
    return called


def _balanced(called: Array, high: Array) -> Array:
    """The mean of the two classes' recalls."""
    recalls = [known_mean(np.where(high == side, called == side, np.nan)) for side in (1, 0)]
    return np.asarray(np.mean(recalls, axis=0))


def _with_mean(statistic: Callable[[Array], Array], speakers: Array) -> Row:
    def and_mean(rows: Array) -> Array:
        return np.append(by_trait := statistic(rows), known_mean(by_trait))

    return bootstrap([*TRAITS, "mean"], and_mean, speakers.tolist())
