"""HADE's training step as its paper describes it: 20 turns of 64 tokens, through all of BERT, each time."""

import copy

import numpy as np
import torch
from torch import Tensor

from mien.model.bundle import Array
from trainer.losses import cross_entropy
from trainer.models.descent import Network
from trainer.models.encoder import sent
from trainer.models.transformer import Transformer
from trainer.models.views import PAPER


class PaddedHade(Network):
    """It starts from the weights of `ours`. BERT is `transformers`' own, with nothing cached or left out."""

    def __init__(self, ours: Transformer) -> None:
        super().__init__()
        self.inputs, self.token_vad = ours.inputs, ours.token_vad
        self.bert = copy.deepcopy(ours.inputs.encoder.lower)
        self.bert.encoder.layer.append(copy.deepcopy(ours.last.layer))
        self.bert.pooler = copy.deepcopy(ours.last.pooler)
        self.project, self.flow, self.vad = map(copy.deepcopy, (ours.project, ours.flow, ours.vad))

    def loss(self, rows: Array, labels: Tensor, epoch: int) -> Tensor:
        """The first stage's: equations 2 and 3."""
        assert self.token_vad is not None
        tokens = np.zeros((len(rows), PAPER.window, PAPER.max_tokens), np.int64)
        mask, own = np.zeros(tokens.shape, bool), np.zeros(tokens.shape[:2], bool)
        for dialog, row in enumerate(rows):
            for turn, number in enumerate(self.inputs.numbers[row]):
                ids, said, _ = self.inputs.sequences[number]
                tokens[dialog, turn, : len(ids)], mask[dialog, turn, : len(ids)] = ids, True
                own[dialog, turn] = said[-1]
        encoded = self.bert(sent(tokens).flatten(0, 1), sent(mask).flatten(0, 1))
        pooled = encoded.pooler_output.unflatten(0, own.shape)
        logits = self.flow(self.project(pooled), sent(own), sent(mask[..., 0]))

        targets = sent(np.where(mask[..., None], self.token_vad[tokens], np.nan)).float().nanmean(dim=2)
        rated = ~targets[..., 0].isnan()
        vad_loss = torch.abs(self.vad(pooled)[rated] - targets[rated]).sum(dim=1).mean()
        return cross_entropy(logits, labels) + vad_loss
