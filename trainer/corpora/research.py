"""Corpora whose terms allow research alone. The bundled model is never trained on them."""

import re

from mien.estimates import TRAITS
from mien.tables import read_table
from trainer.examples import USER, Example, from_rating
from trainer.sources import corpus_file

_CLASSES = ("copn", "ccon", "cext", "cagr", "cneu")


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
    """The first clip with words from each video. The column named neuroticism holds stability."""
    corpus, videos = "first-impressions-v2", dict[str, Example]()
    path = corpus_file(data, corpus, "first_impressions.csv")
    for row in read_table(path, "clip", "video_id", "transcript", *TRAITS):
        if row["transcript"] and (video := row["video_id"]) not in videos:
            traits = _from_stability([row.number(trait) for trait in TRAITS])
            videos[video] = Example(corpus, row["clip"], USER, video, [(USER, row["transcript"])], traits)
    return list(videos.values())


def friendspersona(data: str | None) -> list[Example]:
    """With O, C, E and A flipped: as published they go against other corpora's ratings."""
    examples = []
    path = corpus_file(data, "friendspersona", "friends-personality.csv")
    for row in read_table(path, "scene_id", "text", "character", *_CLASSES):
        turns = re.findall(r"<b>([^<]+)</b>: *([^<\s][^<]*)", row["text"])
        *flipped, neuroticism = (row.number(column) for column in _CLASSES)
        traits = [*(1 - label for label in flipped), neuroticism]
        scene = row["scene_id"]
        examples.append(Example("friendspersona", scene, row["character"], scene, turns, traits))
    return [example for example in examples if example.said]


def essays(data: str | None) -> list[Example]:
    return [
        Example("essays", row["id"], USER, row["id"], [(USER, row["text"])], [*map(row.number, _CLASSES)])
        for row in read_table(corpus_file(data, "essays", "essays_rebuilt.csv"), "id", "text", *_CLASSES)
        if row["text"] not in ("", "Err:000")
    ]


def _from_stability(traits: list[float]) -> list[float]:
    return [*traits[:4], 1 - traits[4]]
