"""What an experiment found. As JSON, a `Result` is what `--json` prints."""

from typing import NamedTuple

import msgspec

from trainer.evaluation.tables import Figure
from trainer.experiments.dataset import Dataset
from trainer.experiments.metrics import Scores
from trainer.experiments.protocols import Protocol
from trainer.experiments.published import Published
from trainer.experiments.runner import Predictions

FORMAT_VERSION = 1


class Baseline(msgspec.Struct, frozen=True):
    traits: dict[str, Scores]
    mean: Scores
    #: The model's mean accuracy less this one's.
    gain: Figure


class Result(msgspec.Struct, frozen=True):
    format: int
    command: str
    corpus: str
    #: Only for `trainer cross`.
    test_corpus: str | None
    model: str
    protocol: Protocol
    #: Only those that have labels.
    traits: dict[str, Scores]
    mean: Scores
    baselines: dict[str, Baseline]
    #: Whether the interval of its gain over every baseline is above 0.
    beats_baselines: bool
    published: Published | None
    reduced: tuple[str, ...]
    stand_ins: tuple[str, ...]
    notes: tuple[str, ...]
    per_trait: bool
    shuffled_labels: bool
    examples: int
    seed: int
    hardware: str
    #: For each fold or seed, the epoch or setting that each trait got.
    chosen: list[dict[str, str]]


class Findings(NamedTuple):
    dataset: Dataset
    results: list[Result]
    #: Of the baselines too.
    predictions: dict[str, Predictions]


def as_json(results: list[Result]) -> bytes:
    """One model gives an object, and several give an array of them."""
    return msgspec.json.encode(results[0] if len(results) == 1 else results)
