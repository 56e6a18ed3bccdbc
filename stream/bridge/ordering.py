"""Rasa's events in the order in which it sent them, however they were spread over partitions."""

import json
import time
from collections import deque
from typing import NamedTuple

import msgspec

from mien.errors import EventError
from mien.rasa_events import KINDS, RasaEvent
from mien.reader import Reader, Record
from mien.times import parse_time

# An unkeyed event waits this long for earlier ones that are on their way to other partitions.
HOLD_SECONDS = 0.25
_POLL_SECONDS = 0.05
_BATCH_RECORDS = 1000
_AHEAD_RECORDS = 2000


class BrokerEvent(RasaEvent, kw_only=True):
    sender_id: str | int


class _Kind(msgspec.Struct):
    event: str


class Arrival(NamedTuple):
    record: Record
    #: None for a kind that does not matter here.
    event: BrokerEvent | EventError | None
    #: On the monotonic clock.
    due: float

    def happened(self) -> float:
        """Keyed events are in order as they are."""
        return self.event.timestamp if isinstance(self.event, BrokerEvent) and not self.record.key else 0


def parse_broker_event(raw: bytes | None) -> BrokerEvent | None:
    try:
        fields = json.loads(raw or b"")  # Rasa writes NaN, which msgspec refuses
        if msgspec.convert(fields, _Kind).event not in KINDS:
            return None
        event = msgspec.convert(fields, BrokerEvent)
    except RecursionError:
        raise EventError("the event is nested too deeply") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise EventError(f"not an event of Rasa's: {error}") from None
    parse_time(event.timestamp)
    return event


class InOrder:
    def __init__(self, reader: Reader, partitions: int) -> None:
        self._reader = reader
        self._queues: dict[int, deque[Arrival]] = {number: deque() for number in range(partitions)}
        self._paused: set[int] = set()

    def poll(self) -> list[Arrival]:
        for record in self._reader.poll(_POLL_SECONDS, _BATCH_RECORDS):
            unordered = record.key is None and len(self._queues) > 1
            due = time.monotonic() + HOLD_SECONDS * unordered
            try:
                self._queues[record.partition].append(Arrival(record, parse_broker_event(record.value), due))
            except EventError as error:
                self._queues[record.partition].append(Arrival(record, error, due))
        ready = []
        while arrivals := self._take_earliest():
            ready += sorted(arrivals, key=Arrival.happened)
        self._pause_those_far_ahead()
        return ready

    def _take_earliest(self) -> list[Arrival]:
        """All that were sent in one millisecond, as Rasa sends a turn's events at once."""
        heads = [queue[0] for queue in self._queues.values() if queue]
        if not heads or (earliest := min(heads, key=lambda head: head.record.time)).due > time.monotonic():
            return []
        moment = earliest.record.time
        for partition in self._reader.behind:
            queue = self._queues[partition]
            if not queue or (queue[-1].record.time <= moment and len(queue) < _AHEAD_RECORDS // 2):
                return []  # more of that moment, or of an earlier one, may be next there
        taken = []
        for queue in self._queues.values():
            while queue and queue[0].record.time <= moment:
                taken.append(queue.popleft())
        return taken

    def _pause_those_far_ahead(self) -> None:
        for partition, queue in self._queues.items():
            if partition not in self._paused and len(queue) > _AHEAD_RECORDS:
                self._reader.pause(partition)
                self._paused.add(partition)
            elif partition in self._paused and len(queue) < _AHEAD_RECORDS // 2:
                self._reader.resume(partition)
                self._paused.remove(partition)
