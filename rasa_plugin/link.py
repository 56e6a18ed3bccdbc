"""Kafka, on background threads. Rasa calls components on its event loop, so nothing here may wait."""

import logging
import os
import threading
import time
from contextlib import closing
from functools import cache

from mien.events import MAX_ID_CHARACTERS, Erase, Turn
from mien.experiment import Exposure
from mien.feed import Feed, Update
from mien.pseudonyms import pseudonym
from mien.settings import Settings
from rasa_plugin import metrics
from rasa_plugin.cache import Cached, ProfileCache
from rasa_plugin.outages import RETRY_SECONDS, Outages
from rasa_plugin.outbox import MAX_RECORDS, Outbox, Parcel

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 3
# Loading the profiles competes with the bot for the GIL. So it takes short turns, and rests between them
# for as long as a message may be in hand.
_BATCH_UPDATES = 32
_ANSWER_SECONDS = 0.05
_REST_SECONDS = 0.04
_READING = "read estimates"


class Link:
    """Sends what the bot hears to the worker, and keeps a copy of what the worker concludes."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._outages = settings, Outages()
        self._cache = ProfileCache()
        self.caught_up = False
        #: Who refused lately, and when. Their estimate may be yet to come.
        self._refusals: dict[str, float] = {}
        self._unchecked_refusals = 0
        self._closing = threading.Event()
        self._busy_until = 0.0
        # Apart, so that a bot with no access to the exposures topic still adapts.
        self._events = Outbox("events", settings, self._outages)
        self._exposures = Outbox("exposures", settings, self._outages)
        metrics.CAUGHT_UP.set_function(lambda: self.caught_up)
        threading.Thread(target=self._keep_following, name="mien estimates", daemon=True).start()

    def publish(self, turn: Turn, happened: float) -> None:
        self._events.put(Parcel(turn, happened))

    def record(self, exposure: Exposure) -> None:
        self._exposures.put(Parcel(exposure, exposure.time.timestamp()))

    def erase(self, speaker: str, happened: float) -> None:
        self._events.put(Parcel(Erase(speaker), happened))
        self._cache.remove(self._name(speaker))

    def erase_if_profiled(self, speaker: str, happened: float) -> None:
        """For a refusal. Of someone who never agreed, not even the id may be published."""
        name = self._name(speaker[: MAX_ID_CHARACTERS + 1])
        self._refusals.pop(name, None)
        self._refusals[name] = happened  # before the look in the cache, which the other thread is filling
        if len(self._refusals) > MAX_RECORDS:
            del self._refusals[next(iter(self._refusals))]
        if self._cache.get(name):
            self.erase(name, happened)
        else:
            self._unchecked_refusals += not self.caught_up

    def profile(self, speaker: str) -> Cached | None:
        """None while the cache has not caught up."""
        self._busy_until = time.monotonic() + _ANSWER_SECONDS
        return self._cache.get(self._name(speaker)) or Cached(None, None) if self.caught_up else None

    def note_style(self, speaker: str, style: str | None) -> None:
        self._cache.note_style(self._name(speaker), style)

    def close(self) -> None:
        """Give queued records a moment to leave, and say what did not."""
        self._closing.set()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        left = [
            p.record
            for box in (self._events, self._exposures)
            for p in box.drain(deadline - time.monotonic())
        ]
        if left:
            log.warning("Mien is stopping with %d records that Kafka has not confirmed.", len(left))
        if self._unchecked_refusals:
            log.warning(
                "Mien could not see whether %d refusals of consent call for an erasure. "
                "It will at those users' next messages.",
                self._unchecked_refusals,
            )
        for speaker in {record.speaker for record in left if isinstance(record, Erase)}:
            log.error("Mien could not send an erasure. Run `mien erase` for %r.", self._name(speaker))

    def _name(self, speaker: str) -> str:
        return pseudonym(speaker, self._settings.pseudonym_key)

    def _keep_following(self) -> None:
        while not self._closing.is_set():
            try:
                self._follow()
            except Exception as error:  # the thread must outlive any failure
                self.caught_up = False
                self._outages.failed(_READING, error)
                self._closing.wait(RETRY_SECONDS)

    def _follow(self) -> None:
        """From the start after each outage, since Kafka keeps a tombstone only for a day."""
        with closing(Feed(self._settings, from_start=True)) as feed:
            self._cache = ProfileCache()
            while not self._closing.is_set():
                updates = feed.poll(0.5, _BATCH_UPDATES)
                if feed.outage:
                    raise feed.outage
                self._outages.worked(_READING)
                self._apply(updates)
                self.caught_up = feed.caught_up
                if self.caught_up:
                    self._unchecked_refusals = 0
                elif time.monotonic() < self._busy_until:
                    time.sleep(_REST_SECONDS)

    def _apply(self, updates: list[Update]) -> None:
        self._cache.apply(updates)
        metrics.UPDATES.inc(len(updates))
        for speaker, estimate in updates:
            refused = self._refusals.get(speaker)
            if refused and estimate and estimate.time.timestamp() <= refused:  # if later, they agreed again
                self.erase(speaker, refused)


def shared_link() -> Link:
    """One for each process: Rasa creates the component again for every model, and threads end at a fork."""
    return _link_of(os.getpid())


@cache
def _link_of(process: int) -> Link:
    settings = Settings.load()
    metrics.serve(settings)
    link = Link(settings)

    def close_at_exit() -> None:
        threading.main_thread().join()
        link.close()

    # Not `atexit`, which Sanic's forked workers never run.
    threading.Thread(target=close_at_exit, name="mien shutdown", daemon=False).start()
    return link
