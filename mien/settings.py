"""Every setting, declared once. A flag or argument wins over its `MIEN_*` variable."""

import os
import re
from argparse import ArgumentParser
from dataclasses import dataclass, field, fields
from typing import Any

from mien.errors import MienError

LOCAL_BROKER_PORT = 9092


def _setting(default: object, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Settings:
    broker: str | None = _setting(None, "Kafka's HOST:PORT, or several with commas; unset, the local broker")
    topic_prefix: str = _setting("mien", "what the names of the topics and the consumer group start with")
    model: str | None = _setting(None, "the folder of a model bundle; unset, the bundled model")
    device: str = _setting("auto", "auto, cpu (int8), cuda (half precision) or cpu-fp32")
    data: str | None = _setting(None, "the folder that holds the corpora")

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.topic_prefix):
            raise MienError(f"The topic prefix {self.topic_prefix!r} may hold only letters, digits and . _ -")
        for server in self.servers:
            if not re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", server):
                raise MienError(f"The broker {server!r} is not of the form HOST:PORT.")

    @property
    def servers(self) -> list[str]:
        broker = self.broker or f"127.0.0.1:{LOCAL_BROKER_PORT}"
        return [server.strip().removeprefix("kafka://") for server in broker.split(",")]

    @classmethod
    def load(cls, **given: object) -> "Settings":
        """Take each setting from `given`, else from the environment. Other keys are ignored."""
        values = {
            spec.name: given.get(spec.name) or os.environ.get(_variable(spec.name)) for spec in fields(cls)
        }
        return cls(**{name: str(value) for name, value in values.items() if value})

    @classmethod
    def add_flags(cls, parser: ArgumentParser, *names: str) -> None:
        for spec in fields(cls):
            if spec.name in names:
                default = f"; default {spec.default}" if spec.default else ""
                meaning = f"{spec.metadata['meaning']} ({_variable(spec.name)}{default})"
                parser.add_argument("--" + spec.name.replace("_", "-"), help=meaning)


def _variable(name: str) -> str:
    return f"MIEN_{name.upper()}"
