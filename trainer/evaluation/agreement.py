"""Agreement with labels that the model was not trained on."""

import msgspec
import numpy as np

from mien import TRAITS, Estimator, MienError
from mien.estimates import Affect
from mien.model.bundle import Array
from trainer.affect import load_emobank
from trainer.corpora import load_corpus
from trainer.corpora.self_reports import SELF_REPORTED, per_person
from trainer.evaluation.baselines import baseline_scores
from trainer.evaluation.tables import Row, Table, bootstrap, correlations
from trainer.examples import FEWEST_TESTED, in_split
from trainer.scoring import final_scores

#: The least mean r, and whether every trait's r must be positive.
_TARGETS = {
    "personage": (0.28, True),
    "first-impressions-v2": (0.16, True),
    "persuasion-for-good": (0.12, False),
}


def trait_agreement(corpus: str, estimator: Estimator, data: str | None) -> Table:
    examples = load_corpus(corpus, data)
    # The fitted baselines have seen this corpus's training users, even if the model has not.
    seen = corpus in estimator.config.corpora or corpus == "persuasion-for-good"
    examples = in_split(examples, "test") if seen else examples
    examples = per_person(examples) if corpus in SELF_REPORTED else examples
    if len(examples) < FEWEST_TESTED:
        raise MienError(f"{corpus} has {len(examples)} speakers to test on, and r needs {FEWEST_TESTED}.")
    labels = np.array([example.traits for example in examples])

    def row(scores: Array) -> Row:
        def with_mean(rows: Array) -> Array:
            by_trait = correlations(scores[rows], labels[rows])
            return np.append(by_trait, by_trait.mean())

        return bootstrap([*TRAITS, "mean"], with_mean, [example.group for example in examples])

    ours = row(final_scores(estimator, examples))
    baselines = baseline_scores(examples, data, fitted=corpus in _TARGETS)
    title = (
        f"{corpus}: Pearson's r on {len(examples):,} speakers, {'held out' if seen else 'never trained on'}"
    )
    table = Table(title, {estimator.config.name: ours} | {name: row(s) for name, s in baselines.items()})
    if corpus not in _TARGETS:
        return table
    least, all_positive = _TARGETS[corpus]
    return msgspec.structs.replace(
        table,
        target=f"mean r of {least} or more" + ", every trait positive" * all_positive,
        met=ours["mean"].value >= least and (not all_positive or all(r.value > 0 for r in ours.values())),
    )


def affect_agreement(estimator: Estimator, data: str | None) -> Table:
    texts, ratings = zip(*load_emobank(data, "test"), strict=True)
    ours, theirs = np.array([encoded.affect for encoded in estimator.runner.encode(texts)]), np.array(ratings)
    row = bootstrap(Affect.__struct_fields__, lambda rows: correlations(ours[rows], theirs[rows]), texts)
    return Table(f"emobank: Pearson's r on {len(texts):,} test sentences", {estimator.config.name: row})
