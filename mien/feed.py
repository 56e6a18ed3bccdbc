"""Follow the estimates topic."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from kafka import KafkaConsumer, TopicPartition

from mien.estimates import Estimate
from mien.settings import Settings
from mien.topics import CONNECT_TIMEOUT_MS, Topics, ensure_topic, kafka_errors

log = logging.getLogger(__name__)

_decode_estimate = msgspec.json.Decoder(Estimate).decode


class Update(NamedTuple):
    speaker: str
    #: None when the speaker was erased.
    estimate: Estimate | None


class Feed:
    """Every speaker's updates. It joins no consumer group, so each feed sees them all."""

    def __init__(self, settings: Settings, *, from_start: bool) -> None:
        self._settings = settings
        topic = Topics(settings.topic_prefix).estimates
        partitions = [TopicPartition(topic, number) for number in range(ensure_topic(settings, topic))]
        with kafka_errors(settings):
            self._consumer = KafkaConsumer(
                bootstrap_servers=settings.servers,
                bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
                reconnect_backoff_max_ms=2000,
                auto_offset_reset="earliest",
                enable_auto_commit=False,
                metrics_enabled=False,
            )
            self._consumer.assign(partitions)
            self._unread_until: dict[TopicPartition, int] = self._consumer.end_offsets(partitions)
        if not from_start:
            for partition, end in self._unread_until.items():
                self._consumer.seek(partition, end)
        self._note_progress()

    @property
    def caught_up(self) -> bool:
        """Whether `poll` has returned all that the topic held when the feed opened."""
        return not self._unread_until

    def poll(self, timeout: float = 1.0) -> list[Update]:
        """The updates that are ready, waiting up to `timeout` seconds for the first."""
        with kafka_errors(self._settings):
            batches = self._consumer.poll(timeout_ms=timeout * 1000)
            self._note_progress()
        updates = []
        for record in (record for batch in batches.values() for record in batch):
            try:
                estimate = None if record.value is None else _decode_estimate(record.value)
                updates.append(Update((record.key or b"").decode(), estimate))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                log.warning("Skipped %s[%d]@%d: %s", record.topic, record.partition, record.offset, error)
        return updates

    def __iter__(self) -> Iterator[Update]:
        while True:
            yield from self.poll()

    def close(self) -> None:
        self._consumer.close()

    def _note_progress(self) -> None:
        self._unread_until = {
            partition: end
            for partition, end in self._unread_until.items()
            if end > 0 and (self._consumer.position(partition) or 0) < end
        }
