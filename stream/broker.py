"""One Apache Kafka node in KRaft mode, on loopback."""

import base64
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.errors import MienError
from mien.topics import DEFAULT_PARTITIONS
from stream.folders import broker_folder
from stream.kafka_server import java_with_kafka
from stream.processes import free_port, listening, running

_PROPERTIES = """\
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{controller_port}
log.dirs=topics
num.partitions={partitions}
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=16777216
"""
# A small JVM that starts quickly and leaves the cores to the model.
_JVM_FLAGS = [
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
]


def prepare_broker(port: int, data_dir: Path | None, overrides: str = "") -> tuple[Path, list[str]]:
    """Configure a node, formatting its storage once. Return its folder and the command to run there.

    `overrides` are further server properties, which may use the same {fields}.
    """
    if listening(port):
        raise MienError(f"Port {port} is in use. Choose another with --port.")
    java = [*java_with_kafka(), *_JVM_FLAGS]
    folder = broker_folder(data_dir)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)  # the events topic holds users' words
    values = {"port": port, "controller_port": free_port(), "partitions": DEFAULT_PARTITIONS}
    (folder / "server.properties").write_text((_PROPERTIES + overrides).format(**values))

    if not (folder / "topics" / "meta.properties").exists():
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        command = [
            *java,
            "kafka.tools.StorageTool",
            "format",
            f"--cluster-id={cluster}",
            "-c",
            "server.properties",
        ]
        formatted = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if formatted.returncode:
            raise MienError(f"Kafka could not format {folder}:\n{formatted.stdout}{formatted.stderr}")
    return folder, [*java, "kafka.Kafka", "server.properties"]


@contextmanager
def local_broker(port: int, data_dir: Path | None) -> Iterator[str]:
    """Run a node for the length of the block, and yield its address."""
    folder, command = prepare_broker(port, data_dir)
    with running("Apache Kafka", command, folder / "server.log", lambda: listening(port)):
        yield f"127.0.0.1:{port}"
