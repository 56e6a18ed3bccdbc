"""What a speaker's voice has added up to. It holds readings and statistics, and never audio."""

from bisect import insort
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np

from mien.model.bundle import Array
from mien.model.config import VoiceConfig
from mien.voice.sound import SEGMENT_SECONDS, Sound

KEPT_SEGMENTS = 30
_REMEMBERED_CLIPS = 100
#: After a longer gap, a chunk no longer follows the one before it.
CONSECUTIVE_SECONDS = 600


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
    #: On the one that the next chunk may join: its conversation, and its sound so far.
    unfinished: tuple[str, Sound] | None = None


class VoiceReader(NamedTuple):
    config: VoiceConfig
    read: Callable[[Sound], list[int]]


class VoiceEvidence(msgspec.Struct):
    #: All the speech that was heard, whether or not it carried weight.
    seconds: float = 0.0
    #: Oldest first.
    segments: list[Segment] = []
    clips: list[int] = []

    def add(self, speech: Speech, conversation: str, when: float, voice: VoiceReader) -> None:
        self.seconds += speech.seconds
        if speech.fingerprint in self.clips:
            return
        self.clips = [*self.clips[1 - _REMEMBERED_CLIPS :], speech.fingerprint]
        for sound in speech.sounds:
            sound = self._joined(sound, conversation, when)
            unfinished = (conversation, sound) if sound.seconds < 0.9 * SEGMENT_SECONDS else None
            insort(
                self.segments,
                Segment(when, sound.seconds, voice.read(sound), unfinished),
                key=attrgetter("time"),
            )
            del self.segments[:-KEPT_SEGMENTS]

    def weighed(self, fading: Callable[[list[float]], list[float]]) -> tuple[float, Array]:
        """The faded seconds, and their mean traits in standard deviations. `fading` takes the times."""
        rows = np.array([(segment.time, segment.seconds, *segment.traits) for segment in self.segments])
        seconds = rows[:, 1] * fading(rows[:, 0].tolist())
        return float(seconds.sum()), seconds @ rows[:, 2:] / 100 / seconds.sum()

    def _joined(self, sound: Sound, conversation: str, when: float) -> Sound:
        """Take back the unfinished segment if `sound` continues it, and otherwise finish it."""
        for place, segment in enumerate(self.segments):
            if segment.unfinished:
                (where, earlier), segment.unfinished = segment.unfinished, None
                fits = earlier.seconds + sound.seconds < 1.5 * SEGMENT_SECONDS
                if fits and where == conversation and abs(when - segment.time) < CONSECUTIVE_SECONDS:
                    del self.segments[place]
                    return earlier.then(sound)
        return sound
