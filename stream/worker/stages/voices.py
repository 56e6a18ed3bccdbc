"""Beside the first stage: from the audio in raw events to evidence. It reads the topic at its own pace."""

from collections.abc import Sequence
from contextlib import suppress

from faust.types import Message

from mien.errors import AudioError, EventError
from mien.events import Erase, parse_event
from mien.marks import tag
from mien.profile import Observation
from mien.voice.held import HeldChunks
from stream.worker import metrics
from stream.worker.rejections import reject
from stream.worker.stages.context import Context
from stream.worker.stages.reports import Report, bundle_reports
from stream.worker.stages.stage import Outcome
from stream.worker.stages.windowed import Parsed, Unseen, WindowedStage, is_heard, position
from stream.worker.state.tables import Table

#: Keeps a record of evidence under Kafka's megabyte, even with the most speech.
_REPORTS_PER_RECORD = 16


class Voices(WindowedStage[Parsed]):
    """Its windows hold only ids and a position, so that a recording is heard once."""

    most_records = 64
    most_bytes = 16_000_000

    def __init__(self, context: Context, table: Table) -> None:
        super().__init__(context, table)
        self._held = HeldChunks()

    def prepare(self, messages: Sequence[Message]) -> Parsed:
        """The erasures and the users' turns with audio."""
        found = []
        for message in messages:
            with suppress(EventError):  # the first stage rejects it
                event = parse_event(message.value)
                if isinstance(event, Erase) or is_heard(event):
                    found.append((message, event))
        return found

    def apply(self, prepared: Parsed) -> Outcome:
        topics, records, reports = self._context.topics, [], []

        def observe(unseen: Unseen) -> None:
            fresh = [(message, turn) for message, turn, window in unseen if window.admit(turn)]
            with metrics.VOICE_LATENCY.time():
                heard = self._context.estimator.listen([turn for _, turn in fresh], self._held)
            for (message, turn), speech in zip(fresh, heard, strict=True):
                if isinstance(speech, AudioError):
                    reason = speech.reason + "; the turn's text still counts" * bool(turn.text)
                    records.append(reject(*message.tp, message.offset, reason, topics))
                    speech = None
                metrics.TURNS.labels(turn.role).inc(not turn.text)
                metrics.SPEECH.inc(speech.seconds if speech else 0)
                if speech or not turn.text:  # every turn gets an estimate, from one stage or the other
                    seen = Observation.of(turn, speech)
                    reports.append(Report(message.partition, position(message), seen, voice=True))
            metrics.AUDIO.inc(len(fresh))

        def erase(message: Message, speaker: str) -> None:
            self._held.forget(speaker)
            # In its place among this stage's reports too, or it could arrive after speech that followed it.
            reports.append(Report(message.partition, position(message), speaker, voice=True))

        self._roll(prepared, observe, erase)
        addressed = [(self._context.layout.home(tag(report.speaker)), report) for report in reports]
        return Outcome(records + bundle_reports(addressed, topics.evidence, _REPORTS_PER_RECORD))
