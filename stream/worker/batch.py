"""What reading text and hearing audio share: a window for each conversation, and reports to speakers."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from itertools import groupby

import msgspec
from faust.types import Message

from mien.estimator import Estimator
from mien.events import Erase, Event, Turn
from mien.profile import Observation
from mien.topics import Topics
from mien.window import Window
from stream.worker.faust_fixes import Record
from stream.worker.formats import REPORTS, WINDOW, Position, Report, StoredWindow

# Beyond what `datetime` holds, a record's timestamp is not a time.
_LATEST_TIMESTAMP = 250e9


class Batch(ABC):
    """One batch of the events topic. It reads the table, and leaves all writing to its caller."""

    #: Keeps a record of evidence under Kafka's megabyte, even with the largest reports.
    reports_per_record: int

    def __init__(self, estimator: Estimator, table: Mapping[bytes, bytes], topics: Topics) -> None:
        self._estimator, self._table, self._topics = estimator, table, topics
        self._windows: dict[tuple[int, bytes], StoredWindow] = {}
        self._reports: defaultdict[str, list[Report]] = defaultdict(list)
        self._records: list[Record] = []

    def run(
        self, parsed: Sequence[tuple[Message, Event]]
    ) -> tuple[list[Record], list[tuple[int, bytes, bytes]]]:
        """Return the records to send, and then the rows to store."""
        for erasing, run in groupby(parsed, lambda pair: isinstance(pair[1], Erase)):
            if erasing:
                for message, event in run:
                    self._erase(message, event.speaker)
            else:
                self._observe([(message, event) for message, event in run if isinstance(event, Turn)])
        for speaker, reports in self._reports.items():
            for start in range(0, len(reports), self.reports_per_record):
                value = REPORTS.dump(reports[start : start + self.reports_per_record])
                self._records.append(Record(self._topics.evidence, speaker.encode(), value))
        return self._records, [(*place, WINDOW.dump(stored)) for place, stored in self._windows.items()]

    @abstractmethod
    def _observe(self, arrived: list[tuple[Message, Turn]]) -> None: ...

    @abstractmethod
    def _erase(self, message: Message, speaker: str) -> None: ...

    def _unseen(self, arrived: list[tuple[Message, Turn]]) -> Iterator[tuple[Message, Turn, Window]]:
        """The turns that are no replay, each dated and with its window."""
        for message, turn in arrived:
            stored = self._open(message.partition, key_prefix(message) + turn.conversation.encode())
            if stored.position.advance_to(position(message)):
                sent = datetime.fromtimestamp(position(message).time, timezone.utc)
                yield message, msgspec.structs.replace(turn, time=turn.time or sent), stored.window

    def _report(self, message: Message, seen: Observation, *, voice: bool = False) -> None:
        seen.event = seen.event or f"{message.partition}:{message.offset}"
        self._reports[seen.speaker].append(Report(message.partition, position(message), seen, voice))

    def _open(self, partition: int, key: bytes) -> StoredWindow:
        if (partition, key) not in self._windows:
            raw = self._table.get(key)
            self._windows[partition, key] = WINDOW.load(raw) if raw else StoredWindow()
        return self._windows[partition, key]


def is_heard(turn: Turn) -> bool:
    return bool(turn.audio) and turn.role == "user"


def key_prefix(message: Message) -> bytes:
    """Unkeyed events scatter a conversation over partitions; each part then has a window of its own."""
    return b"%d/" % message.partition


def position(message: Message) -> Position:
    return Position(message.offset, min(max(message.timestamp, 0), _LATEST_TIMESTAMP))
