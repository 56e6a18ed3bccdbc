"""Errors whose message is written for the user: the cause, then the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class MienError(Exception):
    """Commands print the message alone, without a traceback."""


class EventError(MienError, ValueError):
    """An event is malformed or past a limit. Sending it again will not help."""

    def __init__(self, reason: str, found: str | None = None) -> None:
        super().__init__(reason if found is None else f"{reason}, not {found!r}")
        #: Without what was found, which may be a user's words in the wrong field.
        self.reason = reason


class AudioError(EventError):
    """A turn's audio cannot be used. Its text still counts."""


class ModelError(EventError):
    """The model failed on one turn, and works on others."""

    def __init__(self, cause: Exception) -> None:
        # Its own message may quote the turn.
        super().__init__(f"the model failed on this turn ({type(cause).__name__})")


class BrokerError(MienError):
    """Kafka could not be reached or refused a request. Trying again may help."""


class AccessError(BrokerError):
    """Kafka refused the credentials or the user, or its certificate was not trusted."""


class RefusedError(BrokerError):
    """Kafka took the other records, and will never take these."""

    def __init__(self, records: int, reason: str) -> None:
        super().__init__(f"Kafka refused {records:,} of the records ({reason}). Check the topic's settings.")
        self.records = records


class BundleError(MienError):
    """A model bundle is missing, damaged or from a newer release."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MienError(
            f"{error.name} is not installed. This needs Mien's `{extra}` extra: "
            f"run `pip install '.[{extra}]'` in a clone, or add [{extra}] to the wheel or URL you installed."
        ) from error
