"""Look through the tables now and then, for rows that have expired."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import rocksdict

from stream.worker.app import App
from stream.worker.scribe import SupersededError
from stream.worker.stages.stage import Expiry
from stream.worker.state.formats import DATED
from stream.worker.state.tables import compact_daily

_LONGEST_REST_SECONDS = 3600
# Turns wait while a table is swept, so it is done in short stretches.
_STRETCH_ROWS = 200
_PAUSE_SECONDS = 0.01


async def sweep_forever(app: App, expiries: Sequence[Expiry], database: rocksdict.Rdict) -> None:
    """A row goes within a tenth of its lifetime, and at most an hour, of its time."""
    rest = min(_LONGEST_REST_SECONDS, *(expiry.seconds / 10 for expiry in expiries))
    while not app.should_stop:
        due, swept = time.monotonic() + rest, app.resumed_after
        with suppress(SupersededError):
            for expiry in expiries if app.ready else ():
                for partition in expiry.table.held(app.consumer.assignment()):
                    await _sweep(app, expiry, partition, swept)
        await asyncio.to_thread(compact_daily, database)
        await asyncio.sleep(min(rest, 1))
        while time.monotonic() < due and swept == app.resumed_after:  # a rebalance brings unswept rows
            await asyncio.sleep(min(rest, 1))


async def _sweep(app: App, expiry: Expiry, partition: int, rebalance: int) -> None:
    start: bytes | None = b""
    while start is not None:
        async with app.holding(expiry.table, rebalance) as scribe:
            old, following = old_rows(expiry, partition, start, now := time.time())
            if old:
                await scribe.store()  # one that looks old may have changed in memory
                old, following = old_rows(expiry, partition, start, now)
                await scribe.deliver(expiry.table, *expiry.expire(partition, old, now))
                await scribe.store()  # it has nothing left to write, and lets go of those rows
        start = following
        await asyncio.sleep(_PAUSE_SECONDS * (start is not None))


def old_rows(expiry: Expiry, partition: int, start: bytes, now: float) -> tuple[list[bytes], bytes | None]:
    """Of one stretch. Also return the key to go on from, or None at the end."""
    rows = list(islice(expiry.table.scan(partition, expiry.kind, start), _STRETCH_ROWS + 1))
    following = rows.pop()[0] if len(rows) > _STRETCH_ROWS else None
    # `touched` is rounded down to a second.
    old = [key for key, raw in rows if now - DATED.load(raw).touched > expiry.seconds + 1]
    return [key.removeprefix(expiry.kind) for key in old], following
