"""Run the bridge on the worker that holds the first partition, where its table's rows are kept."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from mien.client import Client
from mien.connection import TIMEOUT_SECONDS
from mien.errors import BrokerError, RefusedError
from mien.reader import Reader
from mien.settings import Settings
from mien.topics import Admin, Topics
from stream.bridge.ordering import Arrival, InOrder
from stream.bridge.relay import SENDERS, SPEAKERS, Relay
from stream.worker import metrics
from stream.worker.app import App
from stream.worker.rejections import reject
from stream.worker.scribe import SupersededError
from stream.worker.stages.stage import Expiry, Record
from stream.worker.state.tables import Row, Table

log = logging.getLogger("mien.worker")

_HOME = 0
_RETRY_SECONDS = 0.5
# How soon a partition that was added to Rasa's topic is noticed.
_RECOUNT_SECONDS = 60


class Bridge:
    def __init__(self, app: App, table: Table, settings: Settings) -> None:
        self._app, self._table, self._settings, self._topic = app, table, settings, settings.rasa_topic or ""
        self._topics, self._client = Topics(settings.topic_prefix), Client(settings=settings)
        self._failing = False
        metrics.BRIDGE_WAITING.set_function(lambda: self._failing and self._leading(app.resumed_after))
        seconds = settings.profile_expiry.seconds
        self.expiries = [Expiry(table, kind, seconds, partial(_drop, kind)) for kind in (SENDERS, SPEAKERS)]

    async def run(self) -> None:
        while not self._app.should_stop:
            try:
                if self._leading(rebalance := self._app.resumed_after):
                    await self._lead(rebalance)
            except BrokerError as error:
                if not self._failing:
                    log.warning("The bridge is waiting: %s", error)
                self._failing = True
                with suppress(BrokerError):
                    self._client.close(timeout=0)
            await asyncio.sleep(_RETRY_SECONDS)

    def _leading(self, rebalance: int) -> bool:
        app = self._app
        return (
            app.ready and app.resumed_after == rebalance and bool(self._table.held(app.consumer.assignment()))
        )

    async def _lead(self, rebalance: int) -> None:
        partitions = await asyncio.to_thread(self._partitions)
        offsets = self._new_relay().offsets(self._topic)
        with closing(
            await asyncio.to_thread(Reader, self._settings, self._topic, range(partitions), offsets)
        ) as reader:
            log.info("Reading Rasa's events from %s", self._topic)
            self._failing, ordered, recount_at = False, InOrder(reader, partitions), time.monotonic()
            while self._leading(rebalance):
                if arrivals := await asyncio.to_thread(ordered.poll):
                    await self._relay(arrivals, rebalance)
                if reader.outage:
                    raise reader.outage
                if time.monotonic() > recount_at + _RECOUNT_SECONDS:
                    if await asyncio.to_thread(self._partitions) != partitions:
                        return
                    recount_at = time.monotonic()

    def _partitions(self) -> int:
        if count := Admin(self._settings).partitions(self._topic):
            return count
        raise BrokerError(
            f"There is no topic {self._topic} yet. Check MIEN_RASA_TOPIC against endpoints.yml."
        )

    async def _relay(self, arrivals: list[Arrival], rebalance: int) -> None:
        # 1. The turns. After a crash they are sent again, and their ids make them count once.
        relay = await asyncio.to_thread(self._publish, arrivals)
        rejections = [
            reject(self._topic, record.partition, record.offset, reason, self._topics)
            for record, reason in relay.rejected
        ]
        # 2. Then the senders' state and the offsets, unless another worker has taken over.
        with suppress(SupersededError):
            async with self._app.holding(self._table, rebalance) as scribe:
                await scribe.deliver(
                    self._table, rejections, [Row(_HOME, *row) for row in relay.rows.items()]
                )
        metrics.BRIDGE_DELAY.observe(max(0.0, time.time() - arrivals[-1].record.time))

    def _new_relay(self) -> Relay:
        return Relay(self._client, partial(self._table.get, _HOME))

    def _publish(self, arrivals: list[Arrival]) -> Relay:
        relay = self._new_relay()
        relay.run(self._topic, arrivals)
        try:
            self._client.flush(TIMEOUT_SECONDS)
        except RefusedError as error:  # trying again would stop every later turn too
            log.warning("The bridge left out turns: %s", error)
            metrics.REJECTED.inc(error.records)
        return relay


def _drop(kind: bytes, partition: int, keys: Sequence[bytes], now: float) -> tuple[list[Record], list[Row]]:
    return [], [Row(partition, kind + key, None) for key in keys]
