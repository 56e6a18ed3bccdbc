"""The NRC Valence, Arousal and Dominance lexicon (Mohammad 2018)."""

from collections.abc import Mapping

import numpy as np

from mien import MienError
from mien.model.bundle import Array
from mien.tables import read_table
from trainer.sources import corpus_file

_SCALES = ("valence", "arousal", "dominance")
#: How RoBERTa's tokens begin a word.
_SPACE = "\u0120"


def token_vad(vocabulary: Mapping[str, int], data: str | None) -> Array:
    """[token, 3] from 0 to 1, and NaN for a token that is not a word of the lexicon.

    Looking up BERT's tokens, rather than whole words, gives the counts of the HADE paper's section 5.1.
    """
    path = corpus_file(data, "nrc-vad", "NRC-VAD-Lexicon.txt")
    table = np.full((max(vocabulary.values()) + 1, len(_SCALES)), np.nan)
    start = _SPACE if _SPACE + "the" in vocabulary else ""
    for row in read_table(path, *_SCALES):
        if (word := start + (row["word"] or row["term"])) in vocabulary:
            table[vocabulary[word]] = [row.number(scale) for scale in _SCALES]
    if np.isnan(table).all():
        raise MienError(f"The `word` column of {path} holds none of the encoder's tokens.")
    # Version 2 runs from -1 to 1.
    return (table + 1) / 2 if np.nanmin(table) < 0 else table
