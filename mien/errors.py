"""Errors whose message is written for the user: the cause, then the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class MienError(Exception):
    """Commands print the message alone, without a traceback."""


class EventError(MienError, ValueError):
    """An event is malformed or past a limit. Sending it again will not help."""


class BrokerError(MienError):
    """Kafka could not be reached or refused a request. Trying again may help."""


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
