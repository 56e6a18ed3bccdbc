"""Follow the estimates topic."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from mien.errors import BrokerError
from mien.estimates import Estimate
from mien.reader import Reader, Record
from mien.settings import Settings
from mien.topics import Admin, Topics

_ESTIMATE = msgspec.json.Decoder(Estimate)


class Update(NamedTuple):
    speaker: str
    #: None when the speaker was erased.
    estimate: Estimate | None


class Feed:
    """Every speaker's updates. It joins no consumer group, so each feed sees them all."""

    def __init__(self, settings: Settings, *, from_start: bool) -> None:
        topic = Topics(settings.topic_prefix).estimates
        partitions = Admin(settings).ensure([topic])[topic]
        self._reader = Reader(settings, topic, range(partitions), {} if from_start else None)

    @property
    def caught_up(self) -> bool:
        """Whether `poll` has returned all that the topic held when the feed opened."""
        return self._reader.caught_up

    @property
    def outage(self) -> BrokerError | None:
        """Why Kafka was lost during the latest poll. The feed reconnects by itself."""
        return self._reader.outage

    def poll(self, timeout: float = 1.0, limit: int = 500) -> list[Update]:
        """Up to `limit` updates that are ready, waiting up to `timeout` seconds for the first."""
        deadline = time.monotonic() + timeout
        while True:
            records = self._reader.poll(max(0, deadline - time.monotonic()), limit)
            if records or self.outage or time.monotonic() >= deadline:
                return [update for record in records if (update := self._update(record))]

    def __iter__(self) -> Iterator[Update]:
        while True:
            yield from self.poll()

    def close(self) -> None:
        self._reader.close()

    def _update(self, record: Record) -> Update | None:
        speaker = (record.key or b"").decode(errors="replace")
        if record.value is None:
            return Update(speaker, None)
        estimate = self._reader.decode(record, _ESTIMATE)
        return None if estimate is None else Update(speaker, estimate)
