"""One log line for an outage, however many threads and retries meet it, and one for its end."""

import logging
import threading

from rasa_plugin import metrics

log = logging.getLogger(__name__)

RETRY_SECONDS = 2


class Outages:
    def __init__(self) -> None:
        self._failing: set[str] = set()
        #: A broker that comes back only to refuse the password is worth a second line.
        self._reported: set[type[Exception]] = set()
        self._lock = threading.Lock()

    def failed(self, job: str, error: Exception) -> None:
        with self._lock:
            if type(error) not in self._reported:
                log.warning("Mien cannot %s: %s The bot answers as usual, and Mien keeps trying.", job, error)
            self._failing.add(job)
            self._reported.add(type(error))
            metrics.OUTAGE.set(1)

    def worked(self, job: str) -> None:
        with self._lock:
            if self._failing == {job}:
                log.info("Mien is connected to Kafka again.")
                self._reported.clear()
                metrics.OUTAGE.set(0)
            self._failing.discard(job)
