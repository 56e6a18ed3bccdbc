"""Keep the log readable: in an outage, aiokafka logs each of thousands of retries a second."""

import logging
from math import inf

_REPEAT_SECONDS = 30


class RetryFilter(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._last_logged: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        # A new cluster has no coordinator until it is first asked for one.
        if "GroupCoordinatorNotAvailable" in record.getMessage():
            return False
        source = record.name, record.lineno
        if record.created - self._last_logged.get(source, -inf) < _REPEAT_SECONDS:
            return False
        self._last_logged[source] = record.created
        return True
