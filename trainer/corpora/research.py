"""Corpora whose terms allow research alone. The bundled model is never trained on them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mien.estimates import TRAITS
from mien.tables import read_table
from trainer.corpora.labels import label
from trainer.examples import USER, Chat, Example, from_rating
from trainer.sources import corpus_file

FIRST_IMPRESSIONS = "first-impressions-v2"
MYPERSONALITY, MYPERSONALITY_FILE = "mypersonality", "mypersonality_final.csv"
_CLASSES = ("copn", "ccon", "cext", "cagr", "cneu")
#: Two publishers' files are not in UTF-8, but only for the odd curly quote or accent.
_WINDOWS_QUOTES = "replace"


def personage(data: str | None) -> list[Example]:
    """The utterances that people rated for all five traits."""
    columns = ("avg.open", "avg.consc", "avg.extra", "avg.agree", "avg.ems")
    rows = read_table(corpus_file(data, "personage", "randomParams.tab"), "id", "realization", *columns)
    return [
        Example("personage", row["id"], USER, row["id"], [(USER, row["realization"])], traits)
        for row in rows
        if all(row[column].lower() not in ("", "n/a") for column in columns)
        for traits in [_from_stability([from_rating(row.number(column), 7) for column in columns])]
    ]


def first_impressions(data: str | None) -> list[Example]:
    """The first clip with words from each video."""
    videos: dict[str, Example] = {}
    for clip in _clips(data):
        if clip.turns:
            videos.setdefault(clip.group, clip)
    return list(videos.values())


def first_impressions_with_sound(data: str | None) -> list[Example]:
    """Every clip that has audio features."""
    rows = read_table(corpus_file(data, FIRST_IMPRESSIONS, "librosa_features.csv"), "clip")
    sounds = {
        row["clip"]: [row.number(name) for name in row.cells if name not in ("clip", "")] for row in rows
    }
    return [replace(clip, acoustics=sounds[clip.chat]) for clip in _clips(data) if clip.chat in sounds]


def _clips(data: str | None) -> Iterator[Example]:
    """The column named neuroticism holds stability."""
    path = corpus_file(data, FIRST_IMPRESSIONS, "first_impressions.csv")
    for row in read_table(path, "clip", "video_id", "transcript", *TRAITS):
        traits = _from_stability([row.number(trait) for trait in TRAITS])
        yield Example(
            FIRST_IMPRESSIONS, row["clip"], USER, row["video_id"], _alone(row["transcript"]), traits
        )


def friendspersona(data: str | None, *, flipped: bool = True) -> list[Example]:
    """As published, O, C, E and A go against other corpora's ratings."""
    examples = []
    path = corpus_file(data, "friendspersona", "friends-personality.csv")
    for row in read_table(path, "scene_id", "text", "character", *_CLASSES):
        turns = re.findall(r"<b>([^<]+)</b>: *([^<\s][^<]*)", row["text"])
        *four, neuroticism = (row.number(column) for column in _CLASSES)
        traits = [*(1 - label if flipped else label for label in four), neuroticism]
        scene = row["scene_id"]
        examples.append(Example("friendspersona", scene, row["character"], scene, turns, traits))
    return [example for example in examples if example.said]


def essays(data: str | None) -> list[Example]:
    """As published, or rebuilt with an `id` column."""
    path = corpus_file(data, "essays", "essays.csv")
    return [
        Example("essays", author, USER, author, _alone(row["text"]), [label(row, name) for name in _CLASSES])
        for row in read_table(path, "text", *_CLASSES, one_of=("id", "#authid"), errors=_WINDOWS_QUOTES)
        if row["text"] not in ("", "Err:000")
        for author in [row["id"] or row["#authid"]]
    ]


def mypersonality(data: str | None) -> list[Example]:
    return read_mypersonality(corpus_file(data, MYPERSONALITY, MYPERSONALITY_FILE))


def read_mypersonality(path: Path) -> list[Example]:
    """An example for each status update, with its author's classes."""
    return [
        Example(MYPERSONALITY, f"line {row.line}", USER, row["#authid"], _alone(row["status"]), traits)
        for row in read_table(path, "#authid", "status", *_CLASSES, errors=_WINDOWS_QUOTES)
        if row["status"]
        for traits in [[label(row, name) for name in _CLASSES]]
    ]


def _alone(text: str) -> Chat:
    return [(USER, text)] if text else []


def _from_stability(traits: list[float]) -> list[float]:
    return [*traits[:4], 1 - traits[4]]
