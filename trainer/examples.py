"""A labelled speaker, the unit of training and evaluation."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

#: (speaker, text)
Chat = Sequence[tuple[str, str]]
#: Reference speakers set the percentiles and intervals. Test speakers set nothing.
Split = Literal["train", "reference", "test"]

#: The analysed speaker's name in a chat with a bot, or alone.
USER = "user"
#: Fewer speakers give no correlation.
FEWEST_TESTED = 3


@dataclass(frozen=True)
class Example:
    """One speaker in one chat."""

    corpus: str
    chat: str
    speaker: str
    #: The person, or a written chat's domain. A group lies within one split.
    group: str
    turns: Chat
    #: From 0 to 1, in the order of `TRAITS`, and NaN where unknown. Empty for an unlabelled speaker.
    traits: Sequence[float] = ()
    recordings: Sequence[Path] = ()
    #: Audio features that a corpus gives in place of its recordings.
    acoustics: Sequence[float] = ()

    @property
    def split(self) -> Split:
        place = zlib.crc32(self.group.encode()) % 100
        return "test" if place < 15 else "reference" if place < 25 else "train"

    @property
    def said(self) -> list[str]:
        return [text for speaker, text in self.turns if speaker == self.speaker]


def in_split(examples: Iterable[Example], split: Split) -> list[Example]:
    return [example for example in examples if example.split == split]


def joined(sides: Sequence[Example]) -> Example:
    """One person's chats, end to end."""
    turns = [(USER if who == s.speaker else "partner", text) for s in sides for who, text in s.turns]
    return replace(sides[-1], speaker=USER, turns=turns)


def per_speaker(examples: Iterable[Example]) -> list[Example]:
    """Join the chats in which a speaker has the same labels."""
    alike = defaultdict(list)
    for example in examples:
        alike[example.group, repr(example.traits)].append(example)
    return [replace(joined(sides), chat=f"speaker {number}") for number, sides in enumerate(alike.values())]


def from_rating(rating: float, highest: int = 9) -> float:
    return (rating - 1) / (highest - 1)
