"""Beside the first stage: from the audio in raw events to evidence. It reads the topic at its own pace."""

from collections.abc import Mapping, Sequence

from faust.types import Message

from mien.errors import AudioError, EventError
from mien.estimator import Estimator
from mien.events import Erase, Event, Turn, parse_event
from mien.profile import Observation
from mien.topics import Topics
from mien.voice.held import HeldChunks
from stream.worker import metrics
from stream.worker.batch import Batch, is_heard, position
from stream.worker.formats import Report
from stream.worker.rejections import reject


def audible(messages: Sequence[Message]) -> list[tuple[Message, Event]]:
    """The erasures and the users' turns with audio. The first stage rejects what cannot be read."""
    found = []
    for message in messages:
        try:
            event = parse_event(message.value)
        except EventError:
            continue
        if isinstance(event, Erase) or is_heard(event):
            found.append((message, event))
    return found


class VoiceBatch(Batch):
    """Its windows hold only ids and a position, so that a recording is heard once."""

    reports_per_record = 16

    def __init__(
        self, estimator: Estimator, table: Mapping[bytes, bytes], topics: Topics, held: HeldChunks
    ) -> None:
        super().__init__(estimator, table, topics)
        self._held = held

    def _observe(self, arrived: list[tuple[Message, Turn]]) -> None:
        fresh = [(message, turn) for message, turn, window in self._unseen(arrived) if window.admit(turn)]
        with metrics.VOICE_LATENCY.time():
            heard = self._estimator.listen([turn for _, turn in fresh], self._held)
        for (message, turn), speech in zip(fresh, heard, strict=True):
            if isinstance(speech, AudioError):
                reason = f"{speech}; the turn's text still counts" if turn.text else str(speech)
                self._records.append(reject(*message.tp, message.offset, reason, self._topics))
                speech = None
            metrics.TURNS.labels(turn.role).inc(not turn.text)
            metrics.SPEECH.inc(speech.seconds if speech else 0)
            if speech or not turn.text:  # every turn gets an estimate, from one stage or the other
                self._report(message, Observation.of(turn, speech), voice=True)
        metrics.AUDIO.inc(len(fresh))

    def _erase(self, message: Message, speaker: str) -> None:
        self._held.forget(speaker)
        # In its place among this stage's reports too, or it could arrive after speech that followed it.
        self._reports[speaker].append(Report(message.partition, position(message), None, voice=True))
