"""Every setting, declared once. A flag or argument wins over its `MIEN_*` variable."""

import os
import re
from argparse import ArgumentParser
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

from mien.errors import MienError

LOCAL_BROKER_PORT = 9092
_SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
# Ids such as phone numbers are few enough to try one by one, so the key must be beyond guessing.
_SHORTEST_KEY = 16
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_ADDRESS = r"([\w.-]+|\[[\w:]+\]):\d{1,5}"
_SWITCH = {"on": True, "true": True, "yes": True, "1": True}
_SWITCH |= {"off": False, "false": False, "no": False, "0": False}


class Duration(str):
    """Such as 90d or 1.5h."""

    @property
    def seconds(self) -> float:
        return float(self[:-1]) * _UNITS[self[-1]]


def _setting(default: object, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


def _secret() -> Any:
    """Never printed, and never a flag, which any user of the machine could read."""
    return field(default=None, repr=False)


@dataclass(frozen=True)
class Settings:
    broker: str | None = _setting(None, "Kafka's HOST:PORT, or several with commas; unset, the local broker")
    topic_prefix: str = _setting("mien", "what the names of the topics and the consumer group start with")
    tls: bool = _setting(False, "on, to reach Kafka over TLS")
    tls_ca: str | None = _setting(None, "a PEM file of authorities to trust; it turns TLS on")
    tls_cert: str | None = _setting(None, "a PEM file with the client's certificate; it turns TLS on")
    tls_key: str | None = _setting(None, "a PEM file with that certificate's key")
    sasl_mechanism: str = _setting("PLAIN", ", ".join(_SASL_MECHANISMS))
    sasl_username: str | None = _setting(None, "it turns SASL on, with MIEN_SASL_PASSWORD")
    sasl_password: str | None = _secret()
    pseudonym_key: str | None = _secret()

    token: str | None = _secret()
    advertise: str | None = _setting(None, "the HOST:PORT at which other workers reach this one")
    window_expiry: Duration = _setting(Duration("1d"), "how long an idle conversation's window is kept")
    profile_expiry: Duration = _setting(Duration("90d"), "how long a silent speaker's profile is kept")
    stall_timeout: Duration = _setting(Duration("60s"), "how long without progress fails the health check")

    model: str | None = _setting(None, "the folder of a model bundle; unset, the bundled model")
    device: str = _setting("auto", "auto, cpu (int8), cuda (half precision) or cpu-fp32")
    turn_cache: int = _setting(4096, "how many distinct bot turns are encoded only once; 0 for none")
    voice: bool = _setting(False, "on, to analyse audio; it needs the `audio` extra")
    voice_model: str | None = _setting(None, "the folder of a voice bundle; unset, the bundled one")
    data: str | None = _setting(None, "the folder that holds the corpora")
    data_mirror: str | None = _setting(None, "download corpora from this URL, not from their publishers")
    offline: bool = _setting(False, "on, to download no corpora")

    rasa_topic: str | None = _setting(None, "also read this topic of Rasa's Kafka event broker")
    speaker_metadata: str | None = _setting(None, "the key of Rasa's message metadata that names the speaker")
    consent_metadata: str | None = _setting(None, "the key of Rasa's message metadata that gives consent")
    consent_slot: str | None = _setting(None, "the Rasa slot that gives consent")
    audio_metadata: str = _setting("audio", "the key of Rasa's message metadata that holds audio")

    style: str | None = _setting(None, "the plugin gives everyone this style, and does not use Kafka")
    profile_shell: bool = _setting(False, "on, to profile conversations in `rasa shell` too")
    metrics_port: str | None = _setting(None, "the plugin serves its metrics on this port")
    metrics_host: str = _setting("127.0.0.1", "and on this address")

    def __post_init__(self) -> None:
        for name, topic in ("topic prefix", self.topic_prefix), ("topic", self.rasa_topic):
            if topic is not None and not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", topic):
                raise MienError(f"The {name} {topic!r} may hold only letters, digits and . _ -")
        for server in self.servers:
            if "@" in server:
                raise MienError("A broker is HOST:PORT alone. Set MIEN_SASL_USERNAME and MIEN_SASL_PASSWORD.")
            if not re.fullmatch(_ADDRESS, server):
                raise MienError(f"The broker {server!r} is not of the form HOST:PORT.")
        for pair in ("sasl_username", "sasl_password"), ("tls_cert", "tls_key"):
            if (getattr(self, pair[0]) is None) != (getattr(self, pair[1]) is None):
                raise MienError(f"Set both {' and '.join(map(variable, pair))}, or neither.")
        for name in "tls_ca", "tls_cert", "tls_key":
            if (path := getattr(self, name)) and not os.access(Path(path), os.R_OK):
                raise MienError(f"{variable(name)} does not name a file that can be read.")
        if self.sasl_mechanism.upper() not in _SASL_MECHANISMS:
            raise MienError(
                f"The mechanism {self.sasl_mechanism!r} is none of {', '.join(_SASL_MECHANISMS)}."
            )
        for name in "pseudonym_key", "token":
            if (secret := getattr(self, name)) is not None and len(secret) < _SHORTEST_KEY:
                raise MienError(
                    f"{variable(name)} needs {_SHORTEST_KEY} characters or more: try `openssl rand -hex 32`."
                )
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise MienError(
                "MIEN_TOKEN goes in an HTTP header, so it must be ASCII, without spaces or a newline."
            )
        if self.advertise and not re.fullmatch(_ADDRESS, self.advertise):
            raise MienError("MIEN_ADVERTISE is not of the form HOST:PORT.")

    @property
    def servers(self) -> list[str]:
        broker = self.broker or f"127.0.0.1:{LOCAL_BROKER_PORT}"
        return [server.strip().removeprefix("kafka://") for server in broker.split(",")]

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.tls_ca or self.tls_cert)

    @classmethod
    def load(cls, **given: object) -> "Settings":
        """Take each setting from `given`, else from the environment. Other keys are ignored."""
        texts = {name: str(value) for name, value in given.items() if value is not None}
        values = {spec: texts.get(spec.name) or os.environ.get(variable(spec.name)) for spec in fields(cls)}
        return cls(**{spec.name: _typed(spec, value) for spec, value in values.items() if value})

    @classmethod
    def add_flags(cls, parser: ArgumentParser, *names: str) -> None:
        for spec in fields(cls):
            if spec.name in names:
                default = f"; default {spec.default}" if spec.default else ""
                meaning = f"{spec.metadata['meaning']} ({variable(spec.name)}{default})"
                parser.add_argument("--" + spec.name.replace("_", "-"), help=meaning)


def variable(name: str) -> str:
    return f"MIEN_{name.upper()}"


def _typed(spec: Field[Any], text: str) -> Any:
    if spec.type is Duration:
        if not re.fullmatch(r"\d{1,9}(\.\d+)?[smhd]", text) or not Duration(text).seconds:
            raise MienError(f"{variable(spec.name)} is {text!r}; it must be like 30s, 15m, 12h or 90d.")
        return Duration(text)
    if spec.type is int:
        if not re.fullmatch(r"\d{1,9}", text):
            raise MienError(f"{variable(spec.name)} is {text!r}; it must be a whole number.")
        return int(text)
    if spec.type is not bool:
        return text
    if text.lower() not in _SWITCH:
        raise MienError(f"{variable(spec.name)} is {text!r}; it must be on or off.")
    return _SWITCH[text.lower()]
