"""Tell a worker that is slow from one that is stuck."""

import logging
import time

import mode

from stream.worker import metrics
from stream.worker.app import App

log = logging.getLogger("mien.worker")


class Health(mode.Service):
    def __init__(self, app: App, patience: float) -> None:
        super().__init__()
        #: Why the worker has made no progress for `patience` seconds, or None.
        self.stall: str | None = None
        self._app, self._patience = app, patience
        self._ready_at = self._unready_at = time.monotonic()
        self._idle_at = {inbox.stage.topic: self._ready_at for inbox in app.inboxes}
        metrics.READY.set_function(lambda: app.ready)
        metrics.STALLED.set_function(lambda: self.stall is not None)

    @mode.Service.timer(0.5)
    async def _watch(self) -> None:
        stall = self._look(time.monotonic())
        if stall and stall != self.stall:
            log.error("Stalled: %s", stall)
        elif self.stall and not stall:
            log.info("No longer stalled")
        self.stall = stall

    def _look(self, now: float) -> str | None:
        app, long_ago, span = self._app, now - self._patience, f"for {self._patience:g} s"
        if not app.ready:
            self._unready_at, self._idle_at = now, dict.fromkeys(self._idle_at, now)
            stuck = max(self._ready_at, app.restorer.progressed) < long_ago
            return (
                f"The worker has neither joined its group nor restored any state {span}." if stuck else None
            )
        self._ready_at = now
        if app.member_at < long_ago:
            return f"Kafka has not answered {span}."
        lags = app.consumer.lag()
        for place, lag in lags.items():  # one that has no leader looks idle
            heard_of = max(self._unready_at, app.progressed(place.topic), app.consumer.fetched_at(place))
            if not lag and heard_of < long_ago:
                return f"Partition {place.partition} of {place.topic} has not answered {span}."
        waiting = {place.topic for place, lag in lags.items() if lag}
        for topic in self._idle_at:
            if topic not in waiting:
                self._idle_at[topic] = now
            elif max(self._idle_at[topic], app.progressed(topic)) < long_ago:
                return f"Records wait in {topic}, and none has been handled {span}."
        return None
