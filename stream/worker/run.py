"""Put a worker together, and run it until told to stop."""

import asyncio
import gc
import logging
import socket
import ssl
import sys
import threading
from pathlib import Path
from typing import Any

import faust
from faust.types import TP

from mien.estimator import Estimator
from mien.settings import Settings
from mien.topics import Topics
from stream.bridge.service import Bridge
from stream.worker import metrics
from stream.worker.app import App
from stream.worker.health import Health
from stream.worker.logs import RepeatFilter
from stream.worker.scribe import abandon
from stream.worker.stages.context import Context
from stream.worker.stages.conversations import Conversations
from stream.worker.stages.speakers import Speakers
from stream.worker.stages.stage import Stage
from stream.worker.stages.voices import Voices
from stream.worker.state.layout import prepare_topics
from stream.worker.state.restore import Restorer
from stream.worker.state.tables import Table, open_database
from stream.worker.sweeper import sweep_forever
from stream.worker.web.lookup import Lookup, own_address
from stream.worker.web.server import WebServer

log = logging.getLogger("mien.worker")

#: Within the 30 that Kubernetes allows.
_SHUTDOWN_SECONDS = 20


def run_worker(settings: Settings, estimator: Estimator, port: socket.socket, state: Path) -> None:
    topics = Topics(settings.topic_prefix)
    context = Context(settings, estimator, topics, *prepare_topics(settings))
    for handler in logging.root.handlers:
        handler.addFilter(RepeatFilter())
    asyncio.set_event_loop(asyncio.new_event_loop())

    with open_database(state) as database:

        def table(changelog: str, source: str, partitions: int, lock: asyncio.Lock | None = None) -> Table:
            return Table(database, changelog, [TP(source, number) for number in range(partitions)], lock)

        speakers = Speakers(context, table(topics.profiles, topics.evidence, context.partitions))
        windows = table(topics.windows, topics.events, context.partitions, speakers.table.lock)
        # Used or not, these two have their rows expire.
        voices = Voices(context, table(topics.voices, topics.events, context.partitions))
        senders = table(topics.bridge, topics.events, 1)
        # Profiles come first, as they must be stored before the windows that feed them.
        stages: list[Stage[Any]] = [speakers, Conversations(context, windows, speakers), voices]

        app = App(
            topics.group,
            stages if estimator.voice else stages[:2],
            Restorer(settings, [*(stage.table for stage in stages), senders], context.partitions),
            broker=[f"kafka://{server}" for server in settings.servers],
            broker_credentials=_credentials(settings),
            canonical_url=own_address(settings, port),
            datadir=database.path(),
        )
        bridge = Bridge(app, senders, settings)
        expiries = [expiry for stage in stages for expiry in stage.expiries] + bridge.expiries

        async def tend() -> None:
            log.info("Reading %s; the console is at http://%s:%d", topics.events, *port.getsockname()[:2])
            gc.freeze()  # a full collection would otherwise hold up turns while it walks every module
            await sweep_forever(app, expiries, database)

        app.task(tend)
        if settings.rasa_topic:
            app.task(bridge.run)
        metrics.MODEL.info({"name": estimator.config.name, "device": estimator.runner.backend.label})
        metrics.STATE_BYTES.set_function(
            lambda: database.property_int_value("rocksdb.total-sst-files-size") or 0
        )
        health = Health(app, settings.stall_timeout.seconds)
        web = WebServer(app, health, Lookup(app, speakers, context), context, port)
        # A thread that is back from the model would wait 5 ms for its turn at the interpreter.
        sys.setswitchinterval(0.001)
        worker = _Worker(app, health, web, quiet=True, redirect_stdouts=False, override_logging=False)
        worker.spinner = None
        worker.execute_from_commandline()


class _Worker(faust.Worker):
    async def stop(self) -> None:
        """Faust would wait for ever on a broker that is gone, or on a batch that hangs."""
        deadline = threading.Timer(
            _SHUTDOWN_SECONDS, abandon, [f"Could not stop within {_SHUTDOWN_SECONDS} s"]
        )
        deadline.daemon = True
        deadline.start()
        await super().stop()


def _credentials(settings: Settings) -> faust.auth.Credentials | None:
    context = ssl.create_default_context(cafile=settings.tls_ca) if settings.encrypted else None
    if context and settings.tls_cert:
        context.load_cert_chain(settings.tls_cert, settings.tls_key)
    if settings.sasl_username:
        return faust.SASLCredentials(
            username=settings.sasl_username,
            password=settings.sasl_password,
            mechanism=settings.sasl_mechanism.upper(),
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
