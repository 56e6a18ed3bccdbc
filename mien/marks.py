"""Hashes that stand in for ids in stored state, and a bounded memory of the turn ids already counted."""

from hashlib import blake2b

import msgspec

REMEMBERED_IDS = 512
#: The oldest are forgotten this many at a time, so that the worker can store them in pages.
PAGE_IDS = 32
MARK_BYTES = 8


def tag(name: str) -> bytes:
    """Of one size, however long the name."""
    return blake2b(name.encode(errors="surrogatepass"), digest_size=16).digest()


class Marks(msgspec.Struct, array_like=True):
    admitted: int = 0
    #: End to end, oldest first.
    latest: bytes = b""

    def admit(self, *identity: object) -> bool:
        """Note a turn. False if it has been here before."""
        mark = blake2b(msgspec.msgpack.encode(identity), digest_size=MARK_BYTES).digest()
        if mark in self.latest:
            return False
        self.admitted += 1
        self.latest = (self.latest + mark)[-MARK_BYTES * (REMEMBERED_IDS + self.admitted % PAGE_IDS) :]
        return True
