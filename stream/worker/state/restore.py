"""Bring the local tables up to the ends of their changelogs, after each rebalance."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing

from confluent_kafka.admin import OffsetSpec
from faust.types import TP

from mien.errors import BrokerError, MienError
from mien.reader import Reader
from mien.settings import Settings
from mien.topics import Admin
from stream.worker import metrics
from stream.worker.state.tables import Checkpoint, Table

log = logging.getLogger("mien.worker")

# Kafka drops a tombstone after a day. A copy that is further behind might keep a row that was erased.
_TRUSTED_SECONDS = 12 * 3600
_RETRY_SECONDS = 1


class Restorer:
    def __init__(self, settings: Settings, tables: Sequence[Table], partitions: int) -> None:
        self.tables = tables
        #: When it last read a changelog, on the monotonic clock.
        self.progressed = 0.0
        self._settings, self._partitions, self._admin = settings, partitions, Admin(settings)

    def restore(self, assignment: Collection[TP], wanted: Callable[[], bool]) -> None:
        """It waits out a broker's absence, and gives up once the result is no longer `wanted`."""
        if any(place.partition >= self._partitions for place in assignment):
            raise MienError("Partitions were added while the worker ran. Start it again to use them.")
        while wanted():
            try:
                for table in self.tables:
                    self._restore(table, table.held(assignment), wanted)
                return
            except BrokerError as error:
                log.warning("Restoring the state is waiting: %s", error)
                time.sleep(_RETRY_SECONDS)

    def _restore(self, table: Table, held: Collection[int], wanted: Callable[[], bool]) -> None:
        table.topic_identity = self._admin.identity(table.changelog)
        ends = self._admin.offsets(table.changelog, held, OffsetSpec.latest()) if held else {}
        starts = {}
        for partition in range(self._partitions):
            checkpoint = table.checkpoint(partition)
            if checkpoint and partition in ends and _continues(checkpoint, table, ends[partition]):
                starts[partition] = checkpoint.next_offset
            else:
                table.drop(partition)  # also another worker's, where no erasure would reach it
        if behind := [partition for partition, end in ends.items() if starts.get(partition, 0) < end]:
            with closing(Reader(self._settings, table.changelog, behind, starts)) as reader:
                while wanted() and not reader.caught_up:
                    self._read(reader, table)

    def _read(self, reader: Reader, table: Table) -> None:
        by_partition = defaultdict(list)
        for record in reader.poll(0.2, limit=2000):
            by_partition[record.partition].append(record)
        for partition, records in by_partition.items():
            rows = ((record.key, record.value) for record in records if record.key)
            table.apply(partition, rows, records[-1].offset + 1)
            metrics.RESTORED.inc(len(records))
            self.progressed = time.monotonic()
        if reader.outage:
            raise reader.outage


def _continues(checkpoint: Checkpoint, table: Table, end: int) -> bool:
    recent = time.time() - checkpoint.time < _TRUSTED_SECONDS
    within = checkpoint.next_offset == end or (checkpoint.next_offset < end and recent)
    return within and checkpoint.topic_identity == table.topic_identity
