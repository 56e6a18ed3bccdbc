"""What the worker keeps in its own topics: the bytes `mien`, a version byte, then MessagePack."""

from typing import Generic, TypeVar

import msgspec

from mien.errors import MienError
from mien.profile import Observation, Profile
from mien.window import Window

MAGIC = b"mien"
FORMAT_VERSION = 1
T = TypeVar("T")


class Position(msgspec.Struct, array_like=True):
    """A place in one partition of the events topic."""

    offset: int = -1
    #: The record's time, in epoch seconds.
    time: float = 0.0

    def advance_to(self, other: "Position") -> bool:
        """Move on to `other`. False if it was passed already, so that its record is a replay."""
        # A low offset at a new time is no replay: the topic was deleted and has begun again.
        if other.offset <= self.offset and other.time <= self.time:
            return False
        self.offset, self.time = other.offset, max(self.time, other.time)
        return True


class StoredWindow(msgspec.Struct):
    window: Window = msgspec.field(default_factory=Window)
    position: Position = msgspec.field(default_factory=Position)


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    """From a conversation to a speaker's profile."""

    partition: int
    position: Position
    #: None to erase the speaker.
    observation: Observation | None
    #: Whether it comes of the turn's audio, which is read at another pace than its text.
    voice: bool = False


class StoredProfile(msgspec.Struct, omit_defaults=True):
    profile: Profile = msgspec.field(default_factory=Profile)
    #: The latest estimate, as published.
    estimate: bytes | None = None
    #: By partition of the events topic.
    positions: dict[int, Position] = {}
    voice_positions: dict[int, Position] = {}
    #: Turns sent up to this time no longer count.
    erased_at: float | None = None
    #: When the earliest turn that has counted since then was sent.
    resumed_at: float | None = None


class Format(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        self._decoder = msgspec.msgpack.Decoder(kind)

    def dump(self, value: T) -> bytes:
        return MAGIC + bytes([FORMAT_VERSION]) + msgspec.msgpack.encode(value)

    def load(self, raw: bytes) -> T:
        if (version := raw[len(MAGIC)]) != FORMAT_VERSION:
            raise MienError(
                f"The worker's topics hold state of format {version}, but this release reads format "
                f"{FORMAT_VERSION}. Upgrade Mien."
            )
        return self._decoder.decode(memoryview(raw)[len(MAGIC) + 1 :])


WINDOW = Format(StoredWindow)
REPORTS = Format(list[Report])
PROFILE = Format(StoredProfile)
