"""Windows as rows, by the tag of their conversation."""

from collections.abc import Iterable
from operator import attrgetter

import msgspec

from mien.marks import Marks
from mien.window import Line, Window
from stream.worker.state.drafts import HEAD, PART, Drafts, Rows, join_ids, split_ids
from stream.worker.state.formats import Dated, Format, Position

#: A row for each speaker in each window, so that an erasure need not look through them all.
_PRESENT = b"s"
_LINE = b"l"


class StoredWindow(msgspec.Struct):
    window: Window = msgspec.field(default_factory=Window)
    position: Position = msgspec.field(default_factory=Position)


class _Head(Dated):
    model: str
    size: int
    pushed: int
    ids: Marks
    position: Position


_HEAD, LINE, _NOTHING = Format(_Head), Format(Line), Format(bool).dump(True)


class Windows(Drafts[StoredWindow]):
    def forget(self, partition: int, speaker: bytes) -> None:
        """Take the speaker's lines out of every window."""
        for (where, key), (closing, _) in self._closing.items():  # the table may not list them yet
            if where == partition and any(line.speaker == speaker for line in closing.window.lines):
                self.open(where, key)
        for entry, nothing in self._table.scan(partition, _PRESENT + speaker):
            key = entry.removeprefix(_PRESENT + speaker)
            self.open(partition, key)
            self._open[partition, key][1][entry] = nothing  # so that it goes even if a crash orphaned it
        for (where, _), (stored, _) in self._open.items():
            if stored and where == partition:
                stored.window.forget(speaker)

    def _load(self, partition: int, key: bytes) -> tuple[StoredWindow, Rows]:
        parts, prefix = dict(self._table.scan(partition, PART + key)), PART + key + _LINE
        # Parts with no head are from a crash in the first turns, and count as little as any past the head.
        raw = self._table.get(partition, HEAD + key)
        head = _HEAD.load(raw) if raw else _Head("", 0, 0, Marks(), Position())
        stored = [LINE.load(value) for name, value in parts.items() if name.startswith(prefix)]
        lines = sorted((line for line in stored if line.number < head.pushed), key=attrgetter("number"))
        window = Window(head.model, head.size, head.pushed, lines, join_ids(key, head.ids, parts))
        return StoredWindow(window, head.position), parts | _presence(key, stored)

    def _dump(self, key: bytes, value: StoredWindow, now: int) -> tuple[bytes, Rows]:
        window, prefix = value.window, PART + key + _LINE
        ids, pages = split_ids(key, window.ids)
        lines = {prefix + b"%d" % (line.number % window.size): LINE.dump(line) for line in window.lines}
        head = _Head(window.model, window.size, window.pushed, ids, value.position, touched=now)
        return _HEAD.dump(head), _presence(key, window.lines) | lines | pages


def _presence(key: bytes, lines: Iterable[Line]) -> Rows:
    return {_PRESENT + speaker + key: _NOTHING for speaker in {line.speaker for line in lines} if speaker}
