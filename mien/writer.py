"""Send records to Mien's topics, and let none fail in silence."""

import time
from collections import Counter
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from mien.connection import Connection
from mien.errors import RefusedError
from mien.settings import Settings
from mien.topics import Admin

_DELIVERY_SECONDS = 60
_CONFIG = {
    "enable.idempotence": True,
    "linger.ms": 0,
    "delivery.timeout.ms": _DELIVERY_SECONDS * 1000,
    "delivery.report.only.error": True,
    "message.max.bytes": 2**20,
    # As the worker and Java's client choose partitions; this library's own default is CRC32.
    "partitioner": "murmur2_random",
}
# A caller faster than the network is made to wait.
_MAX_UNCONFIRMED_BYTES = 2 * 2**20
_REFUSALS = {KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.INVALID_RECORD, KafkaError.INVALID_TIMESTAMP}


class Writer:
    """Connects, and creates a missing topic, on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection = Connection(settings)
        self._producer: Producer | None = None
        self._partitions: dict[str, int] = {}
        self._failures: list[KafkaError] = []
        self._refusals: Counter[str] = Counter()
        self._unconfirmed_bytes = 0
        self._settled_at = 0.0

    def partitions(self, topic: str) -> int:
        if topic not in self._partitions:
            self._partitions |= Admin(self._settings).ensure([topic])
        return self._partitions[topic]

    def send(self, topic: str, key: str, value: bytes, **placing: Any) -> None:
        self.partitions(topic)
        with self._connection.errors():
            if self._producer is None:
                # Not a method: the producer would then keep this writer, and its threads, alive.
                report = {"on_delivery": partial(_note_failure, self._failures)}
                self._producer = Producer(self._connection.config(_CONFIG | report))
            self._producer.produce(topic, value, key.encode(), **placing)
        if not self._unconfirmed_bytes:
            self._settled_at = time.monotonic() + _DELIVERY_SECONDS
        self._unconfirmed_bytes += len(value)
        # A caller who never flushes still hears that Kafka is gone.
        if self._unconfirmed_bytes > _MAX_UNCONFIRMED_BYTES or time.monotonic() > self._settled_at:
            self._settle(None)

    def flush(self, timeout: float | None = None) -> None:
        self._settle(timeout)
        refusals, self._refusals = self._refusals, Counter()
        if refusals:
            raise RefusedError(refusals.total(), "; ".join(refusals))

    def discard(self) -> None:
        """Drop the connection, and whatever it has not delivered."""
        if self._producer is not None:
            self._producer.purge(blocking=False)
        self._producer, self._partitions, self._failures, self._unconfirmed_bytes = None, {}, [], 0
        self._refusals.clear()

    def _settle(self, timeout: float | None) -> None:
        if self._producer is None:
            return
        with self._connection.errors():
            if self._producer.flush(-1 if timeout is None else timeout):
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        failures, self._failures[:], self._unconfirmed_bytes = self._failures[:], [], 0
        self._refusals.update(error.str() for error in failures if error.code() in _REFUSALS)
        for error in failures:
            if error.code() not in _REFUSALS:
                raise self._connection.failure(error)


def _note_failure(failures: list[KafkaError], error: KafkaError | None, _: object) -> None:
    if error:
        failures.append(error)
