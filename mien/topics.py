"""Mien's topics: their names, their settings, and creating them."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import KafkaError, TopicAlreadyExistsError

from mien.errors import BrokerError, MienError
from mien.settings import Settings

DEFAULT_PARTITIONS = 8
CONNECT_TIMEOUT_MS = 10_000
#: Marks an erase event that was written to every partition, so that each window hears of it.
BROADCAST_HEADER = ("mien-broadcast", b"1")

_DAY_MS = 24 * 3600 * 1000
_LOG = {"cleanup.policy": "delete", "retention.ms": str(7 * _DAY_MS), "message.timestamp.type": "CreateTime"}
# Kafka compacts only closed segments, and by default closes one at 1 GB or after a week.
_TABLE = {
    "cleanup.policy": "compact",
    "compression.type": "producer",  # the base install has no codec but gzip
    "segment.bytes": str(64 * 2**20),
    "segment.ms": str(_DAY_MS),
    "max.compaction.lag.ms": str(_DAY_MS),
}


class Topics:
    def __init__(self, prefix: str) -> None:
        self.events = f"{prefix}.events"
        self.estimates = f"{prefix}.estimates"
        self.rejected = f"{prefix}.rejected"
        self.evidence = f"{prefix}.evidence"
        self.windows = f"{prefix}.windows"
        self.profiles = f"{prefix}.profiles"
        self.configs = {
            **dict.fromkeys([self.events, self.rejected, self.evidence], _LOG),
            **dict.fromkeys([self.estimates, self.windows, self.profiles], _TABLE),
        }


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise BrokerError(
            f"Kafka at {','.join(settings.servers)} failed ({error}). "
            "Check MIEN_BROKER, or start the local broker with `mien serve` or `mien broker`."
        ) from error


def ensure_topic(settings: Settings, name: str) -> int:
    """Create one topic if it is missing, and return its number of partitions."""
    with _admin(settings) as admin:
        return _ensure(admin, settings, [name], DEFAULT_PARTITIONS)[name]


def prepare_worker_topics(settings: Settings) -> int:
    """Create what is missing to match the events topic, and return its number of partitions."""
    topics = Topics(settings.topic_prefix)
    with _admin(settings) as admin:
        partitions = _ensure(admin, settings, [topics.events], DEFAULT_PARTITIONS)[topics.events]
        counts = _ensure(admin, settings, topics.configs, partitions)
        for name in (topics.evidence, topics.windows, topics.profiles):
            if counts[name] != partitions:
                raise MienError(
                    f"{name} has {counts[name]} partitions but {topics.events} has {partitions}, and "
                    "state is tied to its partition. Start afresh under another MIEN_TOPIC_PREFIX."
                )
        _ensure_compacted(admin, [name for name, config in topics.configs.items() if config is _TABLE])
    return partitions


@contextmanager
def _admin(settings: Settings) -> Iterator[KafkaAdminClient]:
    with (
        kafka_errors(settings),
        closing(
            KafkaAdminClient(bootstrap_servers=settings.servers, bootstrap_timeout_ms=CONNECT_TIMEOUT_MS)
        ) as admin,
    ):
        yield admin


def _ensure(
    admin: KafkaAdminClient, settings: Settings, names: Iterable[str], partitions: int
) -> dict[str, int]:
    names, configs = list(names), Topics(settings.topic_prefix).configs
    if missing := set(names) - set(admin.list_topics()):
        with suppress(TopicAlreadyExistsError):  # another client got there first
            admin.create_topics(
                {name: {"num_partitions": partitions, "configs": configs[name]} for name in missing}
            )
        admin.wait_for_topics(names)
    return {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(names)}


def _ensure_compacted(admin: KafkaAdminClient, names: list[str]) -> None:
    """A topic that the broker created on a consumer's first request would drop profiles after a week."""
    asked = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
    for name, config in admin.describe_configs(asked, config_filter="all")["topic"].items():
        if "compact" not in config["cleanup.policy"]["value"]:
            outcome = admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, _TABLE)])["topic"][
                name
            ]
            if outcome != "OK":
                raise MienError(f"{name} needs cleanup.policy=compact, and setting it failed: {outcome}")
