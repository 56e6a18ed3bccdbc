"""The Faust app: an agent for each stage, and the order in which results, state and offsets are written."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import faust
from faust.types import TP, Message

from stream.worker import faust_fixes, metrics
from stream.worker.inbox import Inbox, Progress
from stream.worker.stages.stage import Outcome, Record, Stage
from stream.worker.state.restore import Restorer
from stream.worker.state.tables import Table

log = logging.getLogger("mien.worker")

# Bytes go through Faust untouched, so that a bad record reaches our own parser and is rejected there.
_RAW: dict[str, Any] = {"key_serializer": "raw", "value_serializer": "raw", "allow_empty": True}
#: For this long after a heartbeat, Kafka cannot have given the partitions to another worker.
_TRUSTED_SECONDS = faust_fixes.SESSION_SECONDS / 2


def abandon(reason: str) -> NoReturn:
    log.error("%s, so exiting now. Unfinished turns stay in Kafka.", reason)
    os._exit(1)


class SupersededError(Exception):
    """The partitions may be another worker's by now. Whoever has them does the work again."""


class App(faust.App):
    consumer: faust_fixes.Consumer

    def __init__(self, name: str, stages: Iterable[Stage[Any]], restorer: Restorer, **settings: Any) -> None:
        super().__init__(name, TableManager=faust_fixes.Tables, **faust_fixes.SETTINGS, **settings)
        self.assignor.replicas = 0
        self.restorer = restorer
        self.inboxes = [Inbox(stage) for stage in stages]
        #: When Kafka last counted this worker a member of the group, on the monotonic clock.
        self.member_at = 0.0
        #: The number of the last rebalance that it has recovered from.
        self.resumed_after = -1
        for inbox in self.inboxes:
            self._add_agent(inbox)

    @property
    def ready(self) -> bool:
        return self.resumed_after == self.rebalancing_count and not self.should_stop

    def hungry(self, partitions: Iterable[TP]) -> set[TP]:
        full = {inbox.stage.topic for inbox in self.inboxes if inbox.full}
        return {place for place in partitions if place.topic not in full} if self.ready else set()

    def handled(self, place: TP) -> Progress:
        """Of two agents on a topic, the slower counts."""
        return min(inbox.progress[place] for inbox in self.inboxes if inbox.stage.topic == place.topic)

    def progressed(self, topic: str) -> float:
        """When the agent that is furthest behind in the topic last finished a batch."""
        return min(
            (inbox for inbox in self.inboxes if inbox.stage.topic == topic), key=Inbox.count
        ).progressed

    async def send_confirmed(self, records: Iterable[Record]) -> list[Any]:
        """Return where each was written."""
        deliveries = [await self.producer.send(*record) for record in records]
        return [await delivery for delivery in deliveries]

    async def deliver(self, table: Table, outcome: Outcome) -> None:
        """Call it with the table's lock held, in the rebalance whose state gave the outcome."""
        # 1. The results. Should anything below fail, the replay sends them again.
        await self._confirm_membership()
        await self.send_confirmed(outcome.records)
        metrics.note_answers(outcome.answered)
        # 2. The changelog, and then the local copy of it.
        await self._confirm_membership()
        written = await self.send_confirmed(
            Record(table.changelog, row.key, row.value, row.partition) for row in outcome.rows
        )
        for partition, end in {place.partition: place.offset + 1 for place in written}.items():
            table.apply(partition, (row[1:] for row in outcome.rows if row.partition == partition), end)
        metrics.CHANGELOG_BYTES.inc(sum(len(row.key) + len(row.value or b"") for row in outcome.rows))

    async def hold_write(self) -> None:
        """The last check, as a request is about to leave. By then only an exit can take the write back."""
        while (silence := time.monotonic() - self.member_at) > _TRUSTED_SECONDS:
            if silence > faust_fixes.SESSION_SECONDS and not self.ready:
                abandon("Lost its place in the group with a write under way")
            await asyncio.sleep(0.05)

    async def restore(self, wanted: Callable[[], bool]) -> None:
        self.member_at = started = time.monotonic()
        metrics.REBALANCES.inc()
        await asyncio.to_thread(self.restorer.restore, self.consumer.assignment(), wanted)
        held = self.restorer.tables[0].held(self.consumer.assignment())
        log.info("Holding partitions %s, restored in %.1f s", held, time.monotonic() - started)

    async def finish_batches(self) -> None:
        for table in self.restorer.tables:
            async with table.lock:
                pass

    def forget_progress(self) -> None:
        for inbox in self.inboxes:
            inbox.progress.clear()

    def _new_transport(self) -> faust_fixes.Transport:
        return faust_fixes.Transport(self.conf.broker_consumer, self)

    def _new_producer_transport(self) -> faust_fixes.Transport:
        return faust_fixes.Transport(self.conf.broker_producer, self)

    def _add_agent(self, inbox: Inbox) -> None:
        @self.agent(self.topic(inbox.stage.topic, **_RAW), name=type(inbox.stage).__name__.lower())
        async def agent(stream: faust.StreamT[bytes]) -> None:
            assert isinstance(stream.channel, faust.Channel)
            inbox.queue = stream.channel.queue
            try:
                await self._work(inbox)
            except StopAsyncIteration:  # how Faust closes a channel
                pass
            except Exception as error:
                await self._give_up(error)

    async def _work(self, inbox: Inbox) -> None:
        applying = None
        while True:
            taken = await inbox.take()
            # Records from before a rebalance are fetched again by whoever gets their partition.
            rebalance, generation = self.resumed_after, self.consumer_generation_id
            if self.ready and (messages := [m for m in taken if m.generation_id == generation]):
                prepared = await asyncio.to_thread(inbox.stage.prepare, messages)
                if applying:
                    await applying
                applying = asyncio.create_task(self._apply(inbox, messages, prepared, rebalance))

    async def _apply(self, inbox: Inbox, messages: Sequence[Message], prepared: Any, rebalance: int) -> None:
        stage = inbox.stage
        try:
            async with stage.table.lock:
                if self.ready and self.resumed_after == rebalance:
                    with suppress(SupersededError):
                        await self.deliver(stage.table, await asyncio.to_thread(stage.apply, prepared))
                        inbox.acknowledge(messages)  # 3. Only now may their offsets be committed.
        except Exception as error:
            await self._give_up(error)

    async def _give_up(self, error: Exception) -> None:
        """Faust would restart the agent, and go on without its batch."""
        self.resumed_after = -1
        await self.crash(error)

    async def _confirm_membership(self) -> None:
        """A worker that was frozen or cut off must not overwrite what its successor has stored."""
        while time.monotonic() - self.member_at > _TRUSTED_SECONDS:
            if not self.ready:
                raise SupersededError
            await asyncio.sleep(0.05)
