"""Read partitions of a topic, in no consumer group."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from math import inf
from typing import NamedTuple, TypeVar

import msgspec
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.cimpl import Message

from mien import connection
from mien.errors import BrokerError
from mien.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")
_CONFIG = {
    "enable.auto.commit": False,
    "auto.offset.reset": "earliest",
    "enable.partition.eof": True,
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 10,
}
_LEADERLESS = {
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}


class Record(NamedTuple):
    partition: int
    offset: int
    #: In epoch seconds.
    time: float
    key: bytes | None
    value: bytes | None


class Reader:
    """Starts at `offsets`, and at the beginning of partitions that they leave out. None is the end."""

    def __init__(
        self, settings: Settings, topic: str, partitions: Iterable[int], offsets: Mapping[int, int] | None
    ) -> None:
        self.topic = topic
        #: Why no broker could be reached during the latest poll. It reconnects by itself.
        self.outage: BrokerError | None = None
        #: The partitions with more to read, as of their latest fetch.
        self.behind = set(partitions)
        self._connection = connection.Connection(settings)
        with self._connection.errors():
            group = {"group.id": f"{settings.topic_prefix}.reader"}  # required, but never joined
            self._consumer = Consumer(self._connection.config(_CONFIG | group))
        with self._connection.errors(self._consumer):
            ends = connection.once_settled(topic, self._ends)
            starts = ends if offsets is None else offsets
            self._consumer.assign([TopicPartition(topic, n, starts.get(n, OFFSET_BEGINNING)) for n in ends])
        self._unread_until = {n: end for n, end in ends.items() if end != starts.get(n, 0)}

    @property
    def caught_up(self) -> bool:
        """Whether `poll` has returned all that the topic held at the start."""
        return not self._unread_until

    def poll(self, timeout: float, limit: int) -> list[Record]:
        """What is ready. It waits up to `timeout` seconds for a record, or for the end of a partition."""
        with self._connection.errors():
            # `consume` alone would wait for a full batch.
            first = self._consumer.poll(timeout)
            messages = [] if first is None else [first, *self._consumer.consume(limit - 1, 0)]
        self.outage = self._connection.take_outage()
        return [record for message in messages if (record := self._read(message))]

    def existing(self) -> Iterator[Record]:
        """All that the topic held at the start. An outage raises, as the result would be incomplete."""
        while not self.caught_up:
            yield from self.poll(1, limit=1000)
            if self.outage:
                raise self.outage

    def decode(self, record: Record, decoder: msgspec.json.Decoder[T]) -> T | None:
        """None, and a line in the log, for a record that something else wrote to the topic."""
        try:
            return decoder.decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            log.warning("Skipped %s[%d]@%d: %s", self.topic, record.partition, record.offset, error)
            return None

    def pause(self, partition: int) -> None:
        self._consumer.pause([TopicPartition(self.topic, partition)])

    def resume(self, partition: int) -> None:
        self._consumer.resume([TopicPartition(self.topic, partition)])

    def close(self) -> None:
        self._consumer.close()

    def _ends(self) -> dict[int, int] | None:
        latest = [TopicPartition(self.topic, number, OFFSET_END) for number in self.behind]
        try:
            found = self._consumer.offsets_for_times(latest, timeout=connection.TIMEOUT_SECONDS)
        except KafkaException as error:
            if error.args[0].code() in _LEADERLESS:
                return None
            raise
        return None if any(end.error for end in found) else {end.partition: end.offset for end in found}

    def _read(self, message: Message) -> Record | None:
        error, partition, offset = message.error(), message.partition() or 0, message.offset() or 0
        if error is None:
            self.behind.add(partition)
            if self._unread_until.get(partition, inf) <= offset + 1:  # a busy partition never shows its end
                del self._unread_until[partition]
            return Record(partition, offset, message.timestamp()[1] / 1000, message.key(), message.value())
        if error.code() == KafkaError._PARTITION_EOF:
            self.behind.discard(partition)
            self._unread_until.pop(partition, None)
        elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # the group is not needed
            self.outage = self._connection.failure(error)
        return None
