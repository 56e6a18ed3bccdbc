"""The first stage: from raw events to evidence about speakers, by way of each conversation's window."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from itertools import groupby

import msgspec
from faust.types import Message

from mien.errors import EventError
from mien.estimator import Estimator
from mien.events import Erase, Event, Turn, encode_event, parse_event
from mien.topics import BROADCAST_HEADER, Topics
from stream.worker import metrics
from stream.worker.faust_fixes import Record
from stream.worker.formats import REPORTS, WINDOW, Position, Report, StoredWindow
from stream.worker.rejections import reject

# Beyond what `datetime` holds, a record's timestamp is not a time.
_LATEST_TIMESTAMP = 250e9
# Keeps a record of evidence under Kafka's megabyte, even with the longest ids.
_REPORTS_PER_RECORD = 128


class ConversationBatch:
    """One batch of the events topic. It reads the table, and leaves all writing to its caller."""

    def __init__(
        self, estimator: Estimator, table: Mapping[bytes, bytes], topics: Topics, partitions: int
    ) -> None:
        self._estimator, self._table, self._topics, self._partitions = estimator, table, topics, partitions
        self._windows: dict[tuple[int, bytes], StoredWindow] = {}
        self._reports: defaultdict[str, list[Report]] = defaultdict(list)
        self._records: list[Record] = []

    def run(self, messages: Sequence[Message]) -> tuple[list[Record], list[tuple[int, bytes, bytes]]]:
        """Return the records to send, and then the rows to store."""
        parsed = [(message, event) for message in messages if (event := self._parse(message))]
        for erasing, run in groupby(parsed, lambda pair: isinstance(pair[1], Erase)):
            if erasing:
                for message, event in run:
                    self._erase(message, event.speaker)
            else:
                self._observe([(message, event) for message, event in run if isinstance(event, Turn)])
        for speaker, reports in self._reports.items():
            for start in range(0, len(reports), _REPORTS_PER_RECORD):
                value = REPORTS.dump(reports[start : start + _REPORTS_PER_RECORD])
                self._records.append(Record(self._topics.evidence, speaker.encode(), value))
        return self._records, [(*place, WINDOW.dump(stored)) for place, stored in self._windows.items()]

    def _parse(self, message: Message) -> Event | None:
        try:
            return parse_event(message.value)
        except EventError as error:
            self._records.append(reject(*message.tp, message.offset, str(error), self._topics))
            return None

    def _observe(self, arrived: list[tuple[Message, Turn]]) -> None:
        messages, turns, windows = [], [], []
        for message, turn in arrived:
            stored = self._open(message.partition, _key_prefix(message) + turn.conversation.encode())
            if stored.position.advance_to(_position(message)):
                sent = datetime.fromtimestamp(_position(message).time, timezone.utc)
                messages.append(message)
                turns.append(msgspec.structs.replace(turn, time=turn.time or sent))
                windows.append(stored.window)
                metrics.TURNS.labels(turn.role).inc()
                metrics.AUDIO_SKIPPED.inc(turn.audio is not None)
        with metrics.MODEL_LATENCY.time():
            observations = self._estimator.observe(turns, windows)
        for message, seen in zip(messages, observations, strict=True):
            if seen:
                named = msgspec.structs.replace(
                    seen, event=seen.event or f"{message.partition}:{message.offset}"
                )
                self._reports[seen.speaker].append(Report(message.partition, _position(message), named))

    def _erase(self, message: Message, speaker: str) -> None:
        self._reports[speaker].append(Report(message.partition, _position(message), None))
        if BROADCAST_HEADER not in (message.headers or ()):
            # The speaker's conversations may lie in any partition.
            value, sent = encode_event(Erase(speaker)), _position(message).time or None
            self._records += [
                Record(
                    self._topics.events,
                    speaker.encode(),
                    value,
                    partition,
                    sent,
                    [BROADCAST_HEADER],
                )
                for partition in range(self._partitions)
            ]
        prefix, name = _key_prefix(message), msgspec.msgpack.encode(speaker)
        for key, raw in self._table.items():
            if key.startswith(prefix) and name in raw:
                self._open(message.partition, key)
        for (partition, _), stored in self._windows.items():
            if partition == message.partition and stored.position.advance_to(_position(message)):
                stored.window.forget(speaker)

    def _open(self, partition: int, key: bytes) -> StoredWindow:
        if (partition, key) not in self._windows:
            raw = self._table.get(key)
            self._windows[partition, key] = WINDOW.load(raw) if raw else StoredWindow()
        return self._windows[partition, key]


def _key_prefix(message: Message) -> bytes:
    """Unkeyed events scatter a conversation over partitions; each part then has a window of its own."""
    return b"%d/" % message.partition


def _position(message: Message) -> Position:
    return Position(message.offset, min(max(message.timestamp, 0), _LATEST_TIMESTAMP))
