"""The first stage: from raw events to evidence about speakers, by way of each conversation's window."""

from collections.abc import Mapping, Sequence

import msgspec
from faust.types import Message

from mien.errors import EventError
from mien.estimator import Estimator
from mien.events import Erase, Event, Turn, encode_event, parse_event
from mien.topics import BROADCAST_HEADER, Topics
from stream.worker import metrics
from stream.worker.batch import Batch, is_heard, key_prefix, position
from stream.worker.faust_fixes import Record
from stream.worker.formats import Report
from stream.worker.rejections import reject


class ConversationBatch(Batch):
    reports_per_record = 128

    def __init__(
        self, estimator: Estimator, table: Mapping[bytes, bytes], topics: Topics, partitions: int
    ) -> None:
        super().__init__(estimator, table, topics)
        self._partitions = partitions

    def parse(self, messages: Sequence[Message]) -> list[tuple[Message, Event]]:
        return [(message, event) for message in messages if (event := self._parse(message))]

    def _parse(self, message: Message) -> Event | None:
        try:
            return parse_event(message.value)
        except EventError as error:
            self._records.append(reject(*message.tp, message.offset, str(error), self._topics))
            return None

    def _observe(self, arrived: list[tuple[Message, Turn]]) -> None:
        hearing = self._estimator.voice is not None
        # Audio alone is left to the other stage, so that no text waits while its window is stored.
        unseen = list(
            self._unseen([pair for pair in arrived if pair[1].text or not (hearing and is_heard(pair[1]))])
        )
        with metrics.MODEL_LATENCY.time():
            observations = self._estimator.observe(
                [turn for _, turn, _ in unseen], [window for *_, window in unseen]
            )
        for (message, turn, _), seen in zip(unseen, observations, strict=True):
            metrics.TURNS.labels(turn.role).inc()
            metrics.AUDIO_SKIPPED.inc(turn.audio is not None and not (hearing and is_heard(turn)))
            if seen:
                self._report(message, seen)

    def _erase(self, message: Message, speaker: str) -> None:
        self._reports[speaker].append(Report(message.partition, position(message), None))
        if BROADCAST_HEADER not in (message.headers or ()):
            # The speaker's conversations may lie in any partition.
            value, sent = encode_event(Erase(speaker)), position(message).time or None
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
        prefix, name = key_prefix(message), msgspec.msgpack.encode(speaker)
        for key, raw in self._table.items():
            if key.startswith(prefix) and name in raw:
                self._open(message.partition, key)
        for (partition, _), stored in self._windows.items():
            if partition == message.partition and stored.position.advance_to(position(message)):
                stored.window.forget(speaker)
