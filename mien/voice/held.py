"""Chunks too short to analyse, until more arrive. This is the only audio that outlives its batch."""

import time
from dataclasses import dataclass, field

from mien.voice.evidence import CONSECUTIVE_SECONDS

MAX_HELD = 2000


@dataclass
class HeldChunks:
    """In memory alone: a restart loses less than a second of each speaker."""

    #: By speaker and conversation, from the one that has waited longest.
    _held: dict[tuple[str, str], tuple[float, bytes]] = field(default_factory=dict, repr=False)

    def add(self, speaker: str, conversation: str, chunk: bytes, release_at: int) -> bytes | None:
        """All that is held of the speaker in this conversation, once it has `release_at` bytes."""
        now = time.monotonic()
        while self._held:
            oldest, (since, _) = next(iter(self._held.items()))
            if len(self._held) <= MAX_HELD and now - since < CONSECUTIVE_SECONDS:
                break
            del self._held[oldest]
        joined = self._held.pop((speaker, conversation), (now, b""))[1] + chunk
        if len(joined) >= release_at:
            return joined
        self._held[speaker, conversation] = now, joined
        return None

    def forget(self, speaker: str) -> None:
        self._held = {key: held for key, held in self._held.items() if key[0] != speaker}
