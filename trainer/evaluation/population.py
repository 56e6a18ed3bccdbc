"""The scores of real speakers: how their intervals cover, how traits correlate, how groups differ."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mien import TRAITS, Estimator
from mien.model.bundle import Array
from trainer.corpora import load_corpus
from trainer.corpora.self_reports import (
    SELF_REPORTED,
    per_person,
    persuasion_for_good,
    persuasion_participants,
)
from trainer.evaluation.baselines import baseline_scores
from trainer.evaluation.tables import Row, Table, bootstrap, correlations, means
from trainer.examples import Example, in_split
from trainer.scoring import final_estimates, final_scores, halves

_OLDER_FROM = 40


def coverage(estimator: Estimator, data: str | None) -> Table:
    def checked(pairs: Sequence[Example]) -> list[tuple[str, Array]]:
        """Each half's person, and which of its intervals hold the other half's scores."""
        estimates = final_estimates(estimator, pairs)
        bounds = np.array([[(t.low, t.score, t.high) for t in found.traits.values()] for found in estimates])
        other = bounds[np.arange(len(pairs)) ^ 1, :, 1]
        covered = (bounds[..., 0] <= other) & (other <= bounds[..., 2])
        return [(half.group, traits) for half, traits in zip(pairs, covered, strict=True)]

    def row(outcomes: Sequence[tuple[str, Array]]) -> Row:
        groups, covered = zip(*outcomes, strict=True)
        return means([*TRAITS, "all"], np.c_[covered, np.mean(covered, axis=1)], groups)

    speakers = _test_speakers(data)
    real = checked(halves(speakers))
    written = checked(halves(in_split(load_corpus("written", data), "test")))
    rows = {
        "all speakers, odd and even turns": row(real + written),
        "real speakers, odd and even turns": row(real),
        "real speakers, early and late turns": row(checked(halves(speakers, alternate=False))),
        "real speakers, two chats": row(checked(_two_chats(speakers))),
        "written chats, odd and even turns": row(written),
    }
    return Table(
        "coverage: how often the 80% interval from some of a speaker's turns holds the score from the others",
        rows,
        target="0.75 to 0.85 for each trait, in the first row",
        met=all(0.75 <= share.value <= 0.85 for share in next(iter(rows.values())).values()),
    )


def intercorrelations(estimator: Estimator, data: str | None) -> Table:
    speakers = _test_speakers(data)
    scores = final_scores(estimator, speakers)
    others = dict(zip(TRAITS, scores.T, strict=True))
    others |= {name: found[:, 0] for name, found in baseline_scores(speakers, data, fitted=False).items()}

    def row(other: Array) -> Row:
        groups = [speaker.group for speaker in speakers]
        return bootstrap(TRAITS, lambda rows: correlations(scores[rows], other[rows, None]), groups)

    title = f"intercorrelations: Pearson's r between the scores of {len(speakers)} real held-out speakers"
    return Table(title, {name: row(other) for name, other in others.items()})


def group_gaps(estimator: Estimator, data: str | None) -> Table:
    users = per_person(persuasion_for_good(data))
    about = {row["b3"]: row for row in persuasion_participants(data, "sex.x", "age.x")}
    sexes = np.array([about[user.group]["sex.x"].lower() for user in users])
    ages = np.array([row.number("age.x") if (row := about[u.group])["age.x"] else np.nan for u in users])
    sides = {
        "women less men": (sexes == "female", sexes == "male"),
        f"{_OLDER_FROM} and over less younger": (ages >= _OLDER_FROM, ages < _OLDER_FROM),
    }

    def gap(values: Array, one: Array, other: Array) -> Row:
        def difference(rows: Array) -> Array:
            return np.asarray(values[rows[one[rows]]].mean(axis=0) - values[rows[other[rows]]].mean(axis=0))

        return bootstrap(TRAITS, difference, range(len(users)))

    judges = {"scores": final_scores(estimator, users), "self-reports": np.array([u.traits for u in users])}
    return Table(
        f"gaps: differences in mean percentile among all {len(users):,} users of persuasion-for-good",
        {f"{name}: {judge}": gap(judges[judge], *pair) for name, pair in sides.items() for judge in judges},
    )


def _test_speakers(data: str | None) -> list[Example]:
    return [speaker for corpus in SELF_REPORTED for speaker in in_split(load_corpus(corpus, data), "test")]


def _two_chats(speakers: Sequence[Example]) -> list[Example]:
    people = groupby(sorted(speakers, key=lambda speaker: speaker.group), lambda speaker: speaker.group)
    return [chat for _, chats in people if len(first_two := list(chats)[:2]) == 2 for chat in first_two]
