"""Make a model's int8 scores agree with its fp32 scores."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch

from mien import Estimator
from mien.model.config import LINEAR_LAYERS
from mien.model.export import save_config
from mien.model.hade import Hade
from mien.model.quantize import round_for_int8
from trainer.examples import Example
from trainer.scoring import as_turns, scores

log = logging.getLogger(__name__)

# Mien promises 0.05, and 0.01 on average. The margin is for all the turns outside this sample.
_LARGEST_GAP = 0.025
_MEAN_GAP = 0.005
_SPEAKERS = 150


def round_weights(model: Hade) -> None:
    """Give every device the weights that int8 can hold, so that they differ only in their activations."""
    for name, layer in model.utterance.bert.encoder.named_modules():
        if isinstance(layer, torch.nn.Linear) and name.endswith(LINEAR_LAYERS):
            weights = layer.weight.detach()
            weights.copy_(torch.from_numpy(round_for_int8(weights.cpu().numpy())))


def choose_int8_layers(folder: Path, speakers: Sequence[Example]) -> None:
    """Return one kind of layer after another to fp32, until the scores are close to PyTorch's."""
    turns = list(as_turns(speakers[:: len(speakers) // _SPEAKERS + 1]))
    reference = Estimator(folder, "cpu-fp32")
    exact = scores(reference.score(turns))
    for spared in range(len(LINEAR_LAYERS) + 1):
        layers = LINEAR_LAYERS[spared:]
        save_config(folder, msgspec.structs.replace(reference.config, int8_layers=layers))
        gaps = np.abs(scores(Estimator(folder, "cpu").score(turns)) - exact)
        log.info("With %s in int8, scores move by %.4f, at most %.3f", list(layers), gaps.mean(), gaps.max())
        if gaps.max() <= _LARGEST_GAP and gaps.mean() <= _MEAN_GAP:
            return
