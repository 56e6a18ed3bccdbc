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
from stream.worker.stages.stage import Expiry, Outcome
from stream.worker.state.drafts import HEAD
from stream.worker.state.erasures import ERASED, SETTLING_SECONDS, Erasure, Erasures
from stream.worker.state.formats import Position
from stream.worker.state.tables import Row, Table
from stream.worker.state.windows import Windows

# Beyond what `datetime` holds, a record's timestamp is not a time.
_LATEST_TIMESTAMP = 250e9

Parsed = Sequence[tuple[Message, Event]]
Unseen = list[tuple[Message, Turn, Window]]


def roll(
    table: Table, parsed: Parsed, observe: Callable[[Unseen], None], erase: Callable[[Message, str], None]
) -> list[Row]:
    """Hand over the turns and erasures that are no replay, in their order. Return the rows to store.

    Unkeyed events scatter a conversation over partitions; each part then has a window of its own.
    """
    windows, erasures = Windows(table), Erasures(table)
    for erasing, run in groupby(parsed, lambda pair: isinstance(pair[1], Erase)):
        if not erasing:
            observe(list(_unseen(list(run), windows, erasures)))
            continue
        for message, event in run:
            speaker, when = tag(event.speaker), position(message).time
            if not erasures.covers(message.partition, speaker, when):
                windows.forget(message.partition, speaker)
                erasures.put(message.partition, speaker, Erasure(when))
                erase(message, event.speaker)
    return windows.changes() + erasures.changes()


def _unseen(parsed: Parsed, windows: Windows, erasures: Erasures) -> Iterator[tuple[Message, Turn, Window]]:
    for message, turn in parsed:
        assert isinstance(turn, Turn)
        place = position(message)
        if turn.time is None:
            turn = msgspec.structs.replace(turn, time=datetime.fromtimestamp(place.time, timezone.utc))
        assert turn.time
        said = min(place.time, turn.time.timestamp())
        if turn.role == "user" and erasures.covers(message.partition, tag(turn.speaker), said):
            metrics.OVERTAKEN.inc()
            continue
        stored = windows.open(message.partition, tag(turn.conversation))
        if stored.position.advance_to(place):
            yield message, turn, stored.window


def window_expiries(table: Table, seconds: float) -> list[Expiry]:
    def drop_windows(partition: int, keys: Sequence[bytes], now: float) -> Outcome:
        windows = Windows(table)
        for key in keys:
            windows.delete(partition, key)
        metrics.EXPIRED.labels("window").inc(len(keys))
        return Outcome(rows=windows.changes())

    def age_erasures(partition: int, keys: Sequence[bytes], now: float) -> Outcome:
        erasures = Erasures(table)
        erasures.age(partition, keys, now)
        return Outcome(rows=erasures.changes())

    return [Expiry(table, HEAD, seconds, drop_windows), Expiry(table, ERASED, SETTLING_SECONDS, age_erasures)]


def is_heard(turn: Turn) -> bool:
    return bool(turn.audio) and turn.role == "user"


def position(message: Message) -> Position:
    return Position(message.offset, min(max(message.timestamp, 0), _LATEST_TIMESTAMP))
