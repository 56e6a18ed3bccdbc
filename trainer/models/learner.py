"""What a protocol asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from mien.model.bundle import Array

#: The name of an epoch or a setting, and its probabilities: [row, trait].
Candidates = Iterator[tuple[str, Array]]


class Learner(ABC):
    #: Whether it is cheap enough to be fitted on every inner fold.
    quick = False
    #: Under `nested`, training stops after this many candidates that bring no gain.
    patience: int | None = None
    #: Whether to train it once for each trait, with the other traits' labels hidden.
    per_trait = False
    #: How it falls short of its paper's configuration.
    reduced: tuple[str, ...] = ()
    #: The inputs that stand in for its paper's.
    stand_ins: tuple[str, ...] = ()

    @abstractmethod
    def candidates(self, train: Array, labels: Array, held: Array, seed: int) -> Candidates:
        """Fit to the rows `train`, whose `labels` are all that it sees, and predict the rows `held`."""


@dataclass(frozen=True)
class Blend:
    """A linear combination of two models' predictions. The protocol chooses the weight."""

    parts: tuple[str, str]
    patience: int | None
    per_trait: bool
    reduced: tuple[str, ...]
    stand_ins: tuple[str, ...]
