"""What reading text and hearing audio share: a window for each conversation, erasures, and reports."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from itertools import groupby

import msgspec
from faust.types import Message

from mien.events import Erase, Event, Turn
from mien.marks import tag
from mien.window import Window
from stream.worker import metrics
from stream.worker.stages.context import Context
from stream.worker.stages.stage import Expiry, Prepared, Record, Stage
from stream.worker.state.drafts import HEAD
from stream.worker.state.erasures import ERASED, SETTLING_SECONDS, Erasure
from stream.worker.state.formats import Position
from stream.worker.state.tables import Row, Table
from stream.worker.state.windows import Windows

# Beyond what `datetime` holds, a record's timestamp is not a time.
_LATEST_TIMESTAMP = 250e9

Parsed = Sequence[tuple[Message, Event]]
Unseen = list[tuple[Message, Turn, Window]]


class WindowedStage(Stage[Prepared]):
    """Unkeyed events scatter a conversation over partitions; each part then has a window of its own."""

    def __init__(self, context: Context, table: Table) -> None:
        self._context, self._windows = context, Windows(table)
        super().__init__(context.topics.events, table, self._windows)
        self.expiries = [
            Expiry(table, HEAD, context.settings.window_expiry.seconds, self._drop_windows),
            Expiry(table, ERASED, SETTLING_SECONDS, self._age_erasures),
        ]

    def _roll(
        self, parsed: Parsed, observe: Callable[[Unseen], None], erase: Callable[[Message, str], None]
    ) -> None:
        """Hand over the turns and erasures that are no replay, in their order."""
        for erasing, run in groupby(parsed, lambda pair: isinstance(pair[1], Erase)):
            if not erasing:
                observe(list(self._unseen(list(run))))
                continue
            for message, event in run:
                speaker, when = tag(event.speaker), position(message).time
                if not self._erasures.covers(message.partition, speaker, when):
                    self._windows.forget(message.partition, speaker)
                    self._erasures.put(message.partition, speaker, Erasure(when))
                    erase(message, event.speaker)

    def _unseen(self, parsed: Parsed) -> Iterator[tuple[Message, Turn, Window]]:
        for message, turn in parsed:
            assert isinstance(turn, Turn)
            place = position(message)
            said = turn.time or datetime.fromtimestamp(place.time, timezone.utc)
            earliest = min(place.time, said.timestamp())
            if turn.role == "user" and self._erasures.covers(message.partition, tag(turn.speaker), earliest):
                metrics.OVERTAKEN.inc()
                continue
            stored = self._windows.open(message.partition, tag(turn.conversation))
            if stored.position.advance_to(place):
                yield message, msgspec.structs.replace(turn, time=said), stored.window

    def _drop_windows(
        self, partition: int, keys: Sequence[bytes], now: float
    ) -> tuple[list[Record], list[Row]]:
        for key in keys:
            self._windows.delete(partition, key)
        metrics.EXPIRED.labels("window").inc(len(keys))
        return [], self.changes()

    def _age_erasures(
        self, partition: int, keys: Sequence[bytes], now: float
    ) -> tuple[list[Record], list[Row]]:
        self._erasures.age(partition, keys, now)
        return [], self.changes()


def is_heard(turn: Turn) -> bool:
    return bool(turn.audio) and turn.role == "user"


def position(message: Message) -> Position:
    return Position(message.offset, min(max(message.timestamp, 0), _LATEST_TIMESTAMP))
