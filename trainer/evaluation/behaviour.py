"""Whether clear cases are put in the right order and get the right style, and plain ones get none."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mien import TRAITS, Estimate, Estimator, StylePolicy
from mien.model.bundle import Array
from trainer.corpora import load_corpus
from trainer.corpora.tasks import task_users
from trainer.evaluation.baselines import baseline_scores
from trainer.evaluation.checks import Contrast, Persona, load_checks, with_bot
from trainer.evaluation.tables import Row, Table, means
from trainer.scoring import final_scores, histories

FITTING_STYLES = {"anxious": "reassuring", "exuberant": "warm", "curt": "direct", "meticulous": "detailed"}


def contrasts(estimator: Estimator, data: str | None) -> Table:
    pairs = load_checks(Contrast)
    sides = [with_bot(side, pair.bot) for pair in pairs for side in (pair.high, pair.low)]
    traits = np.array([TRAITS.index(pair.trait) for pair in pairs])

    def row(scores: Array) -> Row:
        right = (scores[0::2] > scores[1::2])[np.arange(len(pairs)), traits, None]
        by_trait = {name: means([name], right[traits == column])[name] for column, name in enumerate(TRAITS)}
        return by_trait | means(["all"], right)

    ours = row(final_scores(estimator, sides))
    baselines = {name: row(scores) for name, scores in baseline_scores(sides, data, fitted=False).items()}
    return Table(
        f"contrasts: the share of {len(pairs)} pairs from unseen domains that are put in the right order",
        {estimator.config.name: ours} | baselines,
        target="0.95 of all, and 0.85 for each trait",
        met=ours["all"].value >= 0.95 and all(share.value >= 0.85 for share in ours.values()),
    )


def personas(estimator: Estimator, data: str | None) -> Table:
    users = load_checks(Persona)
    chats = [with_bot(user.user, user.bot) for user in users]
    styles = [_last_style(history) for history in histories(estimator, chats)]
    rows = {}
    for persona, fitting in FITTING_STYLES.items():
        given = [style for user, style in zip(users, styles, strict=True) if user.persona == persona]
        outcomes = np.array(
            [[style == fitting, style is None, style not in (fitting, None)] for style in given]
        )
        rows[f"{len(given)} {persona} users"] = means(["fitting", "default", "another"], outcomes)
    return Table("personas: the share with each style after four turns", rows)


def plain_requests(corpus: str, estimator: Estimator, data: str | None) -> Table:
    users = task_users(corpus, data)
    outcomes = [(_last_style(history) is None, history[-1].ready) for history in histories(estimator, users)]
    row = means(["default style", "ready"], np.array(outcomes))
    return Table(
        f"{corpus}: the share of {len(users)} users with plain requests who end so",
        {estimator.config.name: row},
        target="0.8 with the default style",
        met=row["default style"].value >= 0.8,
    )


def steadiness(estimator: Estimator, data: str | None) -> Table:
    speakers = load_corpus("casino", data)
    chats = histories(estimator, speakers)

    def row(policy: StylePolicy) -> Row:
        changes = [sum(old != new for old, new in pairwise(_styles(chat, policy))) for chat in chats]
        outcomes = np.array([(count <= 2, count > 0) for count in changes])
        return means(["at most two changes", "ever adapted"], outcomes, [s.group for s in speakers])

    ours = row(StylePolicy())
    return Table(
        f"steadiness: how the style of casino's {len(chats):,} speakers changes; leaving the default counts",
        {"the default policy": ours, "without hysteresis": row(StylePolicy(hysteresis=0))},
        target="0.95 with at most two changes",
        met=ours["at most two changes"].value >= 0.95,
    )


def _last_style(history: Sequence[Estimate]) -> str | None:
    return _styles(history, StylePolicy())[-1]


def _styles(history: Sequence[Estimate], policy: StylePolicy) -> list[str | None]:
    """The default, and then the style after each turn."""
    styles: list[str | None] = [None]
    for estimate in history:
        styles.append(policy.choose(estimate, styles[-1]))
    return styles
