"""Mien's own labels: a language model's impressions, from 1 to 9."""

from dataclasses import replace

from mien.estimates import TRAITS
from mien.tables import Row, read_table
from trainer.corpora.rated_chats import read_rated_chats
from trainer.corpora.self_reports import casino, persuasion_sides
from trainer.examples import USER, Example, from_rating
from trainer.sources import OWN_DATA, corpus_file


def written(data: str | None) -> list[Example]:
    """Model-written chats and single turns. An id is a domain and a number."""
    return [
        replace(example, group=example.chat.rpartition("-")[0])
        for path in sorted((OWN_DATA / "written").glob("*.jsonl"))
        for example in read_rated_chats(path, "written")
    ]


def impressions(data: str | None) -> list[Example]:
    """Real speakers in Persuasion for Good and CaSiNo."""
    sides = {(side.corpus, side.chat, side.speaker): side for side in persuasion_sides(data) + casino(data)}
    return [
        replace(sides[key], corpus="impressions", traits=_ratings(row))
        for row in read_table(OWN_DATA / "impressions.csv", "corpus", "chat", "speaker")
        if (key := (row["corpus"], row["chat"], row["speaker"])) in sides
    ]


def sentences(data: str | None) -> list[Example]:
    """Sentences in the first or second person from EmoBank's training split."""
    rows = read_table(corpus_file(data, "emobank", "emobank.csv"), "id", "text")
    texts = {row["id"]: row["text"] for row in rows}
    return [
        Example("sentences", row["id"], USER, row["id"], [(USER, texts[row["id"]])], _ratings(row))
        for row in read_table(OWN_DATA / "sentences.csv", "id", *TRAITS)
        if row["id"] in texts
    ]


def _ratings(row: Row) -> list[float]:
    return [from_rating(row.number(trait)) for trait in TRAITS]
