"""The order in which results, state and offsets are written."""

import asyncio
import logging
import os
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from stream.worker import metrics
from stream.worker.faust_fixes import SESSION_SECONDS
from stream.worker.inbox import Inbox
from stream.worker.stages.stage import Delivery, Outcome, Record
from stream.worker.state.tables import Row, Table

if TYPE_CHECKING:
    from stream.worker.app import App

log = logging.getLogger("mien.worker")

#: For this long after a heartbeat, Kafka cannot have given the partitions to another worker.
_TRUSTED_SECONDS = SESSION_SECONDS / 2


class SupersededError(Exception):
    """The partitions may be another worker's by now. Whoever has them does the work again."""


class Scribe:
    """Writes for the stages whose tables share one lock. Hold that lock around each call."""

    def __init__(self, app: "App", inboxes: Sequence[Inbox]) -> None:
        """A stage that is fed by another comes before it."""
        self._app, self._inboxes = app, inboxes
        self._deliveries: list[Delivery] = []
        self._storing: asyncio.Task[None] | None = None

    async def send(self, outcome: Outcome) -> None:
        """Results leave at once, and nothing waits for them until the state is stored."""
        await self._confirm_membership()
        deliveries = [asyncio.ensure_future(await self._app.producer.send(*r)) for r in outcome.records]
        self._deliveries += deliveries
        outcome.on_sent(deliveries)

    async def begin_storing(self) -> "asyncio.Task[None]":
        """Make safe all that the stages have done so far. The task needs no lock, so they can go on."""
        await self._finish_storing()
        deliveries, self._deliveries = self._deliveries, []
        changes = [(inbox, inbox.stage.changes(), inbox.take_unstored()) for inbox in self._inboxes]

        async def store() -> None:
            # 1. The results. Should anything below fail, the replay sends them again.
            for delivery in deliveries:
                await delivery
            for inbox, rows, offsets in changes:
                # 2. The state that tells a replay to skip their input.
                await self._write(inbox.stage.table, rows)
                inbox.stage.stored()
                # 3. Only now may the input's offsets be committed.
                inbox.acknowledge(offsets)

        self._storing = asyncio.create_task(store())
        return self._storing

    async def store(self) -> None:
        await self.begin_storing()
        await self._finish_storing()

    async def deliver(self, table: Table, records: list[Record], rows: Sequence[Row]) -> None:
        """The same order, for changes that come of no stage's input."""
        await self._confirm_membership()
        await send_confirmed(self._app, records)
        await self._write(table, rows)

    def discard(self) -> None:
        self._deliveries = []
        for inbox in self._inboxes:
            inbox.stage.discard()
            inbox.take_unstored()

    async def _finish_storing(self) -> None:
        storing, self._storing = self._storing, None
        if storing:
            await storing

    async def _write(self, table: Table, rows: Sequence[Row]) -> None:
        """To the changelog, and then to the local copy of it."""
        if not rows:
            return
        await self._confirm_membership()
        records = (Record(table.changelog, row.key, row.value, row.partition) for row in rows)
        written = await send_confirmed(self._app, records)
        for partition, end in {place.partition: place.offset + 1 for place in written}.items():
            table.apply(partition, (row[1:] for row in rows if row.partition == partition), end)
        metrics.CHANGELOG_BYTES.inc(sum(len(row.key) + len(row.value or b"") for row in rows))

    async def _confirm_membership(self) -> None:
        """A worker that was frozen or cut off must not overwrite what its successor has stored."""
        while time.monotonic() - self._app.member_at > _TRUSTED_SECONDS:
            if not self._app.ready:
                raise SupersededError
            await asyncio.sleep(0.05)


async def send_confirmed(app: "App", records: Iterable[Record]) -> list[Any]:
    """Return where each was written."""
    deliveries = [await app.producer.send(*record) for record in records]
    return [await delivery for delivery in deliveries]


async def hold_write(app: "App") -> None:
    """The last check, as a request is about to leave. By then only an exit can take the write back."""
    while (silence := time.monotonic() - app.member_at) > _TRUSTED_SECONDS:
        if silence > SESSION_SECONDS and not app.ready:
            abandon("Lost its place in the group with a write under way")
        await asyncio.sleep(0.05)


def abandon(reason: str) -> NoReturn:
    log.error("%s, so exiting now. Unfinished turns stay in Kafka.", reason)
    os._exit(1)
