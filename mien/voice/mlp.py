"""The acoustic branch of An and Levitan's late-fusion MLP (section 4.2), with an output for each trait."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from mien.estimates import TRAITS
from mien.voice.sound import FEATURES

WIDTHS = (512, 256, 512)
#: In standard deviations. No odd feature, as of a very short sound, can then carry a reading away.
_FEATURE_LIMIT = 3.0


class VoiceMlp(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, input_dropout: float = 0.0, dropout: float = 0.0) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(FEATURES))
        self.register_buffer("scale", torch.ones(FEATURES))
        layers: list[nn.Module] = [nn.Dropout(input_dropout)]
        for inputs, outputs in pairwise((FEATURES, *WIDTHS)):
            layers += [nn.Linear(inputs, outputs), nn.Tanh(), nn.Dropout(dropout)]
        self.layers = nn.Sequential(*layers, nn.Linear(WIDTHS[-1], len(TRAITS)))

    def forward(self, features: Tensor) -> Tensor:
        standard = (features - self.centre) * self.scale
        ratings: Tensor = self.layers(_FEATURE_LIMIT * torch.tanh(standard / _FEATURE_LIMIT))
        return ratings
