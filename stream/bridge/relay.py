"""Publish the turns and erasures in a batch of Rasa's events."""

import time
from collections.abc import Callable, Iterable

import msgspec

from mien.client import Client
from mien.errors import EventError
from mien.events import Erase, check_id
from mien.marks import tag
from mien.rasa_events import Session, Transcript, asks_consent
from mien.reader import Record
from stream.bridge.ordering import Arrival, BrokerEvent
from stream.worker import metrics
from stream.worker.state.formats import DATED, Dated, Format, Position

#: What the keys of the rows that expire start with.
SENDERS, SPEAKERS = b"sender/", b"speaker/"
_DAY = 86_400


class StoredSender(Dated):
    session: Session = msgspec.field(default_factory=Session)
    #: When the speaker or the consent last changed. An earlier event is late or a replay, and is skipped.
    changed: Position = msgspec.field(default_factory=Position)

    def precedes_change(self, record: Record, event: BrokerEvent) -> bool:
        if record.key is None:
            return event.timestamp < self.changed.time
        return record.offset < self.changed.offset and record.time <= self.changed.time


SENDER, OFFSETS = Format(StoredSender), Format(dict[int, int])


def offsets_key(topic: str) -> bytes:
    return b"offsets/" + topic.encode()


class Relay:
    """One batch. It reads the table, and leaves the writing of `rows` and `rejected` to its caller."""

    def __init__(self, client: Client, stored: Callable[[bytes], bytes | None]) -> None:
        self._client, self._stored = client, stored
        self.rows: dict[bytes, bytes | None] = {}
        self.rejected: list[tuple[Record, str]] = []

    def run(self, topic: str, arrivals: Iterable[Arrival]) -> None:
        read: dict[int, int] = {}
        for record, event, _ in arrivals:
            try:
                if isinstance(event, EventError):
                    raise event
                if event:
                    self._relay(record, event)
            except EventError as error:
                self.rejected.append((record, error.reason))
            read[record.partition] = max(record.offset + 1, read.get(record.partition, 0))
        self.rows[offsets_key(topic)] = OFFSETS.dump(self.offsets(topic) | read)  # the last row to be stored

    def offsets(self, topic: str) -> dict[int, int]:
        return OFFSETS.load(raw) if (raw := self._get(offsets_key(topic))) else {}

    def _relay(self, record: Record, event: BrokerEvent) -> None:
        settings, sender = self._client.settings, str(event.sender_id)
        key = self._key(SENDERS, sender)
        stored = SENDER.load(raw) if (raw := self._get(key)) else StoredSender()
        if stored.precedes_change(record, event):
            return
        transcript = Transcript(sender, settings, stored.session)
        before = stored.session.speaker, transcript.consent
        withdrew = transcript.note(event)
        stored.session = transcript.session
        if before != (stored.session.speaker, transcript.consent):
            when = min(event.timestamp, time.time()) if record.key is None else record.time
            stored.changed = Position(record.offset, when)
        if stored.session.speaker:
            check_id("speaker", stored.session.speaker)  # before it is stored
        if raw or stored != StoredSender():  # most senders never need a row
            stored.touched = _today()
            self._set(key, SENDER.dump(stored))

        if turn := transcript.turn(event):
            self._client.publish(turn, happened=event.timestamp)
            metrics.BRIDGED.inc()
            if turn.role == "user" and asks_consent(settings):
                self._mark(turn.speaker, profiled=True)
        elif transcript.refusing:
            # Of someone who never agreed, not even the id may be published.
            for name in transcript.names:
                if withdrew or self._is_profiled(name):
                    self._client.publish(Erase(name), happened=transcript.time_of(event))
                    self._mark(name, profiled=False)

    def _is_profiled(self, speaker: str) -> bool:
        return self._get(self._key(SPEAKERS, speaker)) is not None

    def _mark(self, speaker: str, *, profiled: bool) -> None:
        self._set(self._key(SPEAKERS, speaker), DATED.dump(Dated(touched=_today())) if profiled else None)

    def _key(self, kind: bytes, name: str) -> bytes:
        return kind + tag(self._client.pseudonym(check_id(kind[:-1].decode(), name)))

    def _get(self, key: bytes) -> bytes | None:
        return self.rows[key] if key in self.rows else self._stored(key)

    def _set(self, key: bytes, value: bytes | None) -> None:
        if value != self._get(key):
            self.rows[key] = value


def _today() -> int:
    """Its end. A row that is otherwise the same is then written once a day, and outlives its profile."""
    return (int(time.time()) // _DAY + 1) * _DAY
