"""A corpus as both papers take it: five yes-or-no questions about each example."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mien import TRAITS, MienError
from mien.model.bundle import Array
from trainer.examples import Example


@dataclass(frozen=True)
class Dataset:
    name: str
    examples: Sequence[Example]
    #: [example, trait]: 1 for high, 0 for low, and NaN where it is not known.
    labels: Array
    #: What a reader of any result must know.
    notes: tuple[str, ...] = ()

    @cached_property
    def groups(self) -> Array:
        """A number for each example's person, scene or video."""
        return np.unique([example.group for example in self.examples], return_inverse=True)[1]

    def then(self, other: "Dataset") -> "Dataset":
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return Dataset(
            self.name, [*self.examples, *other.examples], np.vstack([self.labels, other.labels]), notes
        )

    def to_test(self, training: "Dataset") -> "Dataset":
        """Without what is also in `training`, and with labels only for the traits that it can teach."""
        seen = set(map(_content, training.examples))
        new = [row for row, example in enumerate(self.examples) if _content(example) not in seen]
        if len(new) < len(self.examples) / 2:
            raise MienError(f"Most of {self.name} is also in {training.name}. Use `trainer cv`.")
        labels = np.where(np.isnan(training.labels).all(axis=0), np.nan, self.labels[new])
        if np.isnan(labels).all():
            raise MienError(f"{training.name} and {self.name} have labels for no trait in common.")
        examples, notes = [self.examples[row] for row in new], self.notes
        if repeated := len(self.examples) - len(new):
            notes += (f"Left out: {repeated:,} examples that are in {training.name} too.",)
        if shared := {e.group for e in examples} & {e.group for e in training.examples}:
            notes += (
                f"{len(shared):,} speaker ids are in both corpora. The same people would inflate scores.",
            )
        return Dataset(self.name, examples, labels, notes)

    def shuffled(self, seed: int) -> "Dataset":
        """Examples of one group that had the same labels still have, so that a leak by group would show."""
        keys = np.column_stack([self.groups, np.nan_to_num(self.labels, nan=-1)])
        _, firsts, units = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        labels = self.labels[np.random.default_rng(seed).permutation(firsts)[units.ravel()]]
        note = "A control: the labels are shuffled, so an honest protocol scores at chance."
        return replace(self, labels=labels, notes=(*self.notes, note))


def _content(example: Example) -> tuple[object, ...]:
    return *example.said, *(path.resolve() for path in example.recordings), *example.acoustics


def as_classes(name: str, examples: Sequence[Example], notes: tuple[str, ...] = ()) -> Dataset:
    scores, groups = np.array([e.traits for e in examples], float), [e.group for e in examples]
    labels = np.column_stack([_split_at_median(column, groups) for column in scores.T])
    if np.isnan(labels).all():
        raise MienError(f"{name} has no trait on which its speakers differ.")
    if absent := [trait for trait, column in zip(TRAITS, labels.T, strict=True) if np.isnan(column).all()]:
        notes += (f"{name} has no labels, or none that differ, for {', '.join(absent)}.",)
    return Dataset(name, examples, labels, notes)


def _split_at_median(scores: Array, groups: Sequence[str]) -> Array:
    """As evenly as ties allow, with a person counted once. Classes stay as they are."""
    known = ~np.isnan(scores)
    people = {(group, score) for group, score, has in zip(groups, scores.tolist(), known, strict=True) if has}
    values, counts = np.unique([score for _, score in people], return_counts=True)
    if len(values) < 2:
        return np.full(len(scores), np.nan)
    cut = values[np.abs(counts.cumsum()[:-1] - len(people) / 2).argmin()]
    return np.where(known, scores > cut, np.nan)
