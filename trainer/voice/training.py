"""Train the MLP, and choose its epochs without a look at the speakers that it will be tested on."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mien.model.bundle import Array
from mien.voice.mlp import VoiceMlp
from trainer.evaluation.tables import correlations
from trainer.voice.views import Views

#: The paper trains for 100, with Adam at 0.001 and a squared error, as here.
EPOCHS = (40, 70, 100)
_INNER_FOLDS = 3
_BATCH = 64
#: Added to the prepared features, whose spread is about 1.
_NOISE = 1.5
#: The weights of scoring alike through any channel, and of a short excerpt beside its whole clip.
_ALIKE, _SHORT = 30, 0.3
#: Pitch is a cue to some traits and also to sex, so the model would widen the raters' gap between women
#: and men. This is the weight of keeping it to half of theirs, as its outputs are about half as spread.
_EVEN = 5


class Rated(NamedTuple):
    views: Views
    #: [recording, trait], NaN where unknown.
    ratings: Array
    speakers: Array
    sexes: Array

    def take(self, rows: Array) -> "Rated":
        return Rated(self.views.take(rows), self.ratings[rows], self.speakers[rows], self.sexes[rows])

    def folds(self, count: int, seed: int) -> Iterator[tuple[Array, Array]]:
        """No speaker is on both sides."""
        yield from GroupKFold(count, shuffle=True, random_state=seed).split(
            self.ratings, groups=self.speakers
        )


def fit_mlp(rated: Rated, seed: int) -> VoiceMlp:
    outputs = np.zeros((len(EPOCHS), *rated.ratings.shape))
    for inner, held in rated.folds(_INNER_FOLDS, seed):
        outputs[:, held] = [
            predict(m, rated.views.plain[held]) for m in _train(rated.take(inner), EPOCHS, seed)
        ]
    best = np.argmax([correlations(found, rated.ratings).mean() for found in outputs])
    [model] = _train(rated, [EPOCHS[best]], seed)
    return model


@torch.no_grad()
def predict(model: VoiceMlp, features: Array) -> Array:
    return np.asarray(model(_tensor(features)).numpy())


def _train(rated: Rated, epochs: Sequence[int], seed: int) -> list[VoiceMlp]:
    """The model after each of those numbers of epochs."""
    torch.manual_seed(seed)
    model, ratings = VoiceMlp(), _tensor(standard(rated.ratings))
    _set_inputs(model, rated)
    plain, channels, short = (model.prepare(_tensor(view)) for view in rated.views[:3])
    # A presenter with a dozen clips is still one voice.
    clips = Counter(rated.speakers.tolist())
    weights = _tensor(np.array([[clips[speaker] ** -0.5] for speaker in rated.speakers.tolist()]))
    known = _tensor(~np.isnan(rated.ratings))
    weights = weights / weights.mean() * known
    sexes = _tensor(standard(rated.sexes)[:, None]) * known

    optimiser = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=0.1, fused=True)
    average, kept = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.97)), []
    leaning = torch.zeros(ratings.shape[1])
    for epoch in range(1, max(epochs) + 1):
        for rows in torch.randperm(len(plain)).split(_BATCH):
            others = [views[rows, torch.randint(views.shape[1], rows.shape)] for views in (channels, short)]
            whole, carried, cut = model.rate(
                torch.stack([plain[rows], *others]) + _NOISE * torch.randn_like(plain[rows])
            )
            errors = ((whole + carried) / 2 - ratings[rows]) ** 2 + _SHORT * (cut - ratings[rows]) ** 2
            loss = (weights[rows] * errors).mean() + _ALIKE * ((whole - carried) ** 2).mean()
            leaning = 0.9 * leaning.detach() + 0.1 * (sexes[rows] * (whole - ratings[rows] / 2)).mean(dim=0)
            loss += 10 * _EVEN * (leaning**2).mean()  # a running mean, as one batch holds few women
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            average.update_parameters(model)
        if epoch in epochs:
            assert isinstance(average.module, VoiceMlp)
            kept.append(_centred(copy.deepcopy(average.module), plain))
    return kept


def _set_inputs(model: VoiceMlp, rated: Rated) -> None:
    """A feature counts as far as it survives a change of channel, and goes with the ratings."""
    plain = rated.views.plain
    spread = plain.std(axis=0) + 1e-6
    heard = np.concatenate([plain[:, None], rated.views.channels], axis=1)
    steadiness = 1 / (1 + 3 * heard.var(axis=1).mean(axis=0) / spread**2)
    agreement = standard(heard.mean(axis=1)).clip(-3, 3).T @ standard(rated.ratings) / len(plain)
    gate = steadiness * np.linalg.norm(agreement, axis=1)
    model.centre, model.scale = _tensor(plain.mean(axis=0)), _tensor(1 / spread)
    model.gate = _tensor(gate / np.sqrt(np.mean(gate**2)))


@torch.no_grad()
def _centred(model: VoiceMlp, prepared: Tensor) -> VoiceMlp:
    model.output.bias.sub_(model.rate(prepared).mean(dim=0))
    return model


def standard(values: Array) -> Array:
    """What is unknown becomes 0."""
    known = np.ma.masked_invalid(values)
    return np.asarray(((known - known.mean(axis=0)) / (known.std(axis=0) + 1e-9)).filled(0))


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
