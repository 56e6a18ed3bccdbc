"""Put models through the splits. Each finished training is kept, so that a stopped run resumes."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from mien import TRAITS
from mien.model.bundle import Array
from trainer.cache import Arrays, cached, stored
from trainer.experiments.dataset import Dataset
from trainer.experiments.parallel import run_jobs
from trainer.experiments.protocols import Candidate, Choice, Error, Protocol, Split, choose, fit_and_choose
from trainer.models.learner import Blend, Learner
from trainer.progress import progress

log = logging.getLogger(__name__)

_BLEND_WEIGHTS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9, 0, 1)


class Predictions(NamedTuple):
    """Every split's test rows, end to end."""

    rows: Array
    splits: Array
    #: [row, trait]
    probabilities: Array
    #: For each split, the epoch or setting that each trait got.
    chosen: list[list[str]]


class _Training(NamedTuple):
    model: str
    split: int
    #: None for all the traits at once.
    trait: int | None

    @property
    def key(self) -> str:
        return "-".join(map(str, self))


@dataclass(frozen=True)
class Runner:
    dataset: Dataset
    protocol: Protocol
    error: Error
    splits: Sequence[Split]
    #: Those asked for, and the parts of blends.
    models: Mapping[str, Learner | Blend]
    #: Where finished trainings are kept.
    folder: Path

    def train(self, workers: int | None) -> None:
        trainings = [t for name in self.models for n in range(len(self.splits)) for t in self._needs(name, n)]
        left = [training for training in trainings if not stored(self.folder, training.key).exists()]
        if len(left) < len(trainings):
            log.info("Resuming: %d of %d trainings are done", len(trainings) - len(left), len(trainings))
        jobs = [partial(self._choice, training) for training in left]
        for _ in progress(run_jobs(jobs, workers), len(jobs), "Trainings"):
            pass

    def predictions(self, name: str) -> Predictions:
        choices = [self._combined(name, number) for number in range(len(self.splits))]
        return Predictions(
            np.concatenate([split.test for split in self.splits]),
            np.repeat(np.arange(len(self.splits)), [len(split.test) for split in self.splits]),
            np.vstack([choice.on_test for choice in choices]),
            [choice.names for choice in choices],
        )

    def _needs(self, name: str, split: int) -> list[_Training]:
        if isinstance(model := self.models[name], Blend):
            return []
        return [_Training(name, split, t) for t in (range(len(TRAITS)) if model.per_trait else [None])]

    def _combined(self, name: str, split: int) -> Choice:
        if isinstance(model := self.models[name], Blend):
            one, other = (self._combined(part, split) for part in model.parts)
            blends = (
                Candidate(
                    f"{weight:g} of {model.parts[0]}",
                    weight * one.on_judges + (1 - weight) * other.on_judges,
                    weight * one.on_test + (1 - weight) * other.on_test,
                )
                for weight in _BLEND_WEIGHTS
            )
            return choose(self.error, blends, one.judges, self.dataset.labels)
        choices = [self._choice(training) for training in self._needs(name, split)]
        by_trait = list(enumerate(choices if model.per_trait else choices * len(TRAITS)))
        return Choice(
            [choice.names[trait] for trait, choice in by_trait],
            choices[0].judges,
            np.column_stack([choice.on_judges[:, trait] for trait, choice in by_trait]),
            np.column_stack([choice.on_test[:, trait] for trait, choice in by_trait]),
        )

    def _choice(self, training: _Training) -> Choice:
        def compute() -> Arrays:
            learner, labels = self.models[training.model], self.dataset.labels
            assert isinstance(learner, Learner)
            if training.trait is not None:
                labels = np.where(np.arange(len(TRAITS)) == training.trait, labels, np.nan)
            split = self.splits[training.split]
            choice = fit_and_choose(learner, self.protocol, self.error, split, labels, self.dataset.groups)
            return choice._asdict() | {"names": np.frombuffer(msgspec.json.encode(choice.names), np.uint8)}

        arrays = cached(self.folder, training.key, compute)
        return Choice(msgspec.json.decode(arrays.pop("names").tobytes()), **arrays)
