"""Questionnaire items, as things that a user says of themselves."""

from mien.estimates import TRAITS
from mien.tables import read_table
from trainer.examples import USER, Example
from trainer.sources import corpus_file

_STRENGTH = 0.3
#: The items take the facets in turn. One facet asks for beliefs, which a score should not reveal.
_FACETS, _POLITICS_AND_RELIGION = 30, 28


def ipip(data: str | None) -> list[Example]:
    return [
        Example("ipip", row["item"], USER, row["item"], [(USER, row["text"])], traits)
        for row in read_table(corpus_file(data, "ipip", "ipip-neo-300.csv"), "item", "text", "trait", "key")
        if row.number("item") % _FACETS != _POLITICS_AND_RELIGION
        for traits in [[0.5 + _STRENGTH * row.number("key") * (t == row["trait"].lower()) for t in TRAITS]]
    ]
