"""Mien's topics: their names, their settings, and creating them."""

from collections.abc import Iterable
from functools import partial

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    ResourceType,
)

from mien import connection
from mien.errors import MienError
from mien.settings import Settings

DEFAULT_PARTITIONS = 8
#: Marks an erase event that was written to every partition, so that each window hears of it.
BROADCAST_HEADER = ("mien-broadcast", b"1")

_DAY_MS = 24 * 3600 * 1000
_LOG = {"cleanup.policy": "delete", "retention.ms": str(7 * _DAY_MS), "message.timestamp.type": "CreateTime"}
# Kafka compacts only closed segments, and by default closes one at 1 GB or after a week.
_TABLE = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 * 2**20),
    "segment.ms": str(_DAY_MS),
    "max.compaction.lag.ms": str(_DAY_MS),
}


class Topics:
    def __init__(self, prefix: str) -> None:
        self.events = f"{prefix}.events"
        self.estimates = f"{prefix}.estimates"
        self.exposures = f"{prefix}.exposures"
        self.rejected = f"{prefix}.rejected"
        self.evidence = f"{prefix}.evidence"
        self.windows = f"{prefix}.windows"
        self.profiles = f"{prefix}.profiles"
        self.voices = f"{prefix}.voices"
        self.bridge = f"{prefix}.bridge"
        self.tables = [self.windows, self.profiles, self.voices, self.bridge]
        self.configs = {
            **dict.fromkeys([self.events, self.rejected, self.evidence], _LOG),
            **dict.fromkeys([self.estimates, *self.tables], _TABLE),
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
        with self._connection.errors(self._admin):
            topic = self._admin.list_topics(name, timeout=connection.TIMEOUT_SECONDS).topics[name]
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

    def prepare_worker_topics(self) -> int:
        """Create what is missing to match the events topic, and return its number of partitions."""
        topics = self._topics
        partitions = self.ensure([topics.events])[topics.events]
        counts = self.ensure(topics.configs, partitions)
        for name in (topics.evidence, *topics.tables):
            if counts[name] != partitions:
                raise MienError(
                    f"{name} has {counts[name]} partitions but {topics.events} has {partitions}, and "
                    "state is tied to its partition. Start afresh under another MIEN_TOPIC_PREFIX."
                )
        for name, config in topics.configs.items():
            if config is _TABLE:
                self._ensure_compacted(name)
        return partitions

    def _create(self, topics: list[NewTopic]) -> None:
        with self._connection.errors(self._admin):
            for created in self._admin.create_topics(topics).values():
                error = created.exception()
                if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:  # by another client
                    raise error

    def _ensure_compacted(self, name: str) -> None:
        """A topic that the broker created on a consumer's first request would drop profiles after a week."""
        entries = [ConfigEntry(*item, incremental_operation=AlterConfigOpType.SET) for item in _TABLE.items()]
        topic = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        with self._connection.errors(self._admin):
            config = self._admin.describe_configs([topic])[topic].result()
        if "compact" not in config["cleanup.policy"].value and (
            error := self._admin.incremental_alter_configs([topic])[topic].exception()
        ):
            raise MienError(f"{name} needs cleanup.policy=compact, and setting it failed: {error}")
