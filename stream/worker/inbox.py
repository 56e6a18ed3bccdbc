"""One agent's queue of records, taken in batches.

Faust's `Stream.take` waits on a timer and commits a batch that raised, and iterating a stream
acknowledges the records that it skips in a rebalance. So the queue is read directly.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from faust.types import TP, Message

from stream.worker.faust_fixes import POLL_RECORDS
from stream.worker.stages.stage import Stage

#: No more is fetched while this much waits.
_FULL_RECORDS, _FULL_BYTES = 2 * POLL_RECORDS, 32 * 2**20


@dataclass(order=True)
class Progress:
    """In one partition, since the last rebalance."""

    next_offset: int = 0
    count: int = 0


class Inbox:
    def __init__(self, stage: Stage[Any]) -> None:
        self.stage = stage
        self.progress: defaultdict[TP, Progress] = defaultdict(Progress)
        #: When it last finished a batch, on the monotonic clock.
        self.progressed = 0.0
        #: Faust makes it when the agent starts.
        self.queue: asyncio.Queue[Any] = asyncio.Queue()
        self._unstored: list[tuple[TP, int]] = []

    @property
    def full(self) -> bool:
        waiting = self.queue._queue  # type: ignore[attr-defined]
        return len(waiting) >= _FULL_RECORDS or sum(_size(event.message) for event in waiting) > _FULL_BYTES

    def count(self) -> int:
        return sum(progress.count for progress in self.progress.values())

    async def take(self) -> list[Message]:
        """Whatever is waiting, up to the stage's limits."""
        messages = [(await self.queue.get()).message]
        size = _size(messages[0])
        while (
            not self.queue.empty()
            and len(messages) < self.stage.most_records
            and size < self.stage.most_bytes
        ):
            messages.append(self.queue.get_nowait().message)
            size += _size(messages[-1])
        return messages

    def applied(self, messages: Sequence[Message]) -> None:
        self._unstored += [(message.tp, message.offset) for message in messages]

    def take_unstored(self) -> list[tuple[TP, int]]:
        unstored, self._unstored = self._unstored, []
        return unstored

    def acknowledge(self, stored: Sequence[tuple[TP, int]]) -> None:
        for place, offset in stored:
            progress = self.progress[place]
            progress.next_offset, progress.count = offset + 1, progress.count + 1
        if stored:
            self.progressed = time.monotonic()


def _size(message: Message) -> int:
    return len(message.value or b"")
