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
from stream.worker.stages.reports import Report, bundle_reports
from stream.worker.stages.stage import Outcome, Record, Stage
from stream.worker.stages.windowed import Parsed, Unseen, is_heard, position, roll, window_expiries
from stream.worker.state.tables import Table

#: Keeps a record of evidence under Kafka's megabyte, even with the longest ids.
_REPORTS_PER_RECORD = 128


class _Batch(NamedTuple):
    parsed: Parsed
    encodings: Encodings
    rejections: list[Record]


class Conversations(Stage[_Batch]):
    def __init__(self, context: Context, table: Table) -> None:
        self.topic, self.table = context.topics.events, table
        self.expiries = window_expiries(table, context.settings.window_expiry.seconds)
        self._context, self._estimator, self._topics = context, context.estimator, context.topics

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

        rows = roll(self.table, prepared.parsed, observe, erase)
        evidence = bundle_reports(reports, self._topics.evidence, self._context.layout, _REPORTS_PER_RECORD)
        return Outcome(records + evidence, rows)

    def _hears(self, turn: Turn) -> bool:
        return self._estimator.voice is not None and is_heard(turn)

    def _broadcast(self, erasure: Event, sent: float) -> list[Record]:
        """The speaker's conversations may lie in any partition."""
        key, value = erasure.speaker.encode(), encode_event(erasure)
        return [
            Record(self.topic, key, value, partition, sent or None, [BROADCAST_HEADER])
            for partition in range(self._context.partitions)
        ]
