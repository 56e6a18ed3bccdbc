"""A speaker's evidence, added up across windows and conversations.

Windows overlap, so averaging their readings would count early turns many times. Instead each turn
counts once, as the last reading that saw it: a new reading replaces the previous one for the turns
still in the window. The sums commute, so the order in which conversations interleave does not matter.
"""

import re
from datetime import datetime
from math import sqrt
from statistics import NormalDist

import msgspec

from mien.estimates import TRAITS, Affect, Estimate, Evidence, Trait
from mien.model.config import BundleConfig

#: One long turn says less about a person than several short ones of the same total length.
MAX_TURN_WEIGHT = 40
READY_TURNS = 3
READY_WEIGHT = 12

_LETTER = re.compile(r"[^\W\d_]")
_percentile = NormalDist().cdf
_HALF_INTERVAL = NormalDist().inv_cdf(0.9)


def count_words(text: str) -> int:
    return sum(1 for token in text.split() if _LETTER.search(token))


def turn_weight(text: str) -> int:
    return min(count_words(text), MAX_TURN_WEIGHT)


class Observation(msgspec.Struct, frozen=True):
    """What one user turn adds to a profile. Readings are in standard deviations of the reference speakers."""

    speaker: str
    conversation: str
    event: str | None
    time: datetime
    words: int = 0
    weight: int = 0
    #: None where there was no text to read.
    affect: Affect | None = None
    reading: list[float] = []
    #: The weight of the speaker's earlier turns in the window, and the reading they counted as until now.
    reread_weight: int = 0
    replaces: list[float] = []


class Profile(msgspec.Struct):
    turns: int = 0
    words: int = 0
    weight: int = 0
    totals: list[float] = msgspec.field(default_factory=lambda: [0.0] * len(TRAITS))

    def add(self, seen: Observation) -> None:
        if not seen.reading:
            return
        # After an erasure, a window may briefly hold turns that this profile never counted.
        reread = min(seen.reread_weight, self.weight)
        self.totals = [
            total + seen.weight * new + reread * (new - old)
            for total, new, old in zip(self.totals, seen.reading, seen.replaces, strict=True)
        ]
        self.turns += 1
        self.words += seen.words
        self.weight += seen.weight

    def estimate(self, latest: Observation, model: BundleConfig) -> Estimate:
        return Estimate(
            speaker=latest.speaker,
            conversation=latest.conversation,
            event=latest.event,
            time=latest.time,
            model=model.name,
            ready=self.turns >= READY_TURNS and self.weight >= READY_WEIGHT,
            evidence=Evidence(self.turns, self.words),
            traits={
                trait: self._posterior(total, model.norms[trait].prior_words)
                for trait, total in zip(TRAITS, self.totals, strict=True)
            },
            affect=latest.affect,
        )

    def _posterior(self, total: float, prior_words: float) -> Trait:
        """A standard normal prior, updated by readings whose variance is `prior_words / weight`."""
        mean = total / (self.weight + prior_words)
        margin = _HALF_INTERVAL * sqrt(prior_words / (self.weight + prior_words))
        return Trait(*(round(_percentile(value), 3) for value in (mean, mean - margin, mean + margin)))
