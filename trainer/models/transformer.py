"""HADE, its ablations and the RoBERTa baselines: one network, with parts switched on and off."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mien import TRAITS
from mien.model.batching import group_by_length, pad
from mien.model.bundle import Array
from mien.model.hade import DialogFlow, turn_projection
from trainer.corpora.labels import known_mean
from trainer.examples import Example
from trainer.losses import cross_entropy, vad_error
from trainer.models.descent import Network
from trainer.models.encoder import Encoder, Tokens, run_lower, sent
from trainer.models.last_layer import LastLayer
from trainer.models.views import PAPER, View, each_turn

FIRST_STAGE_EPOCHS = 3
_GROUP_TOKENS = 1024


@dataclass(frozen=True)
class Variant:
    view: View
    #: How NRC-VAD comes in: as a second task, or added to the embeddings.
    vad: Literal["task", "embedding"] | None = None
    #: Whether the lower layers run at each step, and if so whether they train.
    lower: Literal["cached", "frozen", "trained"] = "cached"


class Inputs:
    """A dataset as one view lays it out. Every fold, trait and variant with that view shares it."""

    def __init__(self, encoder: Encoder, examples: list[Example], view: View) -> None:
        self.encoder = encoder
        by_example = [view(encoder, example) for example in examples]
        self.sequences = [tokens for sequences in by_example for tokens in sequences]
        ends = np.cumsum([len(sequences) for sequences in by_example])
        #: The numbers of each example's sequences.
        self.numbers: list[Array] = np.split(np.arange(len(self.sequences)), ends[:-1])
        self.states: list[Tensor] = []

    def cache_states(self) -> None:
        self.states = self.states or self.encoder.frozen_states(self.sequences)


class Transformer(Network):
    def __init__(self, inputs: Inputs, variant: Variant, token_vad: Array | None = None) -> None:
        """`token_vad` is NRC-VAD's entry for each token of the vocabulary, or NaN."""
        super().__init__()
        self.inputs, self.variant, self.token_vad = inputs, variant, token_vad
        encoder, width = inputs.encoder, inputs.encoder.config.hidden_size
        if variant.lower != "cached":
            self.lower = copy.deepcopy(encoder.lower).requires_grad_(variant.lower == "trained")
        self.last = LastLayer(encoder)
        if variant.view is each_turn:
            self.project, self.flow = turn_projection(width, PAPER), DialogFlow(PAPER)
        else:
            self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, len(TRAITS)))
        if variant.vad:
            self.vad = nn.Linear(width, 3) if variant.vad == "task" else nn.Linear(3, width)
            # From a random start, its error swamps the traits' and the model barely learns.
            nn.init.zeros_(self.vad.weight)
            nn.init.constant_(self.vad.bias, 0.5 * (variant.vad == "task"))

    def forward(self, rows: Array) -> Tensor:
        return self._traits(rows, self._pooled(self._numbers(rows)))

    def loss(self, rows: Array, labels: Tensor, epoch: int) -> Tensor:
        """Equation 2, and in the first stage equation 3."""
        numbers = self._numbers(rows)
        pooled = self._pooled(numbers)
        loss = cross_entropy(self._traits(rows, pooled), labels)
        if self.variant.vad == "task" and epoch <= FIRST_STAGE_EPOCHS:
            # A mean, where equation 3 has a sum, which would measure little but length.
            targets = known_mean(self._word_vad(numbers).swapaxes(0, 1))
            loss = loss + 3 * vad_error(self.vad(pooled).float(), targets.tolist())
        return loss

    def _numbers(self, rows: Iterable[int]) -> list[int]:
        return [number for row in rows for number in self.inputs.numbers[row].tolist()]

    def _sequences(self, numbers: list[int]) -> list[Tokens]:
        return [self.inputs.sequences[number] for number in numbers]

    def _word_vad(self, numbers: list[int]) -> Array:
        assert self.token_vad is not None
        tokens, mask = pad([tokens.ids for tokens in self._sequences(numbers)])
        return np.where(mask[..., None], self.token_vad[tokens], np.nan)

    def _pooled(self, numbers: list[int]) -> Tensor:
        groups = list(group_by_length([len(t.ids) for t in self._sequences(numbers)], _GROUP_TOKENS))
        pooled: Tensor = self.last([self._states([numbers[index] for index in group]) for group in groups])
        return pooled[sent(np.concatenate(groups).argsort())]

    def _states(self, numbers: list[int]) -> tuple[Tensor, Tensor]:
        """What enters the last layer, and its mask."""
        sequences, added = self._sequences(numbers), None
        if self.variant.vad == "embedding":
            added = self.vad(sent(np.nan_to_num(self._word_vad(numbers), nan=0.5)).float())
        if self.variant.lower != "cached":
            return run_lower(self.lower, [t.ids for t in sequences], [t.segments for t in sequences], added)
        lengths = np.array([len(tokens.ids) for tokens in sequences])
        mask = sent(np.arange(lengths.max()) < lengths[:, None])
        states = pad_sequence([self.inputs.states[n] for n in numbers], batch_first=True).to(mask.device)
        return states if added is None else states + added, mask

    def _traits(self, rows: Array, pooled: Tensor) -> Tensor:
        if self.variant.view is not each_turn:
            return cast(Tensor, self.head(pooled))
        own, mask = pad([[t.own[-1] for t in self._sequences(self._numbers([row]))] for row in rows])
        places = (mask.cumsum() - 1).reshape(mask.shape)
        return cast(Tensor, self.flow(self.project(pooled)[sent(places)], sent(own).bool(), sent(mask)))
