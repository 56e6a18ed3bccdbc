"""Trait labels as people write them: scores on any scale, classes in words, and gaps."""

import logging
from collections.abc import Sequence
from math import nan

import numpy as np

from mien import TRAITS, MienError
from mien.model.bundle import Array
from mien.tables import Row

log = logging.getLogger(__name__)

_CLASSES = dict.fromkeys(("y", "yes", "true", "high", "hi", "h"), 1.0)
_CLASSES |= dict.fromkeys(("medium", "mid", "m", "average"), 0.5)
_CLASSES |= dict.fromkeys(("n", "no", "false", "low", "lo", "l"), 0.0)
_GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."}

#: The reverse of neuroticism.
_STABILITY = ("emotional_stability", "stability")
_OTHER_NAMES = (
    ("opn", "openness_to_experience"),
    ("con",),
    ("ext", "extroversion"),
    ("agr",),
    ("neu", *_STABILITY),
)


def label(row: Row, column: str) -> float:
    word = row[column].lower()
    if word in _GAPS:
        return nan
    try:
        return _CLASSES[word] if word in _CLASSES else row.number(column)
    except MienError:
        raise row.error(f"`{column}` is {row[column][:20]!r}: not a score, yes, no, high or low") from None


def trait_labels(rows: Sequence[Row]) -> Array:
    """[row, trait], each trait on its column's own scale, on which higher is more."""
    columns = list(dict.fromkeys(column for row in rows for column in row.cells))
    labels = np.full((len(rows), len(TRAITS)), nan)
    # A lone `n` is more likely a row number.
    by_initial = sum(trait[0] in columns for trait in TRAITS) > 2
    for place, (trait, others) in enumerate(zip(TRAITS, _OTHER_NAMES, strict=True)):
        named = [column for column in columns if _plain(column) in (trait, *others, *[trait[0]] * by_initial)]
        if len(named) > 1:
            raise MienError(f"{rows[0].path} gives {trait} twice: as `{named[0]}` and as `{named[1]}`.")
        for column in named:
            labels[:, place] = [label(row, column) for row in rows]
            _refuse_mixed([row for row in rows if row[column].lower() not in _GAPS], column)
            labels[:, place] *= -1 if _plain(column) in _STABILITY else 1
    if np.isnan(labels).all():
        raise MienError(f"{rows[0].path} has no labels. Give them in columns named {', '.join(TRAITS)}.")
    return labels


def _plain(column: str) -> str:
    return column.replace(" ", "_").replace("-", "_")


def _refuse_mixed(rows: Sequence[Row], column: str) -> None:
    if any(row[column].lower() in _CLASSES for row in rows):
        for row in rows:
            if row[column].lower() not in _CLASSES and row.number(column) not in (0, 1):
                raise row.error(f"`{column}` is a score here, and a class on other lines")


@np.errstate(invalid="ignore")
def known_mean(values: Array) -> Array:
    """Down the first axis, passing over gaps. Unlike `np.nanmean`, it never warns."""
    return np.asarray(np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0))


def teachable(labels: Array, speakers: Array, fewest: int) -> Array:
    """For each trait, whether enough different speakers have a label, and not all the same one."""
    rated = np.array([len(set(speakers[known])) for known in ~np.isnan(labels.T)])
    enough: Array = (rated >= fewest) & (np.fmax.reduce(labels) > np.fmin.reduce(labels))
    need = f"{fewest} rated speakers to train on, with some that differ"
    if not enough.any():
        raise MienError(f"No trait has {need}.")
    if not enough.all():
        log.warning("Not learning %s: a trait needs %s.", ", ".join(np.array(TRAITS)[~enough]), need)
    return enough


def mid_ranks(scores: Array, among: Array) -> Array:
    """Scales differ, so each score becomes its place `among` others, from 0 to 1. Gaps stay."""
    ranks = np.full(scores.shape, nan)
    for place, column in enumerate(scores.T):
        if len(known := np.sort(among[~np.isnan(among[:, place]), place])):
            below = np.searchsorted(known, column, "left") + np.searchsorted(known, column, "right")
            ranks[:, place] = np.where(np.isnan(column), nan, below / (2 * len(known)))
    return ranks
