"""What the worker needs of Kafka, and how the workers are doing."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import msgspec
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import OffsetSpec

from mien import connection
from mien.reader import Reader
from mien.settings import LOCAL_BROKER_PORT, Settings
from mien.topics import Admin, Topics
from stream.doctor.findings import Finding, fault, ok, warning
from stream.kafka_server import check_tools
from stream.processes import listening
from stream.worker.state.layout import check_layout, check_partitions, read_layout

_DAY_MS = 86_400_000
_WORRYING_LAG = 10_000
_SAMPLED_REJECTIONS = 100


class _Rejection(msgspec.Struct):
    reason: str


def awaits_local_broker(settings: Settings) -> bool:
    return settings.broker is None and not listening(LOCAL_BROKER_PORT)


def check_local_broker() -> Iterator[Finding]:
    check_tools()
    yield ok("No broker is set or running, and `mien serve` can start the local one.")


class KafkaChecks:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._topics, self._admin = settings, Topics(settings.topic_prefix), Admin(settings)
        #: The partitions of the topics that exist.
        self._counts: dict[str, int] = {}
        self._replicas: dict[str, int] = {}
        self._brokers = 0

    def broker(self) -> Iterator[Finding]:
        with self._admin.asking() as admin:
            cluster = admin.list_topics(timeout=connection.TIMEOUT_SECONDS)
        self._brokers = len(cluster.brokers)
        for name, topic in cluster.topics.items():
            self._counts[name] = len(topic.partitions)
            self._replicas[name] = min((len(part.replicas) for part in topic.partitions.values()), default=0)
        yield ok(f"{','.join(self._settings.servers)} answers. Brokers: {self._brokers}.")
        if self._settings.sasl_username and not self._settings.encrypted:
            yield warning("SASL is used without TLS, so turns travel in the clear. Set MIEN_TLS=on.")

    def topics(self) -> Iterator[Finding]:
        topics, counts = self._topics, self._counts
        if (rasa := self._settings.rasa_topic) and rasa not in counts:
            yield warning(f"There is no topic {rasa} yet. Check MIEN_RASA_TOPIC against endpoints.yml.")
        if missing := [name for name in topics.configs if name not in counts]:
            yield warning(
                f"Missing, or hidden from this user: {', '.join(missing)}. `mien serve` creates them."
            )
        for name in topics.configs:
            if name in counts:
                yield from self._topic(name)
        if partitions := counts.get(topics.events):
            check_partitions(dict.fromkeys(topics.copartitioned, partitions) | counts, topics)
            if topics.layout in counts and (layout := read_layout(self._settings)):
                check_layout(layout, partitions, topics)
            yield ok(f"{topics.events} has {partitions} partitions, and the state matches.")

    def workers(self) -> Iterator[Finding]:
        group, events = self._topics.group, self._topics.events
        with self._admin.asking() as admin:
            members = len(admin.describe_consumer_groups([group])[group].result().members)
            asked = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
            committed = {(p.topic, p.partition): p.offset for p in asked[group].result().topic_partitions}
        lag = sum(
            max(0, end - max(start, committed.get((topic, partition), 0)))
            for topic in (events, self._topics.evidence)
            for partition, (start, end) in self._spans(topic).items()
        )
        if not members:
            yield warning(f"No worker is running, and {lag:,} records wait. Start `mien serve`.")
        elif members > self._counts[events]:
            yield warning(
                f"{members} workers share {self._counts[events]} partitions. Add some, or run fewer."
            )
        elif lag > _WORRYING_LAG:
            yield warning(f"{lag:,} records wait for {members} workers. Unless that is falling, add workers.")
        else:
            yield ok(f"Running: {members}. Records waiting: {lag:,}.")

    def rejections(self) -> Iterator[Finding]:
        topic, reasons = self._topics.rejected, Counter[str]()
        spans, decoder = self._spans(topic), msgspec.json.Decoder(_Rejection)
        if starts := {n: max(start, end - _SAMPLED_REJECTIONS) for n, (start, end) in spans.items()}:
            with closing(Reader(self._settings, topic, starts, starts)) as reader:
                recent = (record for record in reader.existing() if record.time > time.time() - 86_400)
                reasons.update(found.reason for r in recent if (found := reader.decode(r, decoder)))
        if reasons:
            [(reason, _)] = reasons.most_common(1)
            yield warning(f"Records were rejected in the last day, most often for {reason!r}. See {topic}.")
        else:
            yield ok("No record was rejected in the last day.")

    def _spans(self, topic: str) -> dict[int, tuple[int, int]]:
        if not (partitions := range(self._counts.get(topic, 0))):
            return {}
        starts = self._admin.offsets(topic, partitions, OffsetSpec.earliest())
        ends = self._admin.offsets(topic, partitions, OffsetSpec.latest())
        return {number: (starts[number], ends[number]) for number in partitions}

    def _topic(self, name: str) -> Iterator[Finding]:
        wanted, found = self._topics.configs[name], self._admin.config(name)

        def remedy(*keys: str) -> str:
            settings = ",".join(f"{key}={wanted[key]}" for key in keys)
            return f"Run `kafka-configs.sh --alter --topic {name} --add-config {settings}`."

        if (policy := found["cleanup.policy"]) != wanted["cleanup.policy"]:
            yield fault(
                f"{name} has cleanup.policy={policy}, and would lose data. {remedy('cleanup.policy')}"
            )
        lengthening = ("retention.ms", "segment.ms", "max.compaction.lag.ms")
        if longer := [k for k in lengthening if k in wanted and not 0 <= int(found[k]) <= int(wanted[k])]:
            yield warning(f"Erased data lingers in {name} for longer than documented. {remedy(*longer)}")
        if name in self._topics.compacted and int(found["delete.retention.ms"]) < _DAY_MS:
            yield fault(
                f"A restarting worker could miss an erasure in {name}. {remedy('delete.retention.ms')}"
            )
        if self._replicas[name] == 1 and self._brokers > 1:
            yield warning(
                f"{name} would be lost with one broker. Add replicas with kafka-reassign-partitions.sh."
            )
