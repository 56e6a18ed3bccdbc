"""What the worker publishes about a speaker."""

from datetime import datetime

import msgspec

TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")


class Trait(msgspec.Struct, frozen=True, gc=False):
    """A percentile among the model's reference speakers, 0 to 1, with its 80% interval."""

    score: float
    low: float
    high: float


class Evidence(msgspec.Struct, frozen=True):
    """How much of the speaker the estimate rests on."""

    turns: int
    words: int
    speech_seconds: float = 0.0


class Affect(msgspec.Struct, frozen=True):
    """The mood of one turn, each from 0 to 1."""

    valence: float
    arousal: float
    dominance: float


class Share(msgspec.Struct, frozen=True):
    """What the text or the voice brought to one trait."""

    #: What that source alone would give.
    score: float
    #: Its part of the evidence, from 0 to 1.
    weight: float


class Estimate(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a speaker comes across, as of the turn named by `conversation` and `event`."""

    speaker: str
    conversation: str
    event: str | None
    time: datetime
    model: str
    ready: bool
    evidence: Evidence
    traits: dict[str, Trait]
    affect: Affect | None
    #: Once there is speech: by "text" and "voice", and then by trait.
    sources: dict[str, dict[str, Share]] | None = None
    voice_model: str | None = None
