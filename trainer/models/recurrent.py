"""The two models that read word by word: HAN (Yang et al. 2016) and An and Levitan's WE-LSTM."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from mien import TRAITS
from mien.model.batching import pad
from mien.model.bundle import Array
from trainer.examples import Example
from trainer.features.vectors import Vectors, width_of
from trainer.features.words import words_of
from trainer.losses import squared_error
from trainer.models.descent import Network
from trainer.models.encoder import sent
from trainer.models.views import PAPER, named_turns

_LSTM_WORDS, _LSTM_WIDTH = 60, 256
_GRU_WIDTH = 50


class Vocabulary:
    """Numbered texts, and their words' first vectors. Number 0 stands for a text with no words."""

    def __init__(self, texts: Iterable[Sequence[str]], vectors: Vectors) -> None:
        numbers = {"": 0}
        self.texts = [[numbers.setdefault(word, len(numbers)) for word in words] or [0] for words in texts]
        spread = float(np.std(list(vectors.values())))
        table = np.random.default_rng(0).normal(0, spread, (len(numbers), width_of(vectors)))
        for word in numbers.keys() & vectors.keys():
            table[numbers[word]] = vectors[word]
        # To about GloVe's size, which a transformer's table is far below.
        self._table = torch.tensor(table * 0.4 / spread, dtype=torch.float32)

    def embedding(self) -> nn.Embedding:
        embedding: nn.Embedding = nn.Embedding.from_pretrained(self._table.clone(), freeze=False)
        return embedding


def lstm_vocabulary(words: Iterable[Sequence[str]], vectors: Vectors) -> Vocabulary:
    return Vocabulary((text[:_LSTM_WORDS] for text in words), vectors)


class WordLstm(Network):
    """Section 4.3."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.texts, self.words = vocabulary.texts, vocabulary.embedding()
        self.lstm = nn.LSTM(self.words.embedding_dim, _LSTM_WIDTH, batch_first=True)
        self.head = nn.Linear(_LSTM_WIDTH, len(TRAITS))

    def forward(self, rows: Array) -> Tensor:
        words, mask = map(sent, pad([self.texts[row] for row in rows]))
        states, _ = self.lstm(self.words(words))
        logits: Tensor = self.head(states[torch.arange(len(rows)), mask.sum(1) - 1])
        return logits

    def loss(self, rows: Array, labels: Tensor, epoch: int) -> Tensor:
        return squared_error(self(rows), labels)


class Dialogs:
    def __init__(self, examples: Sequence[Example], vectors: Vectors) -> None:
        dialogs = [named_turns(example) for example in examples]
        turns = (words_of(turn)[: PAPER.max_tokens] for dialog in dialogs for turn in dialog)
        self.vocabulary = Vocabulary(turns, vectors)
        texts = iter(self.vocabulary.texts)
        self.turns = [[next(texts) for _ in dialog] or [[0]] for dialog in dialogs]


class _Attend(nn.Module):
    """A GRU in each direction, and attention over its states."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, _GRU_WIDTH, bidirectional=True)
        width = 2 * _GRU_WIDTH
        self.score = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))

    def forward(self, table: Tensor, sequences: Sequence[Sequence[int]]) -> Tensor:
        """`sequences` name rows of `table`."""
        rows, mask = map(sent, pad(sequences))
        packed = pack_padded_sequence(rows, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        with torch.autocast(table.device.type, enabled=False):  # its steps are too small to gain
            states, _ = self.gru(packed._replace(data=torch.embedding(table.float(), packed.data)))
        scores, _ = pad_packed_sequence(
            states._replace(data=self.score(states.data).float()), True, -torch.inf
        )
        return (scores.softmax(1) * pad_packed_sequence(states, batch_first=True)[0]).sum(1)


class Han(Network):
    def __init__(self, dialogs: Dialogs) -> None:
        super().__init__()
        self.dialogs, self.words = dialogs.turns, dialogs.vocabulary.embedding()
        self.over_words, self.over_turns = _Attend(self.words.embedding_dim), _Attend(2 * _GRU_WIDTH)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * _GRU_WIDTH, len(TRAITS)))

    def forward(self, rows: Array) -> Tensor:
        dialogs = [self.dialogs[row] for row in rows]
        turns = self.over_words(self.words.weight, [turn for dialog in dialogs for turn in dialog])
        places = iter(range(len(turns)))
        logits: Tensor = self.head(self.over_turns(turns, [[next(places) for _ in d] for d in dialogs]))
        return logits
