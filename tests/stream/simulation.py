"""The worker's real stages and tables, with lists in place of Kafka, so that a test can stop it anywhere."""

import time
import zlib
from collections import defaultdict
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from faust.types import Message

from mien import Erase, Estimate
from mien.events import encode_event
from mien.marks import tag
from mien.settings import Settings
from mien.topics import BROADCAST_HEADER, Topics
from stream.worker.stages.context import Context
from stream.worker.stages.conversations import Conversations
from stream.worker.stages.speakers import Speakers
from stream.worker.stages.stage import Record
from stream.worker.state.layout import Layout
from stream.worker.state.tables import Table, open_database
from stream.worker.state.windows import Windows
from stream.worker.sweeper import old_rows

PARTITIONS = 2
TOPICS = Topics("mien")


class Simulation:
    def __init__(self, estimator, database):
        self.logs, self.changelog_bytes = defaultdict(list), 0
        self._read, self._committed = defaultdict(int), defaultdict(int)
        self.windows = Table(database, TOPICS.windows, [])
        self.profiles = Table(database, TOPICS.profiles, [])
        self._storing = None
        self._clock = time.time()
        self.use(estimator)

    def use(self, estimator):
        context = Context(Settings(), estimator, TOPICS, PARTITIONS, Layout(PARTITIONS))
        speakers = Speakers(context, self.profiles)
        self.stages = [Conversations(context, self.windows, speakers), speakers]

    def publish(self, events, partition=None):
        for event in events:
            self._clock += 0.001
            if isinstance(event, Erase):
                for number in range(PARTITIONS):
                    self._append(
                        Record(TOPICS.events, b"", encode_event(event), number, None, [BROADCAST_HEADER])
                    )
            else:
                raw = event if isinstance(event, bytes) else encode_event(event)
                key = getattr(event, "conversation", "").encode()
                self._append(Record(TOPICS.events, key, raw, partition))

    def step(self, stage, size=512, only=None):
        """One batch, whose state stays in memory."""
        places = [(stage.topic, number) for number in range(PARTITIONS) if only in (None, number)]
        messages = [m for place in places for m in self.logs[place][self._read[place] :][:size]]
        outcome = stage.apply(stage.prepare(messages))
        outcome.on_sent([self._append(record) for record in outcome.records])
        self._read.update({message.tp: message.offset + 1 for message in messages})
        return len(messages)

    def begin_storing(self):
        self._finish_storing()
        self._storing = [(stage, stage.changes()) for stage in reversed(self.stages)], self._read.copy()

    def store(self):
        self.begin_storing()
        self._finish_storing()

    def crash(self, writes=0, rewind=False):
        """Only so many rows reach Kafka, and no offset is committed. Or every commit is lost too."""
        if not self._storing:
            self.begin_storing()
        for stage, rows in self._storing[0]:
            self._write(stage.table, rows[: max(0, writes)])
            writes -= len(rows)
            stage.discard()
        self._storing = None
        if rewind:
            self._committed.clear()
        self._read = self._committed.copy()

    def run(self, events=(), **placing):
        self.publish(events, **placing)
        while sum(self.step(stage) for stage in self.stages):
            pass
        self.store()
        return self.estimates()

    def sweep(self, days):
        for expiry in (expiry for stage in self.stages for expiry in stage.expiries):
            for partition in range(PARTITIONS):
                start = b""
                while start is not None:
                    old, start = old_rows(expiry, partition, start, now := time.time() + days * 86_400)
                    records, rows = expiry.expire(partition, old, now)
                    for record in records:
                        self._append(record)
                    self._write(expiry.table, rows)
                    self.store()

    def records(self, topic):
        return [message for number in range(PARTITIONS) for message in self.logs[topic, number]]

    def estimates(self):
        latest = {record.key.decode(): record.value for record in self.records(TOPICS.estimates)}
        return {name: raw and msgspec.json.decode(raw, type=Estimate) for name, raw in latest.items()}

    def reasons(self):
        return [msgspec.json.decode(record.value)["reason"] for record in self.records(TOPICS.rejected)]

    def rows(self, table):
        return {(n, key): raw for n in range(PARTITIONS) for key, raw in table.scan(n, b"") if key}

    def size(self, table):
        return sum(len(key) + len(raw) for (_, key), raw in self.rows(table).items())

    def window(self, conversation):
        partition = zlib.crc32(conversation.encode()) % PARTITIONS
        return Windows(self.windows).open(partition, tag(conversation)).window

    def _finish_storing(self):
        if self._storing:
            (changes, self._committed), self._storing = self._storing, None
            for stage, rows in changes:
                self._write(stage.table, rows)
                stage.stored()

    def _write(self, table, rows):
        for row in rows:
            table.apply(row.partition, [row[1:]], 0)
            self.changelog_bytes += len(row.key) + len(row.value or b"")

    def _append(self, record):
        topic, key, value, partition, sent, headers = record
        partition = zlib.crc32(key or b"") % PARTITIONS if partition is None else partition
        log = self.logs[topic, partition]
        log.append(Message(topic, partition, len(log), sent or self._clock, 0, headers, key, value, None))
        (delivery := Future()).set_result(log[-1])
        return delivery


@contextmanager
def simulating(estimator):
    with TemporaryDirectory() as folder, open_database(Path(folder)) as database:
        yield Simulation(estimator, database)
