"""A conversation's latest turns, kept as vectors and never as text."""

import hashlib

import msgspec

from mien.events import Turn
from mien.model.runner import View

REMEMBERED_IDS = 500


class Line(msgspec.Struct, frozen=True, array_like=True):
    #: None for a bot, which is nobody's point of view.
    speaker: str | None
    vector: bytes


class Window(msgspec.Struct):
    #: The digest of the model that made the vectors.
    model: str = ""
    lines: list[Line] = []
    #: Hashes of the latest turn ids.
    seen: list[int] = []

    def admit(self, turn: Turn) -> bool:
        """Note the turn's id. False if it has been here before."""
        if turn.id is None:
            return True
        name = msgspec.json.encode((turn.speaker, turn.id))
        mark = int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), "big")
        if mark in self.seen:
            return False
        self.seen = [*self.seen[1 - REMEMBERED_IDS :], mark]
        return True

    def push(self, line: Line, model: str, size: int) -> None:
        if model != self.model:
            self.model, self.lines = model, []
        self.lines = [*self.lines, line][-size:]

    def view(self, speaker: str) -> View:
        return View([line.vector for line in self.lines], [line.speaker == speaker for line in self.lines])

    def forget(self, speaker: str) -> None:
        self.lines = [line for line in self.lines if line.speaker != speaker]
