"""A conversation's latest turns, kept as vectors and never as text."""

import msgspec

from mien.events import Turn
from mien.marks import Marks, tag
from mien.model.runner import View


class Line(msgspec.Struct, frozen=True, array_like=True, gc=False):
    #: Its place in the conversation.
    number: int
    #: Their `tag`. None for a bot, which is nobody's point of view.
    speaker: bytes | None
    vector: bytes


class Window(msgspec.Struct):
    #: The digest of the model that made the vectors.
    model: str = ""
    #: The most lines that this model reads.
    size: int = 0
    pushed: int = 0
    lines: list[Line] = []
    ids: Marks = msgspec.field(default_factory=Marks)

    def admit(self, turn: Turn) -> bool:
        """Note the turn's id. False if it has been here before."""
        return turn.id is None or self.ids.admit(turn.speaker, turn.id)

    def push(self, turn: Turn, vector: bytes, model: str, size: int) -> None:
        if (model, size) != (self.model, self.size):
            self.model, self.size, self.lines = model, size, []
        self.lines.append(Line(self.pushed, tag(turn.speaker) if turn.role == "user" else None, vector))
        self.pushed += 1
        while self.lines[0].number < self.pushed - size:
            del self.lines[0]

    def view(self) -> View:
        """From the point of view of whoever spoke last."""
        speaker = self.lines[-1].speaker
        return View([line.vector for line in self.lines], [line.speaker == speaker for line in self.lines])

    def forget(self, speaker: bytes) -> None:
        self.lines = [line for line in self.lines if line.speaker != speaker]
