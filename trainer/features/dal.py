"""An and Levitan's 19 features from Whissell's Dictionary of Affect in Language."""

from collections.abc import Sequence

import numpy as np

from mien.model.bundle import Array
from mien.tables import read_table
from trainer.sources import corpus_file

_SCALES = ("pleasantness", "activation", "imagery")
_STATISTICS = (np.mean, np.min, np.max, np.median, np.std, np.var)


def dal_features(texts: Sequence[Sequence[str]], data: str | None) -> Array:
    """Six statistics of each scale, NaN for a text with no known word, then the number of known words."""
    rows = read_table(corpus_file(data, "dal", "DAL_v2009.csv"), "word", *_SCALES)
    ratings = {row["word"].lower(): [row.number(scale) for scale in _SCALES] for row in rows}
    features = np.full((len(texts), len(_STATISTICS) * len(_SCALES) + 1), np.nan)
    for row, words in zip(features, texts, strict=True):
        known = np.array([ratings[word] for word in words if word in ratings])
        if len(known):
            row[:-1] = np.concatenate([statistic(known, axis=0) for statistic in _STATISTICS])
        row[-1] = len(known)
    return features
