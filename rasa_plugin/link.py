"""Kafka on background threads. Rasa calls components on its event loop, so nothing it calls may wait."""

import atexit
import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from queue import Empty, Full, Queue

from mien import EventError, StylePolicy, Turn
from mien.client import Client
from mien.feed import Feed

log = logging.getLogger(__name__)

QUEUED_TURNS = 10_000
_RETRY_SECONDS = 2
_SHUTDOWN_SECONDS = 3


class Link:
    """Sends turns to the worker, and keeps the style of each speaker who has one."""

    def __init__(self, client: Client, policy: StylePolicy) -> None:
        self.caught_up = False
        self._client, self._policy = client, policy
        self._styles: dict[str, str] = {}
        self._outbox: Queue[Turn] = Queue(QUEUED_TURNS)
        self._unsent: list[Turn] = []
        self._troubles: set[str] = set()
        self._closing = threading.Event()
        self._sender = self._keep_running("publish turns", self._send_queued)
        self._keep_running("read estimates", self._follow)

    def send(self, turn: Turn) -> None:
        try:
            self._outbox.put_nowait(turn)
        except Full:
            self._report("queue turns", f"{QUEUED_TURNS:,} are waiting, so new ones are dropped.")

    def style_of(self, speaker: str) -> str | None:
        return self._styles.get(speaker)

    def close(self) -> None:
        """Give queued turns a moment to leave."""
        self._closing.set()
        self._sender.join(_SHUTDOWN_SECONDS)

    def _send_queued(self) -> None:
        while not (self._closing.is_set() and self._outbox.empty()):
            with suppress(Empty):
                self._unsent = self._unsent or [self._outbox.get(timeout=0.2)]
            if not self._unsent:
                continue
            room = QUEUED_TURNS - len(self._unsent)
            self._unsent += [self._outbox.get() for _ in range(min(room, self._outbox.qsize()))]
            for turn in self._unsent:
                try:
                    self._client.publish(turn)
                except EventError as error:
                    log.warning("Mien left out a turn: %s", error)
            # After a failure the whole batch goes again; its ids keep each turn from counting twice.
            self._client.flush()
            self._unsent = []
            self._troubles -= {"publish turns", "queue turns"}

    def _follow(self) -> None:
        with closing(Feed(self._client.settings, from_start=True)) as feed:
            self._troubles.discard("read estimates")
            while not self._closing.is_set():
                self.caught_up = feed.caught_up
                for speaker, estimate in feed.poll():
                    if style := self._policy.choose(estimate, self.style_of(speaker)):
                        self._styles[speaker] = style
                    else:
                        self._styles.pop(speaker, None)

    def _keep_running(self, job: str, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            while not self._closing.is_set():
                try:
                    work()
                except Exception as error:  # the thread must outlive any failure
                    self._report(job, f"{error} Retrying.")
                    self._closing.wait(_RETRY_SECONDS)

        thread = threading.Thread(target=run, name=f"mien: {job}", daemon=True)
        thread.start()
        return thread

    def _report(self, job: str, cause: str) -> None:
        """One line for each outage, not one for each retry."""
        if job not in self._troubles:
            self._troubles.add(job)
            log.warning("Mien cannot %s: %s", job, cause)


@cache
def shared_link() -> Link:
    """One for the process, because Rasa creates the component again with every model that it loads."""
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # it logs every retry; we report the outage
    link = Link(Client(), StylePolicy())
    atexit.register(link.close)
    return link
