"""A speaker's latest readings, across conversations, and the estimate that they add up to.

They are kept in the order of their times, so the order in which conversations arrive does not matter.
"""

import time
from bisect import insort
from datetime import datetime, timezone
from functools import partial
from math import erf, sqrt
from operator import attrgetter
from statistics import NormalDist

import msgspec
import numpy as np

from mien.estimates import TRAITS, Affect, Estimate, Evidence, Share, Trait
from mien.events import Turn
from mien.model.bundle import Array
from mien.model.config import BundleConfig, Norm
from mien.substance import Substance
from mien.voice.evidence import Speech, VoiceEvidence, VoiceReader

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
#: Or this much speech, with or without text.
READY_SPEECH_SECONDS = 6

_DAY = 86_400
_FADING = 0.5 ** (np.arange(KEPT_TURNS)[::-1] / HALF_LIFE_TURNS)
_ROOT_HALF = sqrt(0.5)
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
    speech: Speech | None = None
    #: Whether there was text, which counts the turn wherever it is read.
    worded: bool = False

    @classmethod
    def of(cls, turn: Turn, speech: Speech | None = None) -> "Observation":
        when = turn.time or datetime.now(timezone.utc)
        return cls(turn.speaker, turn.conversation, turn.id, when, speech=speech, worded=bool(turn.text))


class Reading(msgspec.Struct, array_like=True, gc=False):
    time: float
    fingerprint: int
    weight: float
    traits: list[int]


class Profile(msgspec.Struct, omit_defaults=True):
    turns: int = 0
    words: int = 0
    foreign_words: int = 0
    #: In epoch seconds.
    last_seen: float = 0.0
    #: Oldest first.
    readings: list[Reading] = []
    voice: VoiceEvidence | None = None

    def add(self, seen: Observation, voice: VoiceReader | None = None) -> None:
        said, when, now = seen.substance, seen.time.timestamp(), time.time()
        if seen.speech and voice:
            self.turns += not seen.worded
            self.last_seen = max(self.last_seen, min(when, now))
            self.voice = self.voice or VoiceEvidence()
            self.voice.add(seen.speech, seen.conversation, min(when, now), voice)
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
        weights = rows[:, 1] * self._fading(moment, rows[:, 0])
        traits = rows[:, 2:] / 100
        mean = weights @ traits / weights.sum()
        return weights, np.minimum(np.maximum(traits, mean - LONGEST_PULL), mean + LONGEST_PULL)

    def estimate(
        self, latest: Observation | Estimate, model: BundleConfig, voice: VoiceReader | None = None
    ) -> Estimate:
        """With no `voice`, what was heard earlier is left out."""
        weights, traits = self.weighed(latest.time)
        weight, totals = float(weights.sum()), dict(zip(TRAITS, (weights @ traits).tolist(), strict=True))
        estimate = Estimate(
            speaker=latest.speaker,
            conversation=latest.conversation,
            event=latest.event,
            time=latest.time,
            model=model.name,
            ready=len(self.readings) >= READY_TURNS
            and weight >= READY_WEIGHT
            and self.foreign_words <= (1 - READY_ENGLISH_SHARE) * self.words,
            evidence=Evidence(self.turns, self.words),
            traits={trait: posterior(total, weight, model.norms[trait]) for trait, total in totals.items()},
            affect=latest.affect,
        )
        if not (voice and self.voice):
            return estimate

        seconds, heard = self.voice.weighed(partial(self._fading, latest.time))
        fused, by_text, by_voice = {}, {}, {}
        for trait, mean in zip(TRAITS, heard.tolist(), strict=True):
            norm, precision = model.norms[trait], voice.config.norms[trait].precision(seconds)
            share = 1 - weight / (weight + precision * norm.prior_weight)
            fused[trait] = posterior(totals[trait], weight, norm, mean, precision)
            by_text[trait] = Share(estimate.traits[trait].score, round(1 - share, 3))
            by_voice[trait] = Share(posterior(0, 0, norm, mean, precision).score, round(share, 3))
        return msgspec.structs.replace(
            estimate,
            ready=estimate.ready or seconds >= READY_SPEECH_SECONDS,
            evidence=Evidence(self.turns, self.words, round(self.voice.seconds, 2)),
            traits=fused,
            sources={"text": by_text, "voice": by_voice},
            voice_model=voice.config.name,
        )

    def _fading(self, moment: datetime, times: Array) -> Array:
        """What is left of the weights of readings made at `times`, oldest first."""
        days = np.maximum(max(self.last_seen, moment.timestamp()) - times, 0) / _DAY
        return np.asarray(_FADING[-len(times) :] * 0.5 ** np.minimum(days / HALF_LIFE_DAYS, 100))


def posterior(total: float, weight: float, norm: Norm, heard: float = 0.0, precision: float = 0.0) -> Trait:
    """A standard normal prior, updated by text of this weight and weighted total, and by a voice."""
    heard_weight = precision * norm.prior_weight
    mean = (total + heard_weight * heard) / (weight + heard_weight + norm.prior_weight)
    known = 1 - 1 / (1 + weight / norm.interval_weight + precision)
    # The larger of two variances: of the speaker's long-run score, and of a second sample's as large.
    margin = _HALF_INTERVAL * sqrt((1 - known) * max(1, 2 * known))
    return Trait(_percentile(mean), _percentile(mean - margin), _percentile(mean + margin))


def _percentile(deviations: float) -> float:
    """To three places. It runs fifteen times a turn, where `NormalDist.cdf` takes four times as long."""
    return round(500 + 500 * erf(deviations * _ROOT_HALF)) / 1000
