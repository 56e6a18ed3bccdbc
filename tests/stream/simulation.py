"""The worker's real stages and tables, with lists in place of Kafka, so that a test can stop it anywhere."""

import time
import zlib
from collections import defaultdict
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
from stream.worker.sweeper import expire_stretch

PARTITIONS = 2
TOPICS = Topics("mien")


class Simulation:
    def __init__(self, estimator, database):
        self.logs, self.committed, self.changelog_bytes = defaultdict(list), defaultdict(int), 0
        self.windows = Table(database, TOPICS.windows, [])
        self.profiles = Table(database, TOPICS.profiles, [])
        self._clock = time.time()
        self.use(estimator)

    def use(self, estimator):
        context = Context(Settings(), estimator, TOPICS, PARTITIONS, Layout(PARTITIONS))
        self.stages = [Conversations(context, self.windows), Speakers(context, self.profiles)]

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

    def step(self, stage, size=512, writes=None):
        """One batch. With `writes`, only so many reach Kafka, and no offset is committed."""
        places = [(stage.topic, number) for number in range(PARTITIONS)]
        messages = [m for place in places for m in self.logs[place][self.committed[place] :][:size]]
        self._write(stage.table, stage.apply(stage.prepare(messages)), writes)
        if writes is None:
            self.committed.update({message.tp: message.offset + 1 for message in messages})
        return len(messages)

    def run(self, events=(), **placing):
        self.publish(events, **placing)
        while sum(self.step(stage) for stage in self.stages):
            pass
        return self.estimates()

    def sweep(self, days):
        for expiry in (expiry for stage in self.stages for expiry in stage.expiries):
            for partition in range(PARTITIONS):
                start = b""
                while start is not None:
                    outcome, start = expire_stretch(expiry, partition, start, time.time() + days * 86_400)
                    self._write(expiry.table, outcome)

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

    def _write(self, table, outcome, writes=None):
        for record in outcome.records[:writes]:
            self._append(record)
        for row in outcome.rows[: None if writes is None else max(0, writes - len(outcome.records))]:
            table.apply(row.partition, [row[1:]], 0)
            self.changelog_bytes += len(row.key) + len(row.value or b"")

    def _append(self, record):
        topic, key, value, partition, sent, headers = record
        partition = zlib.crc32(key or b"") % PARTITIONS if partition is None else partition
        log = self.logs[topic, partition]
        log.append(Message(topic, partition, len(log), sent or self._clock, 0, headers, key, value, None))


@contextmanager
def simulating(estimator):
    with TemporaryDirectory() as folder, open_database(Path(folder)) as database:
        yield Simulation(estimator, database)
