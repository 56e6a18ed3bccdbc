"""The Faust app: an agent for each stage, and what they do when partitions move."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import faust
from faust.types import TP, Message

from stream.worker import faust_fixes, metrics
from stream.worker.inbox import Inbox, Progress
from stream.worker.scribe import Scribe, SupersededError, hold_write
from stream.worker.stages.stage import Stage
from stream.worker.state.restore import Restorer
from stream.worker.state.tables import Table

log = logging.getLogger("mien.worker")

# Bytes go through Faust untouched, so that a bad record reaches our own parser and is rejected there.
_RAW: dict[str, Any] = {"key_serializer": "raw", "value_serializer": "raw", "allow_empty": True}
#: State is stored this long after it changes, so that many small batches share one write.
_STORING_SECONDS = 0.1
#: The least and the most by which a fetch is put off. The least lets the last one's records arrive.
_FETCH_DELAYS = 0.001, 0.05


class App(faust.App):
    consumer: faust_fixes.Consumer
    hold_write = hold_write

    def __init__(self, name: str, stages: Iterable[Stage[Any]], restorer: Restorer, **settings: Any) -> None:
        super().__init__(name, TableManager=faust_fixes.Tables, **faust_fixes.SETTINGS, **settings)
        self.assignor.replicas = 0
        self.restorer = restorer
        self.inboxes = [Inbox(stage) for stage in stages]
        #: When Kafka last counted this worker a member of the group, on the monotonic clock.
        self.member_at = 0.0
        #: The number of the last rebalance that it has recovered from.
        self.resumed_after = -1
        self._scribes = {
            table.lock: Scribe(
                self, [inbox for inbox in self.inboxes if inbox.stage.table.lock is table.lock]
            )
            for table in restorer.tables
        }
        self._storing: dict[asyncio.Lock, asyncio.Task[None]] = {}
        self._model_free = asyncio.Event()
        self._model_free.set()
        for inbox in self.inboxes:
            self._add_agent(inbox)

    @property
    def ready(self) -> bool:
        return self.resumed_after == self.rebalancing_count and not self.should_stop

    def hungry(self, partitions: Iterable[TP]) -> set[TP]:
        full = {inbox.stage.topic for inbox in self.inboxes if inbox.full}
        return {place for place in partitions if place.topic not in full} if self.ready else set()

    async def appetite(self) -> None:
        """Wait until the model is free, so that one fetch brings all that has come meanwhile."""
        await asyncio.sleep(_FETCH_DELAYS[0])
        if not self._model_free.is_set():
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._model_free.wait(), _FETCH_DELAYS[1])

    def handled(self, place: TP) -> Progress:
        """Of two agents on a topic, the slower counts."""
        return min(inbox.progress[place] for inbox in self.inboxes if inbox.stage.topic == place.topic)

    def progressed(self, topic: str) -> float:
        """When the agent that is furthest behind in the topic last finished a batch."""
        return min(
            (inbox for inbox in self.inboxes if inbox.stage.topic == topic), key=Inbox.count
        ).progressed

    @asynccontextmanager
    async def holding(self, table: Table, rebalance: int) -> AsyncIterator[Scribe]:
        """Sole use of the table. Raises `SupersededError` if there has been a rebalance since that one."""
        async with table.lock:
            if not (self.ready and self.resumed_after == rebalance):
                raise SupersededError
            try:
                yield self._scribes[table.lock]
            except BaseException:
                # Half a batch must not be stored, and no later batch may be committed past it.
                self.resumed_after = -1
                self._scribes[table.lock].discard()
                raise

    async def restore(self, wanted: Callable[[], bool]) -> None:
        self.member_at = started = time.monotonic()
        metrics.REBALANCES.inc()
        await asyncio.to_thread(self.restorer.restore, self.consumer.assignment(), wanted)
        held = self.restorer.tables[0].held(self.consumer.assignment())
        log.info("Holding partitions %s, restored in %.1f s", held, time.monotonic() - started)

    async def finish_batches(self) -> None:
        """Before the partitions are given up."""
        for lock, scribe in self._scribes.items():
            async with lock:
                async with self._crashing():
                    await scribe.store()
                scribe.discard()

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
            async with self._crashing():
                with suppress(StopAsyncIteration):  # how Faust closes a channel
                    await self._work(inbox)

    async def _work(self, inbox: Inbox) -> None:
        applying = None
        while True:
            taken = await inbox.take()
            # Records from before a rebalance are fetched again by whoever gets their partition.
            rebalance, generation = self.resumed_after, self.consumer_generation_id
            if self.ready and (messages := [m for m in taken if m.generation_id == generation]):
                prepared = await self._prepare(inbox, messages)
                if applying:
                    await applying
                applying = asyncio.create_task(self._apply(inbox, messages, prepared, rebalance))

    async def _prepare(self, inbox: Inbox, messages: Sequence[Message]) -> Any:
        if not inbox.stage.encodes:
            return await asyncio.to_thread(inbox.stage.prepare, messages)
        self._model_free.clear()
        try:
            return await asyncio.to_thread(inbox.stage.prepare, messages)
        finally:
            self._model_free.set()

    async def _apply(self, inbox: Inbox, messages: Sequence[Message], prepared: Any, rebalance: int) -> None:
        table = inbox.stage.table
        async with self._crashing(), self.holding(table, rebalance) as scribe:
            await scribe.send(await asyncio.to_thread(inbox.stage.apply, prepared))
            inbox.applied(messages)
            if table.lock not in self._storing:
                self._storing[table.lock] = asyncio.create_task(self._store_soon(table))

    async def _store_soon(self, table: Table) -> None:
        await asyncio.sleep(_STORING_SECONDS)
        del self._storing[table.lock]
        async with self._crashing():
            async with self.holding(table, self.resumed_after) as scribe:
                storing = await scribe.begin_storing()
            await storing

    @asynccontextmanager
    async def _crashing(self) -> AsyncIterator[None]:
        """Faust would restart a failed agent, and go on without its batch."""
        try:
            yield
        except SupersededError:
            pass
        except Exception as error:
            self.resumed_after = -1
            await self.crash(error)
