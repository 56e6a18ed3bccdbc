"""Agreement with a user's own labels, and whether it is any better than a baseline's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from mien import TRAITS, Estimator, MienError
from mien.model.bundle import DEFAULT_BUNDLE, Array
from trainer.corpora import load_corpus
from trainer.evaluation.baselines import tfidf_ridge
from trainer.evaluation.tables import Figure, Row, Table, bootstrap, correlations, verdict
from trainer.examples import FEWEST_TESTED, in_split, per_speaker
from trainer.scoring import final_scores


def own_agreement(path: str, estimator: Estimator, data: str | None) -> Table:
    speakers = [speaker for speaker in per_speaker(load_corpus(path, data)) if speaker.said]
    name, seen = estimator.config.name, Path(path).name in estimator.config.corpora
    # Reference speakers are tested too, as labels are few and theirs are never used.
    tested = [speaker for speaker in speakers if not seen or speaker.split != "train"]
    if len(tested) < FEWEST_TESTED:
        raise MienError(f"{path} has {len(tested)} speakers to test on, and r needs {FEWEST_TESTED}.")
    labels = np.array([speaker.traits for speaker in tested])
    rated, groups = ~np.isnan(labels).all(axis=0), [speaker.group for speaker in tested]

    ours, baselines = final_scores(estimator, tested), {"a constant guess": np.zeros(labels.shape)}
    if seen:
        judge = tfidf_ridge(in_split(speakers, "train"))
        baselines["ridge on TF-IDF"] = judge([" ".join(speaker.said) for speaker in tested])
    if name != DEFAULT_BUNDLE.name:
        baselines[DEFAULT_BUNDLE.name] = final_scores(Estimator(DEFAULT_BUNDLE, voice=False), tested)

    def agreement(scores: Array, rows: Array) -> Array:
        by_trait = correlations(scores[rows], labels[rows])[rated]
        return np.append(by_trait, by_trait.mean())

    def row(statistic: Callable[[Array], Array]) -> Row:
        return bootstrap([*np.array(TRAITS)[rated].tolist(), "mean"], statistic, groups)

    def gain(baseline: Array) -> Figure:
        return row(lambda rows: agreement(ours, rows) - agreement(baseline, rows))["mean"]

    return Table(
        f"{path}: Pearson's r on {len(tested):,} speakers, {'held out' if seen else 'the whole file'}",
        {judge: row(partial(agreement, scores)) for judge, scores in ({name: ours} | baselines).items()},
        verdict=verdict(name, {judge: gain(scores) for judge, scores in baselines.items()}, "r"),
    )
