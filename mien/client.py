"""Publish turns to Kafka and follow the estimates."""

import time
from contextlib import suppress
from datetime import datetime, timezone

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError

from mien.events import Erase, EventLike, Turn, check_event, encode_event
from mien.feed import Feed
from mien.settings import Settings
from mien.topics import BROADCAST_HEADER, CONNECT_TIMEOUT_MS, Topics, ensure_topic, kafka_errors

# kafka-python queues without limit, so a fast caller is made to wait.
_MAX_UNCONFIRMED_BYTES = 4 * 2**20
_DELIVERY_TIMEOUT_MS = 60_000


class Client:
    """Connects on first use. Use it as a context manager, or call `close`, to confirm delivery.

    Example::

        with Client("127.0.0.1:9092") as client:
            feed = client.follow(from_start=False)
            client.publish({"conversation": "c-17", "speaker": "u-42", "text": "Oh wow, thank you!"})
            speaker, estimate = next(iter(feed))
    """

    def __init__(self, broker: str | None = None, topic_prefix: str | None = None) -> None:
        """The arguments default to `MIEN_BROKER` and `MIEN_TOPIC_PREFIX`."""
        self.settings = Settings.load(broker=broker, topic_prefix=topic_prefix)
        self._topic = Topics(self.settings.topic_prefix).events
        self._producer: KafkaProducer | None = None
        self._feeds: list[Feed] = []
        self._failure: Exception | None = None
        self._unconfirmed_bytes = 0
        self._earliest_ms = 0

    def publish(self, event: EventLike) -> None:
        """Queue one event. A bad one raises `EventError` here; a failed delivery, `BrokerError` later."""
        event = check_event(event)
        if isinstance(event, Turn) and event.time is None:
            # A record's own time is in milliseconds, too coarse to order a speaker's chats in a backlog.
            event = msgspec.structs.replace(event, time=datetime.now(timezone.utc))
        value = encode_event(event)
        with kafka_errors(self.settings):
            producer = self._connected()
            # The worker tells turns before an erasure from those after it by their records' times.
            sent_ms = self._earliest_ms = max(time.time_ns() // 1_000_000, self._earliest_ms)
            if isinstance(event, Erase):
                key, headers, partitions = (
                    event.speaker,
                    [BROADCAST_HEADER],
                    producer.partitions_for(self._topic),
                )
                self._earliest_ms += 1
            else:
                key, headers, partitions = event.conversation, [], [None]
            for partition in partitions:
                delivery = producer.send(self._topic, value, key.encode(), headers, partition, sent_ms)
                delivery.add_errback(self._note_failure)
        self._unconfirmed_bytes += len(value)
        if self._failure or self._unconfirmed_bytes > _MAX_UNCONFIRMED_BYTES:
            self.flush()

    def erase(self, speaker: str | int) -> None:
        """Ask the worker to forget a speaker, and wait until Kafka has the request."""
        self.publish({"type": "erase", "speaker": speaker})
        self.flush()

    def follow(self, *, from_start: bool = True) -> Feed:
        """Open a feed of the stored estimates and all later ones, or of the later ones alone."""
        self._feeds.append(Feed(self.settings, from_start=from_start))
        return self._feeds[-1]

    def flush(self, timeout: float | None = None) -> None:
        """Wait until Kafka has every queued event, or raise `BrokerError`."""
        with kafka_errors(self.settings):
            if self._producer:
                self._producer.flush(timeout)
            self._unconfirmed_bytes = 0
            failure, self._failure = self._failure, None
            if failure:
                raise failure

    def close(self, timeout: float | None = None) -> None:
        try:
            self.flush(timeout)
        finally:
            while self._feeds:
                self._feeds.pop().close()
            producer, self._producer = self._producer, None
            if producer:
                with suppress(KafkaTimeoutError):  # `flush` has reported it
                    producer.close(timeout=1)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connected(self) -> KafkaProducer:
        if self._producer is None:
            ensure_topic(self.settings, self._topic)
            self._producer = KafkaProducer(
                bootstrap_servers=self.settings.servers,
                bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
                max_block_ms=CONNECT_TIMEOUT_MS,
                delivery_timeout_ms=_DELIVERY_TIMEOUT_MS,
                reconnect_backoff_max_ms=2000,
                metrics_enabled=False,
            )
        return self._producer

    def _note_failure(self, error: Exception) -> None:
        self._failure = error
