"""A corpus as both papers take it: five yes-or-no questions about each example."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mien import TRAITS, MienError
from mien.errors import needs_extra
from mien.model.bundle import Array
from trainer.corpora import load_corpus, research, self_reports
from trainer.corpora.rated_turns import read_rated_turns
from trainer.examples import Example
from trainer.sources import corpus_file

FRIENDS = "friendspersona"
_INVERTED = (
    "FriendsPersona's labels for O, C, E and A appear to be inverted: models fitted to them go against "
    "people's ratings in other corpora. "
)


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


def load_dataset(name: str, data: str | None, *, across_corpora: bool = False) -> Dataset:
    notes: tuple[str, ...] = ()
    if name == FRIENDS:
        examples = research.friendspersona(data, flipped=across_corpora)
        used = "They are flipped here." if across_corpora else "They are used as published, as in the paper."
        notes = (_INVERTED + used,)
    elif name == research.FIRST_IMPRESSIONS:
        examples = research.first_impressions_with_sound(data)
    elif name == "sspnet-spc":
        examples = _sspnet(data)
    elif name == research.MYPERSONALITY:
        examples = research.mypersonality(data)
    elif Path(name).name.lower() == research.MYPERSONALITY_FILE:
        name, examples = research.MYPERSONALITY, research.read_mypersonality(Path(name))
    elif name == "cxd":
        examples = read_rated_turns(corpus_file(data, "cxd", "manifest.csv"))
        notes = ("An and Levitan classify single turns, as Mien does if the manifest has no `conversation`.",)
    elif name in self_reports.SELF_REPORTED:
        examples = self_reports.per_person(load_corpus(name, data))
    else:
        examples = load_corpus(name, data)
    if not examples:
        raise MienError(f"{name} has no rated speakers.")
    return as_classes(name, examples, notes)


def _sspnet(data: str | None) -> list[Example]:
    with needs_extra("audio"):
        from trainer.voice.recordings import SSPNET, load_recordings

    return [
        Example(SSPNET, clip.path.stem, clip.speaker, clip.speaker, (), clip.high or (), [clip.path])
        for clip in load_recordings(SSPNET, data)
    ]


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
