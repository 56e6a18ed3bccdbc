"""Mien's own labels: a language model's impressions, from 1 to 9."""

from dataclasses import replace

import msgspec

from mien.estimates import TRAITS
from mien.tables import Row, read_table
from trainer.corpora.self_reports import casino, persuasion_sides
from trainer.examples import USER, Example, from_rating
from trainer.sources import OWN_DATA, corpus_file


class _WrittenChat(msgspec.Struct):
    id: str
    turns: list[tuple[str, str]]
    traits: dict[str, dict[str, float]]


def written(data: str | None) -> list[Example]:
    """Model-written chats and single turns. An id is a domain and a number."""
    return [
        Example("written", chat.id, speaker, chat.id.rpartition("-")[0], turns, traits)
        for path in sorted((OWN_DATA / "written").glob("*.jsonl"))
        for chat in msgspec.json.Decoder(_WrittenChat).decode_lines(path.read_bytes())
        for turns in [[(speaker, text.strip()) for speaker, text in chat.turns if text.strip()]]
        for speaker, ratings in chat.traits.items()
        for traits in [[from_rating(ratings[trait]) for trait in TRAITS]]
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
