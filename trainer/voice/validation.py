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
from trainer.evaluation.tables import Row, Table, bootstrap, correlations, means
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
    high, speakers = classes(recordings), rated.speakers.tolist()
    low_end, scores, high_end = _served(outputs, norms)
    rated_as = _percentile(rated.ratings)

    def accuracy(called: Array, among: Array | None = None) -> Row:
        kept = np.arange(len(high)) if among is None else np.flatnonzero(among)
        return _with_mean(lambda rows: _balanced(called[kept[rows]], high[kept[rows]]), rated.speakers[kept])

    ours = accuracy(outputs > 0)
    tables = {
        "accuracy": Table(
            f"balanced accuracy on {len(high):,} recordings, by nested cross-validation grouped by speaker",
            {"the MLP": ours, "logistic regression": accuracy(_regression(rated.views.plain, high, folds))},
            *((f"a mean of {TARGET:.2f}", ours["mean"].value >= TARGET) if has_target else ()),
        ),
        "agreement": Table(
            "the same held-out scores against the ratings",
            {
                "Pearson's r": _with_mean(
                    lambda rows: correlations(outputs[rows], rated.ratings[rows]), rated.speakers
                ),
                "the 80% interval holds": means(
                    [*TRAITS, "mean"], _and_mean((low_end <= rated_as) & (rated_as <= high_end)), speakers
                ),
            },
        ),
    }
    women, men = rated.sexes > 0, rated.sexes < 0
    if min(women.sum(), men.sum()) >= 20:

        def gap(values: Array) -> Row:
            return _with_mean(
                lambda rows: values[rows[women[rows]]].mean(axis=0) - values[rows[men[rows]]].mean(axis=0),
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
        for trait, column in enumerate(high[training].T):
            if column.any() and not column.all():
                model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))
                called[held, trait] = model.fit(features[training], column).predict(features[held])
    return called


def _balanced(called: Array, high: Array) -> Array:
    """The mean of the two classes' recalls."""
    recalls = [
        ((called == high) & side).sum(axis=0) / np.maximum(side.sum(axis=0), 1) for side in (high, ~high)
    ]
    return np.asarray(np.mean(recalls, axis=0))


def _with_mean(statistic: Callable[[Array], Array], speakers: Array) -> Row:
    return bootstrap([*TRAITS, "mean"], lambda rows: _and_mean(statistic(rows)), speakers.tolist())


def _and_mean(values: Array) -> Array:
    return np.concatenate([values, values.mean(axis=-1, keepdims=True)], axis=-1)
