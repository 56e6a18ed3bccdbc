"""An and Levitan's feature sets (section 4.1) for one dataset, each computed once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import MienError
from mien.errors import needs_extra
from mien.model.bundle import Array
from trainer.examples import Example
from trainer.features.dal import dal_features
from trainer.features.liwc import liwc_features, read_dic, stand_in_categories
from trainer.features.vectors import Vectors, embedding_table, mean_vectors, read_vectors
from trainer.features.words import spoken_words, words_of
from trainer.options import Options
from trainer.recipes import RECIPES

#: In standard deviations. A rare word category can otherwise be fifty from its mean.
_LIMIT = 5


class FeatureSet(NamedTuple):
    kind: str
    #: [example, feature], NaN where unknown.
    values: Array
    stand_ins: tuple[str, ...] = ()


class Features:
    def __init__(self, corpora: Sequence[Sequence[Example]], options: Options) -> None:
        """With several corpora, only what all of them have can be used."""
        self.examples, self.options = [example for corpus in corpora for example in corpus], options
        self.has_text = all(any(e.said for e in corpus) for corpus in corpora)
        self.has_recordings = all(any(e.recordings for e in corpus) for corpus in corpora)
        self.has_sound = self.has_recordings or all(any(e.acoustics for e in corpus) for corpus in corpora)

    @cached_property
    def words(self) -> list[list[str]]:
        return [spoken_words(example) for example in self.examples]

    @cached_property
    def vectors(self) -> list[Vectors]:
        texts = {text for example in self.examples for _, text in example.turns}
        if not (wanted := {word for text in texts for word in words_of(text)}):
            raise MienError("The corpus's texts hold no words.")
        files = [read_vectors(Path(path), wanted) for path in self.options.vectors]
        return files or [embedding_table(self._table_encoder, wanted)]

    @property
    def vectors_stand_in(self) -> tuple[str, ...]:
        if self.options.vectors:
            return ()
        return (f"the embedding table of {Path(self._table_encoder).name}, for GloVe and word2vec",)

    @cached_property
    def sets(self) -> list[FeatureSet]:
        at_hand = ["acoustic"] * self.has_sound + ["liwc", "dal", "vectors"] * self.has_text
        if lacking := [kind for kind in self.options.features if kind not in at_hand]:
            raise MienError(
                f"--features {lacking[0]} needs {'audio' if lacking[0] == 'acoustic' else 'text'}."
            )
        kinds = [kind for kind in at_hand if kind in (self.options.features or at_hand)]
        return [found for kind in kinds for found in self._of_kind(kind)]

    @property
    def stand_ins(self) -> tuple[str, ...]:
        return tuple(stand_in for found in self.sets for stand_in in found.stand_ins)

    @cached_property
    def acoustic(self) -> FeatureSet:
        if not self.has_recordings:
            values = np.array([example.acoustics for example in self.examples])
            return FeatureSet(
                "acoustic", values, (f"the corpus's {values.shape[1]} audio features, for IS09",)
            )
        with needs_extra("audio"):
            from trainer.features.acoustic import is09_features
        return FeatureSet("acoustic", is09_features(self.examples))

    def _of_kind(self, kind: str) -> list[FeatureSet]:
        if kind == "acoustic":
            return [self.acoustic]
        if kind == "dal":
            return [FeatureSet(kind, dal_features(self.words, self.options.data))]
        if kind == "vectors":
            return [
                FeatureSet(kind, mean_vectors(self.words, v), self.vectors_stand_in) for v in self.vectors
            ]
        if self.options.liwc:
            return [FeatureSet(kind, liwc_features(self.words, read_dic(Path(self.options.liwc))))]
        values = liwc_features(self.words, stand_in_categories(self.options.data))
        return [FeatureSet(kind, values, ("Empath and function-word lists, for LIWC",))]

    @property
    def _table_encoder(self) -> str:
        return self.options.encoder or RECIPES["chat"].encoder


def standardised(values: Array, train: Array) -> Array:
    """By the training rows alone. What is unknown becomes their mean."""
    known = np.ma.masked_invalid(values[train])
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    scaled = (values - centre) / np.where(spread > 1e-9, spread, np.inf)
    return np.asarray(np.nan_to_num(scaled).clip(-_LIMIT, _LIMIT), np.float32)
