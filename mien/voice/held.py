"""Chunks too short to analyse, until more arrive. This is the only audio that outlives its batch."""

MAX_SPEAKERS = 2000


class HeldChunks:
    """In memory alone: a restart loses less than a second of each speaker."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[str, bytes]] = {}

    def add(self, speaker: str, conversation: str, chunk: bytes, release_at: int) -> bytes | None:
        """All that is held of the speaker in this conversation, once it has `release_at` bytes."""
        where, earlier = self._held.pop(speaker, (conversation, b""))
        joined = (earlier if where == conversation else b"") + chunk
        if len(joined) >= release_at:
            return joined
        self._held[speaker] = conversation, joined
        if len(self._held) > MAX_SPEAKERS:
            del self._held[next(iter(self._held))]
        return None

    def forget(self, speaker: str) -> None:
        self._held.pop(speaker, None)
