"""Mien's topics: their names, their settings, and creating them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from mien import connection
from mien.errors import MienError
from mien.settings import Settings

DEFAULT_PARTITIONS = 8
#: Marks an erase event that was written to every partition, so that each window hears of it.
BROADCAST_HEADER = ("mien-broadcast", b"1")

_DAY_MS = 24 * 3600 * 1000
# Kafka deletes and compacts only closed segments, and by default closes one at 1 GB or after a week.
# These settings bound how long erased data lingers: see docs/privacy.md.
_LOG = {
    "cleanup.policy": "delete",
    "retention.ms": str(7 * _DAY_MS),
    "segment.ms": str(_DAY_MS),
    "message.timestamp.type": "CreateTime",
}
_TABLE = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 * 2**20),
    "segment.ms": str(_DAY_MS),
    "max.compaction.lag.ms": str(_DAY_MS),
    "delete.retention.ms": str(_DAY_MS),
}


class Topics:
    def __init__(self, prefix: str) -> None:
        self.group = f"{prefix}.worker"
        self.events = f"{prefix}.events"
        self.estimates = f"{prefix}.estimates"
        self.exposures = f"{prefix}.exposures"
        self.rejected = f"{prefix}.rejected"
        self.evidence = f"{prefix}.evidence"
        self.windows = f"{prefix}.windows"
        self.profiles = f"{prefix}.profiles"
        self.voices = f"{prefix}.voices"
        self.bridge = f"{prefix}.bridge"
        self.layout = f"{prefix}.layout"
        #: A worker that holds a partition of the input holds the same partition of its table.
        self.copartitioned = [self.events, self.windows, self.voices, self.evidence, self.profiles]
        self.compacted = [self.estimates, self.windows, self.profiles, self.voices, self.bridge, self.layout]
        self.configs = {
            **dict.fromkeys([self.events, self.rejected, self.evidence], _LOG),
            **dict.fromkeys(self.compacted, _TABLE),
            self.exposures: _LOG | {"retention.ms": str(30 * _DAY_MS)},  # an experiment runs for weeks
        }


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._topics = Topics(settings.topic_prefix)
        self._connection = connection.Connection(settings)
        with self._connection.errors():
            self._admin = AdminClient(self._connection.config({}))

    def partitions(self, name: str) -> int:
        """How many partitions a topic has; 0 if it does not exist."""
        with self.asking() as admin:
            topic = admin.list_topics(name, timeout=connection.TIMEOUT_SECONDS).topics[name]
            if topic.error and topic.error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise KafkaException(KafkaError(topic.error.code(), f"no access to {name}"))
        return len(topic.partitions)

    def ensure(self, names: Iterable[str], partitions: int = DEFAULT_PARTITIONS) -> dict[str, int]:
        """Create the topics that are missing, and return the number of partitions of each."""
        counts = {name: self.partitions(name) for name in names}
        if missing := [name for name, count in counts.items() if not count]:
            self._create([NewTopic(name, partitions, config=self._topics.configs[name]) for name in missing])
        return counts | {
            name: connection.once_settled(name, partial(self.partitions, name)) for name in missing
        }

    def config(self, name: str) -> dict[str, str]:
        topic = ConfigResource(ResourceType.TOPIC, name)
        with self.asking() as admin:
            return {
                key: entry.value for key, entry in admin.describe_configs([topic])[topic].result().items()
            }

    def ensure_compacted(self, name: str) -> None:
        """A topic that the broker created on a consumer's first request would drop profiles after a week."""
        if self.config(name)["cleanup.policy"] == "compact":
            return
        entries = [ConfigEntry(*item, incremental_operation=AlterConfigOpType.SET) for item in _TABLE.items()]
        topic = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        if error := self._admin.incremental_alter_configs([topic])[topic].exception():
            raise MienError(f"{name} needs cleanup.policy=compact, and setting it failed: {error}")

    def identity(self, name: str) -> str:
        """It changes when a topic is deleted and made again."""
        with self.asking() as admin:
            described = admin.describe_topics(
                TopicCollection([name]), request_timeout=connection.TIMEOUT_SECONDS
            )
            return str(described[name].result().topic_id)

    def offsets(self, name: str, partitions: Iterable[int], spec: OffsetSpec) -> dict[int, int]:
        wanted = {TopicPartition(name, number): spec for number in partitions}
        with self.asking() as admin:
            found = admin.list_offsets(wanted, request_timeout=connection.TIMEOUT_SECONDS)
            return {place.partition: answer.result().offset for place, answer in found.items()}

    @contextmanager
    def asking(self) -> Iterator[AdminClient]:
        """The library's own client, with its failures turned into `BrokerError`."""
        with self._connection.errors(self._admin):
            yield self._admin

    def _create(self, topics: list[NewTopic]) -> None:
        with self.asking() as admin:
            for created in admin.create_topics(topics).values():
                error = created.exception()
                if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:  # by another client
                    raise error
