"""Accuracy, balanced accuracy, F1 and AUC, with intervals that resample scenes or speakers."""

from collections.abc import Callable

import msgspec
import numpy as np

from mien import TRAITS
from mien.model.bundle import Array
from trainer.corpora.labels import known_mean
from trainer.evaluation.tables import Figure, bootstrap
from trainer.experiments.dataset import Dataset
from trainer.experiments.runner import Predictions

METRICS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "f1": "F1", "auc": "AUC"}


class Scores(msgspec.Struct, frozen=True, omit_defaults=True):
    accuracy: float
    balanced_accuracy: float
    #: Of the class `high`.
    f1: float
    auc: float
    #: Each metric's 95% interval.
    intervals: dict[str, tuple[float, float]]
    #: Each metric's mean and standard deviation, where each split is a seed's.
    over_seeds: dict[str, tuple[float, float]] | None = None


def scorer(truth: Array, probabilities: Array, splits: Array) -> Callable[[Array], Array]:
    """A function from each row's weight to [metric, trait]. The last column is the traits' mean."""
    high, low, called = truth == 1, truth == 0, probabilities > 0.5
    outcomes = np.stack([high & called, high & ~called, low & ~called, low & called]).astype(float)
    # Only rows of one split are ranked against each other, as different models' outputs are not comparable.
    ranks = [np.unique(2.0 * splits + column, return_inverse=True)[1] for column in probabilities.T]

    def auc(trait: int, weights: Array) -> float:
        highs, lows = weights * high[:, trait], weights * low[:, trait]
        tied, by_split = np.bincount(ranks[trait], lows), np.bincount(splits, lows)
        beaten = (tied.cumsum() - tied / 2)[ranks[trait]] - (by_split.cumsum() - by_split)[splits]
        return float(highs @ beaten / (highs @ by_split[splits]))

    @np.errstate(invalid="ignore")
    def scores(weights: Array) -> Array:
        hits, misses, rejections, alarms = weights @ outcomes
        by_trait = np.array(
            [
                (hits + rejections) / (hits + misses + rejections + alarms),
                (hits / (hits + misses) + rejections / (rejections + alarms)) / 2,
                2 * hits / (2 * hits + misses + alarms),
                [auc(trait, weights) for trait in range(truth.shape[1])],
            ]
        )
        return np.column_stack([by_trait, known_mean(by_trait.T)])

    return scores


def measure(dataset: Dataset, found: Predictions, *, over_seeds: bool) -> tuple[dict[str, Scores], Scores]:
    """The scores of each trait that has labels, and their mean."""
    truth, columns = dataset.labels[found.rows], [*TRAITS, "mean"]
    scores = scorer(truth, found.probabilities, found.splits)
    figures = bootstrap(
        [f"{metric} {column}" for metric in METRICS for column in columns],
        lambda rows: scores(np.bincount(rows, minlength=len(truth))).ravel(),
        dataset.groups[found.rows].tolist(),
    )
    by_seed = np.ma.masked_invalid([scores(found.splits == split) for split in np.unique(found.splits)])

    def of(place: int) -> Scores:
        own = {metric: figures[f"{metric} {columns[place]}"] for metric in METRICS}
        spread = None
        if over_seeds:
            seeds = by_seed[:, :, place]
            pairs = (
                np.ma.column_stack([seeds.mean(axis=0), seeds.std(axis=0, ddof=1)]).filled(np.nan).round(4)
            )
            spread = {metric: (mean, sd) for metric, (mean, sd) in zip(METRICS, pairs.tolist(), strict=True)}
        intervals = {metric: (figure.low, figure.high) for metric, figure in own.items()}
        return Scores(
            **{m: figure.value for m, figure in own.items()}, intervals=intervals, over_seeds=spread
        )

    labelled = [not np.isnan(column).all() for column in truth.T]
    return {trait: of(place) for place, trait in enumerate(TRAITS) if labelled[place]}, of(len(TRAITS))


def gain(dataset: Dataset, ours: Predictions, baseline: Predictions) -> Figure:
    """In mean accuracy, on the same resampled rows."""
    truth = dataset.labels[ours.rows]
    right, theirs = ((found.probabilities > 0.5) == truth for found in (ours, baseline))
    won, groups = np.where(np.isnan(truth), np.nan, 1.0 * right - theirs), dataset.groups[ours.rows].tolist()
    return bootstrap(["gain"], lambda rows: known_mean(known_mean(won[rows]))[None], groups)["gain"]
