"""Every place where the worker departs from stock faust-streaming 0.15.3, and why."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import faust
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

SETTINGS: dict[str, Any] = {
    # Recovery hangs when a second rebalance follows the first at once.
    "stream_recovery_delay": 2.0,
    # A killed worker's partitions lie idle this long; Faust's default is a minute.
    "broker_session_timeout": 10.0,
    "broker_heartbeat_interval": 1.0,
}
_POLL_SECONDS = 0.1


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    async def _fetch_records(
        self, consumer: Any, active_partitions: set[TP], *args: Any, **kwargs: Any
    ) -> Any:
        # Faust pauses a changelog without telling aiokafka, which fetches the worker's own writes
        # and holds up every other partition for 200 ms while nobody collects them.
        changelogs = self.app.tables.changelog_topics
        for tp in consumer.assignment():
            if tp.topic in changelogs:
                (consumer.resume if tp in active_partitions else consumer.pause)(tp)
        return await super()._fetch_records(consumer, active_partitions, *args, **kwargs)


class _Consumer(driver.Consumer):
    _held: set[TP] | None = None

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    @contextmanager
    def holding_partitions(self) -> Iterator[None]:
        """Put off every `resume_partitions` until the block has ended well."""
        held = self._held = set()
        try:
            yield
        finally:
            self._held = None
        self.resume_partitions(held)

    def resume_partitions(self, tps: Iterable[TP]) -> None:
        if self._held is None:
            super().resume_partitions(tps)
        else:
            self._held.update(tps)

    def pause_partitions(self, tps: Iterable[TP]) -> None:
        # A partition set aside for back pressure would resume by itself, in the middle of recovery.
        paused = set(tps)
        self._buffered_partitions -= paused
        super().pause_partitions(paused)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        # Faust passes its live set. If that empties during the poll, aiokafka reads it as "all
        # partitions", and Faust drops what comes back. A copy cannot change, so polls are kept short.
        return await super()._getmany(set(active_partitions or ()), min(timeout, _POLL_SECONDS))


class _Producer(driver.Producer):
    def _settings_extra(self) -> Mapping[str, Any]:
        # Replays are recognised by offset, which holds only if retries keep records in order.
        return {"acks": "all", "enable_idempotence": True}


class _Transport(driver.Transport):
    Consumer = _Consumer
    Producer = _Producer


class _Recovery(Recovery):
    async def on_recovery_completed(self, generation_id: int = 0) -> None:
        # Faust resumes partitions, seeks, and then clears its queues: what was fetched in between is
        # dropped, and its offsets are committed (faust-streaming issue 596).
        consumer = self.app.consumer
        assert isinstance(consumer, _Consumer)
        with consumer.holding_partitions():
            await super().on_recovery_completed(generation_id)


class _TableManager(TableManager):
    @property
    def recovery(self) -> Recovery:
        if self._recovery is None:
            self._recovery = _Recovery(self.app, self, beacon=self.beacon, loop=self.loop)
        return self._recovery


class Record(NamedTuple):
    """A record to send. Without a partition, its key chooses one."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    timestamp: float | None = None
    headers: list[tuple[str, bytes]] | None = None


class App(faust.App):
    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, TableManager=_TableManager, **SETTINGS, **settings)
        self._next_offsets: dict[TP, int] = {}
        self._holders: Counter[Message] = Counter()

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _new_producer_transport(self) -> _Transport:
        return _Transport(self.conf.broker_producer, self)

    async def send_confirmed(self, records: Iterable[Record]) -> None:
        await asyncio.gather(*[await self.producer.send(*record) for record in records])

    async def store(self, table: faust.Table[bytes, bytes], rows: Iterable[tuple[int, bytes, bytes]]) -> None:
        """Write (partition, key, value) rows and wait for their changelog.

        `table[key] = value` works only beside a single current event, and merely logs a failed write.
        """
        records = [
            Record(table.changelog_topic_name, key, value, partition) for partition, key, value in rows
        ]
        table.data.update((record.key, record.value) for record in records)
        await self.send_confirmed(records)

    async def in_batches(
        self, stream: faust.StreamT[bytes], size: int, handle: Callable[[list[Message]], Awaitable[None]]
    ) -> None:
        """Hand over whatever is queued, up to `size` records, and acknowledge it once handled.

        `Stream.take` waits on a timer and commits a batch that raised, and iterating a stream
        acknowledges the records that it skips in a rebalance. So this reads the stream's queue itself.
        """
        assert isinstance(stream.channel, faust.Channel)
        queue = stream.channel.queue
        while True:
            try:
                events = [await queue.get()]
                events += [queue.get_nowait() for _ in range(min(queue.qsize(), size - 1))]
            except StopAsyncIteration:  # how Faust closes a channel
                return
            # Records from before a rebalance are fetched again by whoever gets their partition.
            generation = self.consumer_generation_id if self.flow_control.is_active() else None
            messages = [event.message for event in events if event.message.generation_id == generation]
            if not messages:
                continue
            try:
                with self._in_hand(messages):
                    await handle(messages)
            except Exception as error:
                await self.crash(error)  # Faust would restart the agent and go on without this batch
                return
            for message in messages:
                # Of two agents on a topic, only the later acknowledgement counts.
                message.ack(self.consumer)
                if message.acked:
                    self._next_offsets[message.tp] = message.offset + 1

    @contextmanager
    def _in_hand(self, messages: list[Message]) -> Iterator[None]:
        """A rebalance or a shutdown waits for these, but not for another agent that has yet to take them."""
        for message in messages:
            self.consumer.track_message(message)
        self._holders += Counter(messages)
        try:
            yield
        finally:
            self._holders -= Counter(messages)
            self.consumer.unacked.difference_update(set(messages) - self._holders.keys())

    def lag(self) -> dict[TP, int]:
        """Records not yet handled in each of this worker's input partitions, as of its latest fetch."""
        consumer = self.consumer
        assert isinstance(consumer, _Consumer)
        lags = {}
        for tp in consumer.assignment():
            if tp.topic not in self.tables.changelog_topics:
                handled = max(self._next_offsets.get(tp, 0), consumer._committed_offset[tp] or 0)
                lags[tp] = max(0, (consumer.highwater(tp) or 0) - handled)
        return lags

    @property
    def ready(self) -> bool:
        return self.tables.actives_ready and not self.rebalancing and not self.should_stop
