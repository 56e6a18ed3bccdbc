"""How every Kafka client of Mien's connects, and how it says why it could not."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from mien.errors import AccessError, BrokerError
from mien.settings import Settings

TIMEOUT_SECONDS = 10.0
T = TypeVar("T")

_REMEDIES = {
    KafkaError._AUTHENTICATION: "Check MIEN_SASL_USERNAME, MIEN_SASL_PASSWORD and MIEN_SASL_MECHANISM.",
    KafkaError._SSL: "Check MIEN_TLS, MIEN_TLS_CA and MIEN_TLS_CERT.",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "Grant this user access to the topic.",
}
_DEFAULT_REMEDY = "Check MIEN_BROKER, or start the local broker with `mien serve` or `mien broker`."
# These say only that there was no answer. What the connection itself reported says why.
_VAGUE = {
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
    KafkaError._MSG_TIMED_OUT,
    KafkaError._ALL_BROKERS_DOWN,
}
_NOISE = re.compile(r"^\S+/(bootstrap|\d+): |:? \(after \d+ms in state.*")


def once_settled(topic: str, ask: Callable[[], T | None]) -> T:
    """Ask until there is an answer: a topic that is new, or changing leaders, has none for a moment."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (answer := ask()):
        if time.monotonic() > deadline:
            raise BrokerError(f"Kafka has no leader for some partition of {topic}.")
        time.sleep(0.02)
    return answer


class Connection:
    """The configuration of one client, and the failures that the client reports back."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cause: KafkaError | None = None
        self._all_down: KafkaError | None = None

    def config(self, own: dict[str, Any]) -> dict[str, Any]:
        settings = self._settings
        protocol = ("sasl_" if settings.sasl_username else "") + (
            "ssl" if settings.encrypted else "plaintext"
        )
        common = {
            "bootstrap.servers": ",".join(settings.servers),
            "client.id": "mien",
            "security.protocol": protocol,
            "ssl.ca.location": settings.tls_ca,
            "ssl.certificate.location": settings.tls_cert,
            "ssl.key.location": settings.tls_key,
            "sasl.mechanism": settings.sasl_mechanism.upper(),
            "sasl.username": settings.sasl_username,
            "sasl.password": settings.sasl_password,
            "socket.timeout.ms": int(TIMEOUT_SECONDS * 1000),
            "reconnect.backoff.max.ms": 2000,
            "allow.auto.create.topics": False,  # the broker would give them the wrong settings
            "log_level": 0,  # it logs every retry; we report the outcome
            "error_cb": self._note,
        }
        return {name: value for name, value in common.items() if value is not None} | own

    @contextmanager
    def errors(self, client: Any = None) -> Iterator[None]:
        """Raise `BrokerError` in place of the library's errors. `client` is asked for the cause."""
        try:
            yield
        except KafkaException as error:
            if client is not None:
                client.poll(0)
            raise self.failure(error.args[0]) from error

    def failure(self, error: KafkaError) -> BrokerError:
        cause = self._cause if error.code() in _VAGUE else error
        reason, code = (
            ("it timed out", None) if cause is None else (_NOISE.sub("", cause.str()), cause.code())
        )
        message = f"Kafka at {','.join(self._settings.servers)} failed ({reason})."
        if code in _REMEDIES:
            return AccessError(f"{message} {_REMEDIES[code]}")
        return BrokerError(f"{message} {_DEFAULT_REMEDY}")

    def take_outage(self) -> BrokerError | None:
        """Why every broker was out of reach, if that has happened since the last call."""
        error, self._all_down = self._all_down, None
        return None if error is None else self.failure(error)

    def _note(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._all_down = error
        else:
            self._cause = error
