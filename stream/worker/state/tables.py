"""Tables in RocksDB.

Faust's own store finds a key's partition from a single current event, sets aside 200 MB for each
partition of each table, and trusts a folder that has outlived its topic.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import rocksdict
from faust.types import TP

from mien.errors import MienError
from stream.worker.state.formats import Format

log = logging.getLogger("mien.worker")

_MEGABYTE = 2**20
_COMPACTED = b"compacted"
_COMPACTION_SECONDS = 86_400


class Row(NamedTuple):
    partition: int
    #: It starts with an ASCII letter, which tells the kind of row.
    key: bytes
    #: None deletes it.
    value: bytes | None


class Checkpoint(msgspec.Struct, frozen=True):
    """How much of a changelog partition the local copy holds."""

    topic_identity: str
    next_offset: int
    time: float


CHECKPOINT = Format(Checkpoint)


class Table:
    """Each of its partitions goes to the worker that is assigned the like-numbered one of `sources`."""

    def __init__(
        self,
        database: rocksdict.Rdict,
        changelog: str,
        sources: Collection[TP],
        lock: asyncio.Lock | None = None,
    ) -> None:
        self.changelog, self._sources = changelog, frozenset(sources)
        #: Set as the table is restored.
        self.topic_identity = ""
        #: Held while the table is used. A rebalance waits for it.
        self.lock = lock or asyncio.Lock()
        self._database, self._name = database, changelog.rpartition(".")[2].encode()

    def held(self, assignment: Collection[TP]) -> list[int]:
        return sorted(place.partition for place in self._sources.intersection(assignment))

    def get(self, partition: int, key: bytes) -> bytes | None:
        value: bytes | None = self._database.get(self._prefix(partition) + key)
        return value

    def scan(self, partition: int, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """The rows whose keys have this prefix, in order, from the key `start` on."""
        base, bounded = self._prefix(partition), rocksdict.ReadOptions()
        bounded.set_iterate_upper_bound(base + prefix + b"\xff" * 64)
        skipped = len(base)
        for key, value in self._database.items(from_key=base + (start or prefix), read_opt=bounded):
            yield key[skipped:], value  # type: ignore[index, misc]

    def checkpoint(self, partition: int) -> Checkpoint | None:
        return CHECKPOINT.load(raw) if (raw := self.get(partition, b"")) else None

    def apply(self, partition: int, rows: Iterable[tuple[bytes, bytes | None]], next_offset: int) -> None:
        """Take in what the changelog holds before `next_offset`. Rows and checkpoint are written as one."""
        base, batch = self._prefix(partition), rocksdict.WriteBatch(raw_mode=True)
        for key, value in rows:
            if value is None:
                batch.delete(base + key)
            else:
                batch.put(base + key, value)
        batch.put(base, CHECKPOINT.dump(Checkpoint(self.topic_identity, next_offset, time.time())))
        self._database.write(batch, _UNLOGGED)

    def drop(self, partition: int) -> None:
        if self.get(partition, b""):
            self._database.delete_range(self._prefix(partition), self._prefix(partition + 1), _UNLOGGED)

    def _prefix(self, partition: int) -> bytes:
        return b"%b/%06d/" % (self._name, partition)


# The changelog is the write-ahead log: what a crash takes from memory is read from there again.
_UNLOGGED = rocksdict.WriteOptions()
_UNLOGGED.disable_wal = True  # type: ignore[assignment, method-assign]


@contextmanager
def open_database(root: Path) -> Iterator[rocksdict.Rdict]:
    """In the first numbered folder under `root` that no other worker has open."""
    root.mkdir(parents=True, exist_ok=True, mode=0o700)
    for number in itertools.count():
        folder = str(root / str(number))
        try:
            database = rocksdict.Rdict(folder, _options())
        except Exception as error:  # the library raises nothing narrower
            if "lock file" in str(error) or "lock hold" in str(error):
                continue
            database = _afresh(folder, error)
        with closing(database):
            yield database
        return


def compact_daily(database: rocksdict.Rdict) -> None:
    """A deleted row stays in RocksDB's files until they are rewritten."""
    if time.time() - float(database.get(_COMPACTED) or 0) > _COMPACTION_SECONDS:
        database.compact_range(None, None)
        database.put(_COMPACTED, b"%d" % time.time(), _UNLOGGED)


def _afresh(folder: str, damage: Exception) -> rocksdict.Rdict:
    log.warning("Cannot open %s (%s). Emptying it, to restore the state from Kafka.", folder, damage)
    try:
        rocksdict.Rdict.destroy(folder)
        return rocksdict.Rdict(folder, _options())
    except Exception as error:
        raise MienError(f"Cannot keep state in {folder}: {error}. Choose another --data-dir.") from error


def _options() -> rocksdict.Options:
    """About 64 MB of memory, however many rows there are."""
    blocks = rocksdict.BlockBasedOptions()
    blocks.set_block_cache(rocksdict.Cache(32 * _MEGABYTE))
    blocks.set_bloom_filter(10, False)
    blocks.set_cache_index_and_filter_blocks(True)
    blocks.set_index_type(rocksdict.BlockBasedIndexType.two_level_index_search())
    blocks.set_partition_filters(True)
    options = rocksdict.Options(raw_mode=True)
    options.set_block_based_table_factory(blocks)
    options.set_write_buffer_size(16 * _MEGABYTE)
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_max_open_files(256)
    options.set_keep_log_file_num(2)
    return options
