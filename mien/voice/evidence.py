"""What a speaker's voice has added up to. It holds readings and statistics, and never audio."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np

from mien.model.bundle import Array
from mien.model.config import VoiceConfig
from mien.voice.sound import SEGMENT_SECONDS, Sound

KEPT_SEGMENTS = 30
_REMEMBERED_CLIPS = 100
#: After a longer gap, in seconds, a chunk begins a new segment.
_CONSECUTIVE = 600


class Speech(msgspec.Struct, frozen=True, array_like=True):
    """What was heard in one turn."""

    seconds: float
    #: The same for a recording that is sent again.
    fingerprint: int
    #: The last of them, if there are more than a profile keeps.
    sounds: list[Sound]


class Segment(msgspec.Struct, array_like=True):
    time: float
    seconds: float
    #: In hundredths of the raters' standard deviation.
    traits: list[int]


class VoiceReader(NamedTuple):
    config: VoiceConfig
    read: Callable[[Sound], list[int]]


class VoiceEvidence(msgspec.Struct):
    #: All the speech that was heard, whether or not it carried weight.
    seconds: float = 0.0
    #: Oldest first.
    segments: list[Segment] = []
    #: The last segment's sound while it is short, and its conversation, for the next chunk to join.
    unfinished: tuple[str, Sound] | None = None
    clips: list[int] = []

    def add(self, speech: Speech, conversation: str, when: float, voice: VoiceReader) -> None:
        self.seconds += speech.seconds
        if speech.fingerprint in self.clips:
            return
        self.clips = [*self.clips[1 - _REMEMBERED_CLIPS :], speech.fingerprint]
        for sound in speech.sounds:
            if self._continues(sound, conversation, when):
                assert self.unfinished
                sound = self.unfinished[1].then(sound)
                self.segments.pop()
            self.segments = [
                *self.segments[1 - KEPT_SEGMENTS :],
                Segment(when, sound.seconds, voice.read(sound)),
            ]
            self.unfinished = (conversation, sound) if sound.seconds < 0.9 * SEGMENT_SECONDS else None

    def weighed(self, fading: Callable[[Array], Array]) -> tuple[float, Array]:
        """The faded seconds, and their mean traits in standard deviations. `fading` takes the times."""
        rows = np.array([(segment.time, segment.seconds, *segment.traits) for segment in self.segments])
        seconds = rows[:, 1] * fading(rows[:, 0])
        return float(seconds.sum()), seconds @ rows[:, 2:] / 100 / seconds.sum()

    def _continues(self, sound: Sound, conversation: str, when: float) -> bool:
        if self.unfinished is None or self.unfinished[0] != conversation:
            return False
        fits = self.unfinished[1].seconds + sound.seconds < 1.5 * SEGMENT_SECONDS
        return fits and abs(when - self.segments[-1].time) < _CONSECUTIVE
