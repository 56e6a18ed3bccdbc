"""The first stage: from raw events to evidence about speakers, by way of each conversation's window."""

from collections.abc import Sequence
from typing import NamedTuple

from faust.types import Message

from mien.errors import EventError, ModelError
from mien.estimator import Encodings
from mien.events import Erase, Event, Turn, encode_event, parse_event
from mien.topics import BROADCAST_HEADER
from stream.worker import metrics
from stream.worker.rejections import reject
from stream.worker.stages.context import Context
from stream.worker.stages.handover import Handover
from stream.worker.stages.reports import Report
from stream.worker.stages.speakers import Speakers
from stream.worker.stages.stage import Outcome, Record
from stream.worker.stages.windowed import Parsed, Unseen, WindowedStage, is_heard, position
from stream.worker.state.tables import Table


class _Batch(NamedTuple):
    parsed: Parsed
    encodings: Encodings
    rejections: list[Record]


class Conversations(WindowedStage[_Batch]):
    encodes = True

    def __init__(self, context: Context, table: Table, speakers: Speakers) -> None:
        """Its table must share a lock with that of `speakers`, and be stored after it."""
        super().__init__(context, table)
        self._estimator, self._topics = context.estimator, context.topics
        self._handover = Handover(context, speakers)

    def prepare(self, messages: Sequence[Message]) -> _Batch:
        parsed, rejections = [], []
        for message in messages:
            try:
                event = parse_event(message.value)
            except EventError as error:
                rejections.append(reject(*message.tp, message.offset, error.reason, self._topics))
                continue
            # Audio alone is left to the other stage, so that no text waits while its window is stored.
            if isinstance(event, Erase) or event.text or not self._hears(event):
                parsed.append((message, event))
        metrics.EVENTS.inc(len(messages))
        metrics.BATCH_SIZE.observe(len(messages))
        with metrics.MODEL_LATENCY.time():
            encodings = self._estimator.encode([event for _, event in parsed if isinstance(event, Turn)])
        return _Batch(parsed, encodings, rejections)

    def apply(self, prepared: _Batch) -> Outcome:
        records, reports = prepared.rejections, []

        def observe(unseen: Unseen) -> None:
            turns, windows = [turn for _, turn, _ in unseen], [window for *_, window in unseen]
            observed = self._estimator.observe(turns, windows, prepared.encodings)
            for (message, _, _), seen in zip(unseen, observed, strict=True):
                if isinstance(seen, ModelError):
                    metrics.MODEL_ERRORS.inc()
                    records.append(reject(*message.tp, message.offset, seen.reason, self._topics))
                elif seen:
                    reports.append(Report(message.partition, position(message), seen))
            for role in "user", "bot":
                metrics.TURNS.labels(role).inc(sum(turn.role == role for turn in turns))
            metrics.AUDIO_SKIPPED.inc(sum(bool(turn.audio) and not self._hears(turn) for turn in turns))

        def erase(message: Message, speaker: str) -> None:
            reports.append(Report(message.partition, position(message), speaker))
            if BROADCAST_HEADER not in (message.headers or ()):
                records.extend(self._broadcast(Erase(speaker), position(message).time))

        self._roll(prepared.parsed, observe, erase)
        return self._handover.take(reports, records)

    def discard(self) -> None:
        super().discard()
        self._handover.close()

    def _hears(self, turn: Turn) -> bool:
        return self._estimator.voice is not None and is_heard(turn)

    def _broadcast(self, erasure: Event, sent: float) -> list[Record]:
        """The speaker's conversations may lie in any partition."""
        key, value = erasure.speaker.encode(), encode_event(erasure)
        return [
            Record(self.topic, key, value, partition, sent or None, [BROADCAST_HEADER])
            for partition in range(self._context.partitions)
        ]
