"""Every place where the worker departs from stock faust-streaming 0.15.3, and why.

Faust keeps the group, fetches, and feeds the agents. What it does with offsets and rebalances is replaced.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.produce import ProduceRequest
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

if TYPE_CHECKING:
    from stream.worker.app import App

SESSION_SECONDS = 10.0
POLL_RECORDS = 512
_REBALANCE_SECONDS = 45.0
SETTINGS: dict[str, Any] = {
    # A killed worker's partitions lie idle this long; Faust's default is a minute.
    "broker_session_timeout": SESSION_SECONDS,
    "broker_heartbeat_interval": 1.0,
    "broker_rebalance_timeout": _REBALANCE_SECONDS,
    "broker_commit_interval": 1.0,
    "broker_max_poll_records": POLL_RECORDS,
    "consumer_auto_offset_reset": "earliest",
    # Never reached. Faust's back pressure counts no bytes, and resumes partitions in mid-rebalance.
    "stream_buffer_maxsize": 16 * POLL_RECORDS,
    # Without Faust's tables, only this chooses the assignor that leaves partitions where their state is.
    "table_standby_replicas": 1,
    "topic_allow_declare": False,
    "topic_disable_leader": True,
    "web_enabled": False,
}
_POLL_SECONDS = 0.1


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    async def on_start(self) -> None:
        await super().on_start()
        self._note_heartbeats(cast("App", self.app))
        self._pace_fetches(cast("App", self.app))

    def _note_heartbeats(self, app: "App") -> None:
        coordinator = self._ensure_consumer()._coordinator
        heartbeat, calm_at = coordinator._do_heartbeat, time.monotonic()

        async def noted_heartbeat() -> bool:
            nonlocal calm_at
            sent, accepted = time.monotonic(), bool(await heartbeat())
            calm_at = calm_at if coordinator._rejoin_needed_fut.done() else sent
            # Heartbeats pass during a rebalance, right up to when Kafka drops whoever has not rejoined.
            if accepted and sent - calm_at < _REBALANCE_SECONDS - SESSION_SECONDS:
                app.member_at = sent
            return accepted

        coordinator._do_heartbeat = noted_heartbeat

    def _pace_fetches(self, app: "App") -> None:
        # A seek, or a partition that has just been drained, waits for the fetch in flight: 1.5 s if idle.
        self._ensure_consumer()._fetcher._fetch_max_wait_ms = 250
        client = self._ensure_consumer()._client
        send = client.send

        # aiokafka fetches again at once, for a record or two, which costs more than the model does.
        async def send_when_needed(node: int, request: Any, **options: Any) -> Any:
            if isinstance(request, FetchRequest):
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(app.appetite(), app.loop))
            return await send(node, request, **options)

        client.send = send_when_needed

    async def seek_to_committed(self) -> Mapping[TP, int]:
        # aiokafka leaves a partition with no commit where it is, past whatever a rebalance has dropped.
        committed = await super().seek_to_committed()
        if unread := [place for place, offset in committed.items() if not offset]:
            await self.seek_to_beginning(*unread)
        return committed

    def fetching(self, place: TP) -> tuple[int, float]:
        """How many records are yet to be fetched, and the epoch seconds at which Kafka last said so."""
        state = self._ensure_consumer()._subscription.subscription.assignment.state_value(place)
        if not (state and state.timestamp and state.has_valid_position):
            return 0, 0.0
        return state.highwater - state.position, state.timestamp / 1000


class Consumer(driver.Consumer):
    app: "App"
    _thread: _ConsumerThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._fetched: Counter[TP] = Counter()
        self._moving = asyncio.Lock()

    def lag(self) -> dict[TP, int]:
        """Records not yet handled in each of this worker's partitions, as of its latest fetch."""
        return {
            place: max(0, self._in_hand(place) + self._thread.fetching(place)[0])
            for place in self.assignment()
        }

    def fetched_at(self, place: TP) -> float:
        """On the monotonic clock."""
        return time.monotonic() - time.time() + self._thread.fetching(place)[1]

    async def perform_seek(self) -> None:
        async with self._moving:  # a poll that is under way would skip what it takes
            await super().perform_seek()
            self._fetched.clear()

    async def wait_first(self, *waits: Any, **options: Any) -> Any:
        if len(waits) != 2:
            return await super().wait_first(*waits, **options)
        # Faust races each record's delivery against a rebalance, in four new tasks. With no queue ever
        # full, a delivery waits only if the rebalance has begun, and then the record is fetched again.
        delivery, suspension = waits
        suspension.close()
        return await delivery if self.app.flow_control.is_active() else delivery.close()

    async def wait_empty(self) -> None:
        await self.app.finish_batches()
        await self.maybe_wait_for_commit_to_finish()
        await self.commit()
        self.app.forget_progress()

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It would log every stream as idle, as none is iterated. `Health` does its job."""

    def _in_hand(self, place: TP) -> int:
        return self._fetched[place] - self.app.handled(place).count

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        # Faust resumes partitions, seeks, and then clears its queues: what was fetched in between is
        # dropped, and its offsets are committed (faust-streaming issue 596). So only a ready app fetches.
        async with self._moving:
            if wanted := self.app.hungry(active_partitions or ()):  # to aiokafka, none means all
                records = await super()._getmany(wanted, min(timeout, _POLL_SECONDS))
                self._fetched.update({place: len(found) for place, found in records.items()})
                return records
        await asyncio.sleep(_POLL_SECONDS / 10)
        return {}

    # Faust tracks each record, and stops committing at a gap such as retention leaves. Batches are
    # handled in order, so the last one's end is all there is to know.
    def _filter_tps_with_pending_acks(self, topics: Any = None) -> Iterator[TP]:
        return iter(self.assignment())

    def _new_offset(self, tp: TP) -> int | None:
        return self.app.handled(tp).next_offset or None

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        pass


class _Producer(driver.Producer):
    async def on_start(self) -> None:
        await super().on_start()
        client = self._ensure_producer().client
        send = client.send

        # aiokafka retries for ever, and so might write a batch long after its partitions have moved.
        async def send_as_member(node: int, request: Any, **options: Any) -> Any:
            if isinstance(request, ProduceRequest):
                await client.ready(node, **options)  # first, as connecting may take long
                await cast("App", self.app).hold_write()
            return await send(node, request, **options)

        client.send = send_as_member

    def _settings_extra(self) -> Mapping[str, Any]:
        # Replays are recognised by offset, which holds only if retries keep records in order.
        return {"acks": "all", "enable_idempotence": True}


class Transport(driver.Transport):
    Consumer = Consumer
    Producer = _Producer


class _Recovery(Recovery):
    """Faust's own hangs after a quick second rebalance. With no table of Faust's, only this part runs."""

    app: "App"
    _rebalance = 0

    async def on_rebalance(self, *args: Any, **kwargs: Any) -> None:
        self._rebalance = self.app.rebalancing_count
        await super().on_rebalance(*args, **kwargs)

    async def _resume_streams(self, generation_id: int = 0) -> None:
        app, rebalance = self.app, self._rebalance

        def wanted() -> bool:
            current = (app.rebalancing_count, app.consumer_generation_id) == (rebalance, generation_id)
            return current and not app.should_stop

        await app.restore(wanted)
        if wanted():
            await super()._resume_streams(generation_id)
        if wanted():
            app.resumed_after = rebalance

    async def _wait(self, coro: Any, timeout: Any = None) -> None:
        await super()._wait(coro)  # after a timeout, Faust would go on as if it had made its seek


class Tables(TableManager):
    async def on_start(self) -> None:
        await self._update_channels()  # Faust first sleeps for a second
        await self.recovery.start()

    @property
    def recovery(self) -> Recovery:
        if self._recovery is None:
            self._recovery = _Recovery(self.app, self, beacon=self.beacon, loop=self.loop)
            self._recovery.recovery_delay = 0
        return self._recovery
