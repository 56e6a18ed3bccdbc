"""Targets for the VAD head: valence, arousal and dominance from 0 to 1, NaN where unknown."""

from collections.abc import Sequence
from math import nan
from statistics import fmean
from string import punctuation

from mien.tables import read_table
from trainer.examples import from_rating
from trainer.sources import corpus_file

Vad = Sequence[float]


def load_emobank(data: str | None, split: str) -> list[tuple[str, Vad]]:
    """Sentences that people rated from 1 to 5."""
    return [
        (row["text"], [from_rating(row.number(column), 5) for column in "vad"])
        for row in read_table(corpus_file(data, "emobank", "emobank.csv"), "split", "text", *"vad")
        if row["split"].lower() == split
    ]


class Lexicon:
    """Labels a turn from its words, as the paper does. VADER stands in for NRC-VAD, which may not ship."""

    def __init__(self, data: str | None) -> None:
        lines = corpus_file(data, "vader", "vader_lexicon.txt").read_text("utf-8").splitlines()
        entries = (line.split("\t") for line in lines if line)
        self._valence = {word: (float(rating) + 4) / 8 for word, rating, *_ in entries}

    def vad(self, text: str) -> Vad:
        words = (
            token if token in self._valence else token.strip(punctuation) for token in text.lower().split()
        )
        known = [self._valence[word] for word in words if word in self._valence]
        # A mean, where equation 3 has a sum, keeps the target independent of length.
        return (fmean(known) if known else nan, nan, nan)
