"""A bounded queue, and the thread that empties it into Kafka."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mien.client import Client
from mien.connection import TIMEOUT_SECONDS
from mien.errors import BrokerError, EventError, RefusedError
from mien.events import Erase, Turn
from mien.experiment import Exposure
from mien.settings import Settings
from rasa_plugin import metrics
from rasa_plugin.outages import RETRY_SECONDS, Outages

log = logging.getLogger(__name__)

MAX_RECORDS = 10_000
MAX_CHARACTERS = 32 * 2**20
# Fewer than the ids that a conversation remembers, so that a batch can safely be sent again.
_BATCH_RECORDS = 400
# Sending at once would compete with the reply, which cannot use the result anyway.
_LINGER_SECONDS = 0.1


class Parcel(NamedTuple):
    record: Turn | Erase | Exposure
    #: In epoch seconds. Sent again after a failure, it then still has its place before or after an erasure.
    happened: float

    @property
    def characters(self) -> int:
        record = self.record
        if isinstance(record, Erase):
            return len(record.speaker)
        content = (record.text, record.audio, record.id) if isinstance(record, Turn) else (record.event,)
        return sum(map(len, filter(None, (record.speaker, record.conversation, *content))))


class Outbox:
    def __init__(self, name: str, settings: Settings, outages: Outages) -> None:
        self._name, self._client, self._outages = name, Client(settings=settings), outages
        #: A parcel stays here until Kafka has confirmed it.
        self._waiting: deque[Parcel] = deque()
        self._characters = 0
        self._changed = threading.Condition()
        self._warned: set[str] = set()
        self._published = metrics.PUBLISHED.labels(name)
        metrics.QUEUED.labels(name).set_function(self._waiting.__len__)
        for reason in "full", "refused":
            metrics.DROPPED.labels(name, reason)
        threading.Thread(target=self._keep_sending, name=f"mien {name}", daemon=True).start()

    def put(self, parcel: Parcel) -> None:
        """Never waits. Turns cannot fill the queue so far that an erasure is dropped."""
        room, characters = 2 if isinstance(parcel.record, Erase) else 1, parcel.characters
        with self._changed:
            if (
                len(self._waiting) >= room * MAX_RECORDS
                or self._characters + characters > room * MAX_CHARACTERS
            ):
                self._drop(1, "full", "the queue is full.")
                return
            self._waiting.append(parcel)
            self._characters += characters
            self._changed.notify_all()

    def drain(self, seconds: float) -> list[Parcel]:
        """Wait for the queue to empty, and return what is left in it."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, max(0, seconds))
            return list(self._waiting)

    def _keep_sending(self) -> None:
        job = f"publish {self._name}"
        while True:
            with self._changed:
                self._changed.wait_for(self._waiting.__len__)
            if len(self._waiting) < _BATCH_RECORDS:
                time.sleep(_LINGER_SECONDS)
            with self._changed:
                batch = list(islice(self._waiting, _BATCH_RECORDS))
            try:
                self._deliver(batch)
            except Exception as error:  # the thread must outlive any failure
                self._outages.failed(job, error)
                with suppress(BrokerError):
                    self._client.close(timeout=0)
                time.sleep(RETRY_SECONDS)  # then the batch goes again; ids keep turns from counting twice
                continue
            self._outages.worked(job)
            with self._changed:
                self._characters -= sum(self._waiting.popleft().characters for _ in batch)
                if not self._waiting:
                    self._warned.discard("full")
                self._changed.notify_all()

    def _deliver(self, batch: list[Parcel]) -> None:
        refusals = []
        for record, happened in batch:
            try:
                if isinstance(record, Exposure):
                    self._client.record(record)
                else:
                    self._client.publish(record, happened=happened)
            except EventError as error:
                refusals.append(str(error))
        try:
            self._client.flush(TIMEOUT_SECONDS)
        except RefusedError as error:
            refusals += [str(error)] * error.records
        if refusals:
            self._drop(len(refusals), "refused", refusals[0])
        self._published.inc(len(batch) - len(refusals))

    def _drop(self, records: int, reason: str, cause: str) -> None:
        metrics.DROPPED.labels(self._name, reason).inc(records)
        if reason not in self._warned:
            self._warned.add(reason)
            log.warning(
                "Mien is dropping %s, and mien_plugin_dropped_total counts them: %s", self._name, cause
            )
