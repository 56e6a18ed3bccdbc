"""A speaker's latest readings, across conversations, and the estimate that they add up to.

They are kept in the order of their times, so the order in which conversations arrive does not matter.
"""

import time
from bisect import insort
from datetime import datetime
from math import sqrt
from operator import attrgetter
from statistics import NormalDist

import msgspec
import numpy as np

from mien.estimates import TRAITS, Affect, Estimate, Evidence, Trait
from mien.model.bundle import Array
from mien.model.config import BundleConfig, Norm
from mien.substance import Substance

COVERAGE = 0.8
KEPT_TURNS = 60
HALF_LIFE_TURNS = 30
HALF_LIFE_DAYS = 60
#: How far from the speaker's own mean one turn can pull, in standard deviations.
LONGEST_PULL = 2.0

READY_TURNS = 3
#: Five words in those turns reach it. A curt user may never give more, and the interval stays wide.
READY_WEIGHT = 2.2
#: A few turns of any language pass for English, and a long history would collect enough of them.
READY_ENGLISH_SHARE = 0.5

_DAY = 86_400
_FADING = 0.5 ** (np.arange(KEPT_TURNS)[::-1] / HALF_LIFE_TURNS)
_percentile = NormalDist().cdf
_HALF_INTERVAL = NormalDist().inv_cdf((1 + COVERAGE) / 2)


class Observation(msgspec.Struct):
    """What one user turn adds to a profile."""

    speaker: str
    conversation: str
    event: str | None
    time: datetime
    #: Both None where there was no text to read.
    substance: Substance | None = None
    affect: Affect | None = None
    #: The five traits, in hundredths of the reference speakers' standard deviation. Empty at no weight.
    reading: list[int] = []


class Reading(msgspec.Struct, array_like=True):
    time: float
    fingerprint: int
    weight: float
    traits: list[int]


class Profile(msgspec.Struct):
    turns: int = 0
    words: int = 0
    foreign_words: int = 0
    #: In epoch seconds.
    last_seen: float = 0.0
    #: Oldest first.
    readings: list[Reading] = []

    def add(self, seen: Observation) -> None:
        said, when, now = seen.substance, seen.time.timestamp(), time.time()
        if said is None:
            return
        self.turns += 1
        self.words += said.words
        self.foreign_words += said.words * said.foreign
        # Turns dated far ahead by mistake must neither age nor crowd out the ones that follow them.
        self.last_seen = max(self.last_seen, min(when, now))
        if self.readings and self.readings[-1].time > max(when, now) + _DAY:
            for reading in self.readings:
                reading.time = min(reading.time, max(when, now))
        if seen.reading:
            self._keep(Reading(when, said.fingerprint, said.weight, seen.reading))

    def _keep(self, new: Reading) -> None:
        """A sentence counts once, as of the last time that it was said."""
        if any(old.fingerprint == new.fingerprint and old.time > new.time for old in self.readings):
            return
        others = [old for old in self.readings if old.fingerprint != new.fingerprint]
        insort(others, new, key=attrgetter("time"))
        self.readings = others[-KEPT_TURNS:]

    def weighed(self, moment: datetime) -> tuple[Array, Array]:
        """Each reading's faded weight, and its traits in standard deviations."""
        if not self.readings:
            return np.zeros(0), np.zeros((0, len(TRAITS)))
        rows = np.array([(reading.time, reading.weight, *reading.traits) for reading in self.readings])
        days = np.maximum(max(self.last_seen, moment.timestamp()) - rows[:, 0], 0) / _DAY
        weights = rows[:, 1] * _FADING[-len(rows) :] * 0.5 ** np.minimum(days / HALF_LIFE_DAYS, 100)
        traits = rows[:, 2:] / 100
        mean = weights @ traits / weights.sum()
        return weights, np.minimum(np.maximum(traits, mean - LONGEST_PULL), mean + LONGEST_PULL)

    def estimate(self, latest: Observation, model: BundleConfig) -> Estimate:
        weights, traits = self.weighed(latest.time)
        weight, totals = float(weights.sum()), (weights @ traits).tolist()
        return Estimate(
            speaker=latest.speaker,
            conversation=latest.conversation,
            event=latest.event,
            time=latest.time,
            model=model.name,
            ready=len(self.readings) >= READY_TURNS
            and weight >= READY_WEIGHT
            and self.foreign_words <= (1 - READY_ENGLISH_SHARE) * self.words,
            evidence=Evidence(self.turns, self.words),
            traits={
                trait: posterior(total, weight, model.norms[trait])
                for trait, total in zip(TRAITS, totals, strict=True)
            },
            affect=latest.affect,
        )


def posterior(total: float, weight: float, norm: Norm) -> Trait:
    """A standard normal prior, updated by readings of this weight and weighted total."""
    mean = total / (weight + norm.prior_weight)
    known = weight / (weight + norm.interval_weight)
    # The larger of two variances: of the speaker's long-run score, and of a second sample's as large.
    margin = _HALF_INTERVAL * sqrt((1 - known) * max(1, 2 * known))
    return Trait(*(round(_percentile(value), 3) for value in (mean, mean - margin, mean + margin)))
