"""Word categories in the manner of LIWC, and An and Levitan's features of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from mien import MienError
from mien.model.bundle import Array
from trainer.sources import OWN_DATA, corpus_file

#: Each category's words. One that ends in * stands for any ending.
Categories = Mapping[str, Iterable[str]]

#: Those nearest to LIWC's content categories. With the 24 lists of function words they make 64.
FROM_EMPATH = (
    "positive_emotion negative_emotion nervousness anger sadness fear joy affection optimism shame "
    "swearing_terms family friends children communication speaking hearing appearance pain body health "
    "sexual eating sleep movement traveling work school achievement leisure party music sports home money "
    "religion death help violence confusion"
)
#: In LIWC2007, what a word means beside certain others: `(02 134)125/464` and `<of>131/125`.
_IN_CONTEXT = re.compile(r"(\([\d ]*\)|<[^>]*>)\d+/?")


def read_dic(path: Path) -> Categories:
    """A `%` line, `id name` lines, a `%` line, then a word and its ids on each line."""
    names: dict[int, str] = {}
    categories: dict[str, list[str]] = {}
    section = 0
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        fields = _IN_CONTEXT.sub("", line).split()
        if fields == ["%"]:
            section += 1
        elif fields and section == 1:
            if not fields[0].isdecimal() or len(fields) < 2:
                raise MienError(f"{path}, line {number}: expected a category's id and name, or %.")
            names[int(fields[0])] = " ".join(fields)
            categories[" ".join(fields)] = []
        elif fields and section > 1:
            ids = [int(field) for field in fields[1:] if field.isdecimal()]
            if not ids or set(ids) - names.keys():
                raise MienError(f"{path}, line {number}: expected a word and the ids of listed categories.")
            if len(ids) == len(fields) - 1:  # not a phrase
                for category in ids:
                    categories[names[category]].append(fields[0].lower())
    if not any(categories.values()):
        raise MienError(f"{path} is not a LIWC dictionary in UTF-8: %, the categories, %, then the words.")
    return categories


def stand_in_categories(data: str | None) -> Categories:
    def lists(path: Path) -> dict[str, list[str]]:
        lines = (line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip())
        return {name: words for name, *words in lines}

    empath = lists(path := corpus_file(data, "empath", "categories.tsv"))
    if missing := [name for name in FROM_EMPATH.split() if name not in empath]:
        raise MienError(f"{path} lacks Empath's category {missing[0]}.")
    return lists(OWN_DATA / "function-words.txt") | {name: empath[name] for name in FROM_EMPATH.split()}


def liwc_features(texts: Sequence[Sequence[str]], categories: Categories) -> Array:
    """Each category's share of all words and of categorised words, then those two counts: 130 for 64."""
    entries: dict[str, set[int]] = defaultdict(set)
    for place, listed in enumerate(categories.values()):
        for entry in listed:
            entries[entry].add(place)
    longest = max(map(len, entries))

    @cache
    def places(word: str) -> list[int]:
        """A whole word's entry comes first, then the longest stem's."""
        stems = (f"{word[:end]}*" for end in range(min(len(word), longest), 0, -1))
        return next((list(entries[entry]) for entry in (word, *stems) if entry in entries), [])

    counts, totals = np.zeros((len(texts), len(categories))), np.zeros((len(texts), 2))
    for found, total, words in zip(counts, totals, texts, strict=True):
        for word, times in Counter(words).items():
            if its := places(word):
                found[its] += times
                total[0] += times
        total[1] = len(words)
    return np.hstack([counts / totals[:, 1:].clip(1), counts / totals[:, :1].clip(1), totals])
