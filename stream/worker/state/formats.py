"""How the worker writes to its own topics: the bytes `mien`, a version byte, then MessagePack."""

from typing import Generic, TypeVar

import msgspec

from mien.errors import MienError

MAGIC = b"mien"
FORMAT_VERSION = 1
T = TypeVar("T")

_HEADER = MAGIC + bytes([FORMAT_VERSION])


class Format(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        self._decode = msgspec.msgpack.Decoder(kind).decode

    def dump(self, value: T) -> bytes:
        return _HEADER + msgspec.msgpack.encode(value)

    def load(self, raw: bytes) -> T:
        if raw.startswith(_HEADER):
            return self._decode(raw[len(_HEADER) :])
        if raw.startswith(MAGIC) and len(raw) > len(_HEADER):
            raise MienError(
                f"The worker's topics hold state of format {raw[len(MAGIC)]}, but this release reads format "
                f"{FORMAT_VERSION}. Upgrade Mien."
            )
        raise msgspec.DecodeError("no worker wrote this")


class Position(msgspec.Struct, array_like=True, gc=False):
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


class Dated(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A row that expires."""

    #: When it was last written, in epoch seconds by the worker's clock. An event's time may be anything.
    touched: int = 0


DATED = Format(Dated)
