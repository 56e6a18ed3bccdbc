"""The acoustic branch of An and Levitan's late-fusion MLP (section 4.2), with an output for each trait."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from mien.estimates import TRAITS
from mien.voice.sound import FEATURES

WIDTHS = (512, 256, 512)
#: In standard deviations. No odd feature, as of a very short sound, can then carry a reading away.
_FEATURE_LIMIT = 3.0


def sigmoid_layers(features: int, widths: Sequence[int]) -> nn.Sequential:
    pairs = pairwise((features, *widths))
    return nn.Sequential(*(layer for sizes in pairs for layer in (nn.Linear(*sizes), nn.Sigmoid())))


class VoiceMlp(nn.Module):
    centre: Tensor
    scale: Tensor
    #: How much each feature is listened to. Set before training, which has too few clips to learn it.
    gate: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(FEATURES))
        self.register_buffer("scale", torch.ones(FEATURES))
        self.register_buffer("gate", torch.ones(FEATURES))
        self.hidden, self.output = sigmoid_layers(FEATURES, WIDTHS), nn.Linear(WIDTHS[-1], len(TRAITS))

    def forward(self, features: Tensor) -> Tensor:
        return self.rate(self.prepare(features))

    def prepare(self, features: Tensor) -> Tensor:
        return self.gate * _FEATURE_LIMIT * torch.tanh((features - self.centre) * self.scale / _FEATURE_LIMIT)

    def rate(self, prepared: Tensor) -> Tensor:
        ratings: Tensor = self.output(self.hidden(prepared))
        return ratings
