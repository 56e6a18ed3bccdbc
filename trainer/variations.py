"""Endless new turns made from a few, so that a student meets its teacher's whole vocabulary."""

import re
from collections.abc import Mapping, Sequence
from random import Random

import torch
from tokenizers import Tokenizer
from torch import Tensor

from trainer.rewording import as_recognised, swap_gender
from trainer.sampling import draw_examples

_NEIGHBOURS = 30
_MOST_WORDS = 50
_WORD = re.compile(r"[A-Za-z]{3,}(?!['\u2019\w])")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


class Variations:
    def __init__(
        self, corpora: Mapping[str, Sequence[str]], tokenizer: Tokenizer, embeddings: Tensor
    ) -> None:
        self._corpora = corpora
        vocabulary = tokenizer.get_vocab()
        self._words = sorted(word for word in vocabulary if word.isalpha() and word.isascii())
        rows = embeddings.detach()[[vocabulary[word] for word in self._words]]
        rows = torch.nn.functional.normalize(rows - rows.mean(0))
        count = min(_NEIGHBOURS, len(rows))
        nearest = torch.cat([(part @ rows.T).topk(count).indices for part in rows.split(1024)])
        self._neighbours = dict(zip(self._words, nearest.tolist(), strict=True))

    def draw(self, count: int, random: Random) -> list[str]:
        return [self._varied(random) for _ in range(count)]

    def _varied(self, random: Random) -> str:
        text, second = draw_examples(self._corpora, 2, random)
        if random.random() < 0.35:
            sentences = [_SENTENCE_END.split(said) for said in (text, second)]
            text = " ".join(map(random.choice, sentences[: random.randint(1, 2)]))
        words = text.split()
        text = " ".join(words[random.randint(0, max(0, len(words) - _MOST_WORDS)) :][:_MOST_WORDS])
        share = random.choice([0, 0.1, 0.2, 0.4])
        text = _WORD.sub(
            lambda word: self._other(word[0], random) if random.random() < share else word[0], text
        )
        text = swap_gender(text) if random.random() < 0.5 else text
        return as_recognised(text) if random.random() < 0.08 else text

    def _other(self, word: str, random: Random) -> str:
        """Mostly a word of like meaning; else any word."""
        near = self._neighbours.get(word.lower()) if random.random() < 0.7 else None
        other = self._words[random.choice(near)] if near else random.choice(self._words)
        return other.upper() if word.isupper() else other.title() if word.istitle() else other
