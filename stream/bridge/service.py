"""Run the bridge on the worker that holds the first partition, where its table's rows are kept."""

import asyncio
import logging
import time
from contextlib import closing, suppress

import faust
from faust.types import TP

from mien.client import Client
from mien.connection import TIMEOUT_SECONDS
from mien.errors import BrokerError, RefusedError
from mien.reader import Reader
from mien.settings import Settings
from mien.topics import Admin, Topics
from stream.bridge.ordering import Arrival, InOrder
from stream.bridge.relay import Relay
from stream.worker import metrics
from stream.worker.faust_fixes import App
from stream.worker.rejections import reject

log = logging.getLogger("mien.worker")

_HOME = 0
_RETRY_SECONDS = 0.5
# How soon a partition that was added to Rasa's topic is noticed.
_RECOUNT_SECONDS = 60


class Bridge:
    def __init__(self, app: App, table: faust.Table[bytes, bytes], settings: Settings, topic: str) -> None:
        self._app, self._table, self._settings, self._topic = app, table, settings, topic
        self._topics, self._client = Topics(settings.topic_prefix), Client(settings=settings)
        self._failing = False

    async def run(self) -> None:
        while not self._app.should_stop:
            try:
                if self._leading(generation := self._app.consumer_generation_id):
                    await self._lead(generation)
            except BrokerError as error:
                if not self._failing:
                    log.warning("The bridge is waiting: %s", error)
                self._failing = True
                with suppress(BrokerError):
                    self._client.close(timeout=0)
            await asyncio.sleep(_RETRY_SECONDS)

    def _leading(self, generation: int) -> bool:
        app = self._app
        at_home = app.ready and TP(self._topics.events, _HOME) in app.consumer.assignment()
        return at_home and app.consumer_generation_id == generation

    async def _lead(self, generation: int) -> None:
        partitions = await asyncio.to_thread(self._partitions)
        offsets = Relay(self._client, self._table.data).offsets(self._topic)
        with closing(
            await asyncio.to_thread(Reader, self._settings, self._topic, partitions, offsets)
        ) as reader:
            log.info("Reading Rasa's events from %s", self._topic)
            self._failing, ordered, recount_at = False, InOrder(reader, partitions), time.monotonic()
            while self._leading(generation):
                if arrivals := await asyncio.to_thread(ordered.poll):
                    await self._relay(arrivals, generation)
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

    async def _relay(self, arrivals: list[Arrival], generation: int) -> None:
        # 1. The turns. After a crash they are sent again, and their ids make them count once.
        relay = await asyncio.to_thread(self._publish, arrivals)
        await self._app.send_confirmed(
            reject(self._topic, record.partition, record.offset, reason, self._topics)
            for record, reason in relay.rejected
        )
        # 2. Then the senders' state and the offsets, unless another worker has taken over.
        if self._leading(generation):
            await self._app.store(self._table, [(_HOME, *row) for row in relay.rows.items()])
        metrics.BRIDGE_DELAY.observe(max(0.0, time.time() - arrivals[-1].record.time))

    def _publish(self, arrivals: list[Arrival]) -> Relay:
        relay = Relay(self._client, self._table.data)
        relay.run(self._topic, arrivals)
        try:
            self._client.flush(TIMEOUT_SECONDS)
        except RefusedError as error:  # trying again would stop every later turn too
            log.warning("The bridge left out turns: %s", error)
            metrics.REJECTED.inc(error.records)
        return relay
