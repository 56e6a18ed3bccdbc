"""An and Levitan's two multilayer perceptrons (section 4.2)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mien import TRAITS
from mien.model.bundle import Array
from mien.voice.mlp import WIDTHS, sigmoid_layers
from trainer.features.sets import FeatureSet, standardised
from trainer.losses import squared_error
from trainer.models.descent import Network
from trainer.models.encoder import sent

_BOTTLENECK = (2048, 1024, 512, 1024, 2048)
_BRANCHES = {"acoustic": WIDTHS, "liwc": WIDTHS, "dal": (256, 128, 256), "vectors": (256, 128, 256)}


def _layers(features: int, widths: Sequence[int]) -> nn.Sequential:
    layers = sigmoid_layers(features, widths)
    # A sigmoid's slope is a quarter at most. From PyTorch's start, no signal gets through five of them.
    for layer in layers.children():
        if isinstance(layer, nn.Linear) and layer is not layers[0]:
            nn.init.xavier_uniform_(layer.weight, gain=4)
    return layers


class EarlyFusion(Network):
    """MLP-1: all the features side by side."""

    def __init__(self, sets: Sequence[FeatureSet], train: Array) -> None:
        super().__init__()
        self.features = sent(standardised(np.hstack([found.values for found in sets]), train))
        self.hidden = _layers(self.features.shape[1], _BOTTLENECK)
        self.head = nn.Linear(_BOTTLENECK[-1], len(TRAITS))

    def forward(self, rows: Array) -> Tensor:
        logits: Tensor = self.head(self.hidden(self.features[rows]))
        return logits

    def loss(self, rows: Array, labels: Tensor, epoch: int) -> Tensor:
        return squared_error(self(rows), labels)


class LateFusion(Network):
    """MLP-2: a network for each feature set, and an output layer over their last layers.

    The paper trains the networks first. Here each learns from its own loss alone while the output layer
    learns beside them, so that every epoch gives a whole model.
    """

    def __init__(self, sets: Sequence[FeatureSet], train: Array) -> None:
        super().__init__()
        self.features = [sent(standardised(found.values, train)) for found in sets]
        self.branches = nn.ModuleList(_layers(s.values.shape[1], _BRANCHES[s.kind]) for s in sets)
        widths = [_BRANCHES[found.kind][-1] for found in sets]
        self.own_heads = nn.ModuleList(nn.Linear(width, len(TRAITS)) for width in widths)
        self.head = nn.Linear(sum(widths), len(TRAITS))

    def forward(self, rows: Array) -> Tensor:
        logits: Tensor = self.head(torch.cat(self._last_layers(rows), dim=1))
        return logits

    def loss(self, rows: Array, labels: Tensor, epoch: int) -> Tensor:
        lasts = self._last_layers(rows)
        own = (squared_error(head(last), labels) for head, last in zip(self.own_heads, lasts, strict=True))
        return sum(own, squared_error(self.head(torch.cat(lasts, dim=1).detach()), labels))

    def _last_layers(self, rows: Array) -> list[Tensor]:
        return [branch(values[rows]) for branch, values in zip(self.branches, self.features, strict=True)]
