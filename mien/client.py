"""Publish turns to Kafka and follow the estimates."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timezone

import msgspec

from mien.events import Erase, EventLike, Turn, check_event, check_id, encode_event
from mien.experiment import Exposure
from mien.feed import Feed
from mien.pseudonyms import pseudonym
from mien.reader import Reader
from mien.recordings import with_recording
from mien.settings import Settings
from mien.topics import BROADCAST_HEADER, Topics
from mien.writer import Writer


class Client:
    """Connects on first use. Use it as a context manager, or call `close`, to confirm delivery.

    Example::

        with Client("127.0.0.1:9092") as client:
            feed = client.follow(from_start=False)
            client.publish({"conversation": "c-17", "speaker": "u-42", "text": "Oh wow, thank you!"})
            speaker, estimate = next(iter(feed))
    """

    def __init__(
        self, broker: str | None = None, topic_prefix: str | None = None, *, settings: Settings | None = None
    ) -> None:
        """Unless `settings` are given whole, what the arguments leave out comes from `MIEN_*` variables."""
        self.settings = settings or Settings.load(broker=broker, topic_prefix=topic_prefix)
        self._topics = Topics(self.settings.topic_prefix)
        self._writer = Writer(self.settings)
        self._feeds: list[Feed] = []
        self._earliest_ms = 0

    def pseudonym(self, name: str | int) -> str:
        """What Kafka calls this speaker or conversation: the id itself, unless a key is set."""
        return pseudonym(str(name), self.settings.pseudonym_key)

    def publish(self, event: EventLike, *, happened: float | None = None) -> None:
        """Queue one event. A bad one raises `EventError` here; a failed delivery, `BrokerError` later.

        A long recording is sent in parts. If it cannot be, the text is sent and `AudioError` raised.
        An event that has waited elsewhere gives the epoch seconds at which it `happened`, since the
        worker tells turns before an erasure from those after it by their records' times.
        """
        event, topic = check_event(event), self._topics.events
        speaker = self.pseudonym(event.speaker)
        now_ms = self._earliest_ms = max(time.time_ns() // 1_000_000, self._earliest_ms)
        sent_ms = now_ms if happened is None else min(int(happened * 1000), now_ms)
        if isinstance(event, Turn):
            conversation = self.pseudonym(event.conversation)
            # A record's own time is in milliseconds, too coarse to order a speaker's chats in a backlog.
            moment = happened or max(time.time(), now_ms / 1000)
            said = event.time or datetime.fromtimestamp(moment, timezone.utc)
            turn = msgspec.structs.replace(event, conversation=conversation, speaker=speaker, time=said)
            for part in with_recording(turn, turn.audio) if turn.audio else [turn]:
                self._writer.send(topic, conversation, encode_event(part), timestamp=sent_ms)
            return
        self._earliest_ms += 1
        value, headers = encode_event(Erase(speaker)), [BROADCAST_HEADER]
        for partition in range(self._writer.partitions(topic)):
            self._writer.send(topic, speaker, value, timestamp=sent_ms, partition=partition, headers=headers)

    def erase(self, speaker: str | int) -> None:
        """Ask the worker to forget a speaker, and wait until Kafka has the request."""
        self.publish({"type": "erase", "speaker": speaker})
        self.flush()

    def record(self, exposure: Exposure) -> None:
        """Queue an exposure, for a later comparison of the arms."""
        speaker = self.pseudonym(check_id("speaker", exposure.speaker))
        conversation = self.pseudonym(check_id("conversation", exposure.conversation))
        exposure = msgspec.structs.replace(exposure, speaker=speaker, conversation=conversation)
        self._writer.send(self._topics.exposures, speaker, msgspec.json.encode(exposure))

    def exposures(self) -> Iterator[Exposure]:
        """The exposures that Kafka holds now."""
        topic, decoder = self._topics.exposures, msgspec.json.Decoder(Exposure)
        with closing(Reader(self.settings, topic, range(self._writer.partitions(topic)), {})) as reader:
            yield from filter(None, (reader.decode(record, decoder) for record in reader.existing()))

    def follow(self, *, from_start: bool = True) -> Feed:
        """Open a feed of the stored estimates and all later ones, or of the later ones alone."""
        self._feeds.append(Feed(self.settings, from_start=from_start))
        return self._feeds[-1]

    def flush(self, timeout: float | None = None) -> None:
        """Wait until Kafka has every queued record, or raise `BrokerError`."""
        self._writer.flush(timeout)

    def close(self, timeout: float | None = None) -> None:
        try:
            self.flush(timeout)
        finally:
            self._writer.discard()
            while self._feeds:
                self._feeds.pop().close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
