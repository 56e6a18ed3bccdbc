"""Simpler judges to stand beside a model. Each gives five numbers for each speaker."""

import logging
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mien.model.batching import pad, split_into_pieces
from mien.model.bundle import Array
from mien.model.config import Architecture
from trainer.affect import Lexicon
from trainer.corpora.self_reports import per_person, persuasion_for_good
from trainer.examples import Example, in_split
from trainer.pretrained import build_model
from trainer.recipes import RECIPES, Recipe
from trainer.sources import MissingSourceError

log = logging.getLogger(__name__)

Judge = Callable[[list[str]], Array]

#: One number stands for all five traits, with neuroticism reversed.
_DESIRABLE = np.array([1, 1, 1, 1, -1])
_MINILM_TOKENS = 128


def baseline_scores(examples: Sequence[Example], data: str | None, *, fitted: bool) -> dict[str, Array]:
    """With `fitted`, also the slower ones, fitted to Persuasion for Good's training users."""
    texts = [" ".join(example.said) for example in examples]
    return {name: judge(texts) for name in (_ALL if fitted else _UNFITTED) if (judge := _built(name, data))}


@cache
def _built(name: str, data: str | None) -> Judge | None:
    try:
        return _ALL[name](data)
    except MissingSourceError as error:
        log.warning("Leaving out the baseline %r. %s", name, error)
        return None


def _valence(data: str | None) -> Judge:
    lexicon = Lexicon(data)
    return lambda texts: np.outer(
        np.nan_to_num([lexicon.vad(text)[0] for text in texts], nan=0.5), _DESIRABLE
    )


def _length(data: str | None) -> Judge:
    return lambda texts: np.outer(np.log([len(text.split()) for text in texts]), _DESIRABLE)


def _tfidf(data: str | None) -> Judge:
    return tfidf_ridge(_persuasion_users(data))


def tfidf_ridge(speakers: Sequence[Example]) -> Judge:
    return _ridge(TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), speakers)


def _minilm(data: str | None) -> Judge:
    model, tokenizer = build_model(Recipe(RECIPES["chat"].encoder, Architecture(pooling="mean")))
    model.eval()

    @torch.inference_mode()
    def embed(texts: list[str]) -> Array:
        openings = [pieces[0].tokens for pieces in split_into_pieces(tokenizer, texts, _MINILM_TOKENS)]
        batches = (pad(openings[start : start + 32]) for start in range(0, len(openings), 32))
        vectors = torch.cat([model.utterance.pool(*map(torch.from_numpy, batch)) for batch in batches])
        return torch.nn.functional.normalize(vectors).numpy()

    return _ridge(FunctionTransformer(embed), _persuasion_users(data))


def _persuasion_users(data: str | None) -> list[Example]:
    return per_person(in_split(persuasion_for_good(data), "train"))


def _ridge(features: object, speakers: Sequence[Example]) -> Judge:
    """A missing label is taken as average, which scales the predictions and so leaves r alone."""
    labels = np.nan_to_num([speaker.traits for speaker in speakers], nan=0.5)
    pipeline = make_pipeline(features, RidgeCV(np.geomspace(0.1, 100, 7)))
    judge: Judge = pipeline.fit([" ".join(speaker.said) for speaker in speakers], labels).predict
    return judge


_UNFITTED = {"VADER valence": _valence, "word count": _length}
_ALL = _UNFITTED | {"ridge on TF-IDF": _tfidf, "ridge on MiniLM": _minilm}
