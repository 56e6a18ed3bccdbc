"""The objects that a stage has open, and the rows that they differ in.

A window or a profile is stored as a head and numbered parts, so that a turn writes only the few rows
that it changed. The head is written last, and says how many parts count. So if a crash lets only some
rows through, the object reads as it was before, and the replay finishes the job.
"""

import time
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import msgspec

from mien.marks import MARK_BYTES, PAGE_IDS, REMEMBERED_IDS, Marks
from stream.worker.state.formats import Format
from stream.worker.state.tables import Row, Table

T = TypeVar("T")
Rows = dict[bytes, bytes]
#: A partition, and the tag of a conversation or a speaker.
Place = tuple[int, bytes]

#: What the keys of each kind of row start with.
HEAD, PART = b"h", b"p"
_IDS = b"i"
_PAGE_BYTES = PAGE_IDS * MARK_BYTES


class _Page(msgspec.Struct, array_like=True, order=True):
    number: int
    marks: bytes


_PAGE = Format(_Page)


class Drafts(ABC, Generic[T]):
    def __init__(self, table: Table) -> None:
        self._table = table
        #: Each with its rows as last stored. None is a deleted object.
        self._open: dict[Place, tuple[T | None, Rows]] = {}
        #: Those whose changes are on their way to the table.
        self._closing: dict[Place, tuple[T, Rows]] = {}

    def open(self, partition: int, key: bytes) -> T:
        """A new object if the table has none."""
        place = partition, key
        found = self._open[place] = self._open.get(place) or self._closing.get(place) or self._load(*place)
        assert found[0] is not None
        return found[0]

    def delete(self, partition: int, key: bytes) -> None:
        """No batch may run until this is stored."""
        self.open(partition, key)
        self._open[partition, key] = None, self._open[partition, key][1]

    def changes(self) -> list[Row]:
        opened, rows, now = self._open, [], int(time.time())
        self.discard()
        for (partition, key), (value, before) in opened.items():
            head, parts = (None, {}) if value is None else self._dump(key, value, now)
            rows += [Row(partition, *part) for part in parts.items() if before.get(part[0]) != part[1]]
            rows += [Row(partition, name, None) for name in before if name not in parts]
            rows.append(Row(partition, HEAD + key, head))
            if value is not None:
                self._closing[partition, key] = value, parts
        return rows

    def stored(self) -> None:
        self._closing = {}

    def discard(self) -> None:
        self._open, self._closing = {}, {}

    @abstractmethod
    def _load(self, partition: int, key: bytes) -> tuple[T, Rows]:
        """The object, and its rows but for the head."""

    @abstractmethod
    def _dump(self, key: bytes, value: T, now: int) -> tuple[bytes, Rows]:
        """Its head, and its other rows in the order in which to write them."""


def split_ids(key: bytes, ids: Marks) -> tuple[Marks, Rows]:
    """The latest few, for the head, and the full pages."""
    full = len(ids.latest) // _PAGE_BYTES
    pages = {}
    for place, number in enumerate(range(ids.admitted // PAGE_IDS - full, ids.admitted // PAGE_IDS)):
        page = _Page(number, ids.latest[place * _PAGE_BYTES :][:_PAGE_BYTES])
        pages[PART + key + _IDS + bytes([number % (REMEMBERED_IDS // PAGE_IDS)])] = _PAGE.dump(page)
    return Marks(ids.admitted, ids.latest[full * _PAGE_BYTES :]), pages


def join_ids(key: bytes, latest: Marks, parts: Rows) -> Marks:
    prefix, full = PART + key + _IDS, latest.admitted // PAGE_IDS
    if not full:
        return latest
    pages = sorted(_PAGE.load(raw) for name, raw in parts.items() if name.startswith(prefix))
    return Marks(
        latest.admitted, b"".join(page.marks for page in pages if page.number < full) + latest.latest
    )
