"""A speaker's latest readings, across conversations, and the estimate that they add up to.

They are kept in the order of their times, so the order in which conversations arrive does not matter.
"""

import time
from bisect import insort
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import partial
from math import erf, sqrt
from operator import attrgetter, mul
from statistics import NormalDist

import msgspec

from mien.estimates import TRAITS, Affect, Estimate, Evidence, Share, Trait
from mien.events import Turn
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
_HALF_LIFE_SECONDS = HALF_LIFE_DAYS * _DAY
_LONGEST_PULL = 100 * LONGEST_PULL
_FADING = [0.5 ** (later / HALF_LIFE_TURNS) for later in reversed(range(KEPT_TURNS))]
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

    def weighed(self, moment: datetime) -> tuple[list[float], list[float]]:
        """Each reading's faded weight, and for each trait their weighted total, in standard deviations."""
        weights, columns = self.pulls(moment)
        return weights, [sum(map(mul, weights, column)) / 100 for column in columns]

    def pulls(self, moment: datetime) -> tuple[list[float], list[Sequence[float]]]:
        """Those weights, and for each trait what each reading counts as, in hundredths."""
        # In plain Python: for most profiles' few readings, numpy's calls cost more than the sums.
        fading = self._fading(moment, [reading.time for reading in self.readings])
        weights = [reading.weight * left for reading, left in zip(self.readings, fading, strict=True)]
        columns: list[Sequence[float]] = list(
            zip(*[reading.traits for reading in self.readings], strict=True)
        )
        for place, column in enumerate(columns):
            if max(column) - min(column) > _LONGEST_PULL:
                mean = sum(map(mul, weights, column)) / sum(weights)
                low, high = mean - _LONGEST_PULL, mean + _LONGEST_PULL
                columns[place] = [low if value < low else high if value > high else value for value in column]
        return weights, columns or [()] * len(TRAITS)

    def estimate(
        self, latest: Observation | Estimate, model: BundleConfig, voice: VoiceReader | None = None
    ) -> Estimate:
        """With no `voice`, what was heard earlier is left out."""
        weights, sums = self.weighed(latest.time)
        weight, totals = sum(weights), dict(zip(TRAITS, sums, strict=True))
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

    def _fading(self, moment: datetime, times: Sequence[float]) -> list[float]:
        """What is left of the weights of readings made at `times`, oldest first."""
        now = max(self.last_seen, moment.timestamp())
        return [
            by_turns * 0.5 ** min((now - then) / _HALF_LIFE_SECONDS, 100) if then < now else by_turns
            for by_turns, then in zip(_FADING[KEPT_TURNS - len(times) :], times, strict=True)
        ]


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
