"""Wire the two stages to their topics and tables, and run them until told to stop."""

import asyncio
import logging
import socket
import ssl
import tempfile
import time
from typing import Any

import faust
from faust.types import Message

from mien.estimator import Estimator
from mien.settings import Settings
from mien.topics import Admin, Topics
from mien.voice.held import HeldChunks
from stream.bridge.service import Bridge
from stream.worker import metrics
from stream.worker.conversations import ConversationBatch
from stream.worker.faust_fixes import App, Record
from stream.worker.formats import PROFILE
from stream.worker.logs import RetryFilter
from stream.worker.rejections import reject
from stream.worker.speakers import is_evidence, update_profiles
from stream.worker.voices import VoiceBatch, audible
from stream.worker.web import WebServer

log = logging.getLogger("mien.worker")

BATCH_RECORDS = 512
# A rebalance waits for the batch in hand, and a record may hold minutes of audio.
_VOICE_BATCH_RECORDS = 64
# Bytes go through Faust untouched, so that a bad record reaches our own parser and is rejected there.
_RAW: dict[str, Any] = {"key_serializer": "raw", "value_serializer": "raw", "allow_empty": True}


class Pipeline:
    def __init__(self, app: App, estimator: Estimator, topics: Topics, partitions: int) -> None:
        self._app, self._estimator, self._topics, self._partitions = app, estimator, topics, partitions
        self._held = HeldChunks()
        self.windows = self._table("windows", topics.windows)
        self.profiles = self._table("profiles", topics.profiles)
        # On every worker, used or not: members of a group must have the same tables.
        self.voices = self._table("voices", topics.voices)
        self.bridge = self._table("bridge", topics.bridge)

        @app.agent(app.topic(topics.events, **_RAW))
        async def conversations(stream: faust.StreamT[bytes]) -> None:
            await app.in_batches(stream, BATCH_RECORDS, self._handle_events)

        @app.agent(app.topic(topics.evidence, **_RAW))
        async def speakers(stream: faust.StreamT[bytes]) -> None:
            await app.in_batches(stream, BATCH_RECORDS, self._handle_evidence)

        if estimator.voice:

            @app.agent(app.topic(topics.events, **_RAW))
            async def voices(stream: faust.StreamT[bytes]) -> None:
                await app.in_batches(stream, _VOICE_BATCH_RECORDS, self._handle_audio)

    def _table(self, name: str, changelog: str) -> faust.Table[bytes, bytes]:
        topic = self._app.topic(changelog, acks=False, **_RAW)
        table = self._app.Table(name, changelog_topic=topic, partitions=self._partitions, value_type=bytes)
        assert isinstance(table, faust.Table)
        return table

    async def _handle_events(self, messages: list[Message]) -> None:
        batch = ConversationBatch(self._estimator, self.windows.data, self._topics, self._partitions)
        records, rows = await asyncio.to_thread(lambda: batch.run(batch.parse(messages)))
        # 1. Evidence first: once the window is stored, a replay of these events is skipped.
        await self._app.send_confirmed(records)
        # 2. Then the windows. 3. Returning acknowledges the events.
        await self._app.store(self.windows, rows)
        metrics.EVENTS.inc(len(messages))
        metrics.BATCH_SIZE.observe(len(messages))

    async def _handle_audio(self, messages: list[Message]) -> None:
        if events := audible(messages):
            batch = VoiceBatch(self._estimator, self.voices.data, self._topics, self._held)
            records, rows = await asyncio.to_thread(batch.run, events)
            await self._app.send_confirmed(records)
            await self._app.store(self.voices, rows)

    async def _handle_evidence(self, messages: list[Message]) -> None:
        await self._app.send_confirmed(
            reject(*message.tp, message.offset, "only the worker may write to this topic", self._topics)
            for message in messages
            if not is_evidence(message)
        )
        changes = update_profiles(filter(is_evidence, messages), self.profiles.data, self._estimator)
        # The same order as above: estimates and tombstones, then the profiles.
        await self._app.send_confirmed(
            Record(self._topics.estimates, change.speaker, change.stored.estimate) for change in changes
        )
        now = time.time()
        for change in changes:
            metrics.ESTIMATES.inc(change.stored.estimate is not None)
            for sent in change.sent:
                metrics.END_TO_END_LATENCY.observe(max(0.0, now - sent))
        await self._app.store(
            self.profiles,
            [(change.partition, change.speaker, PROFILE.dump(change.stored)) for change in changes],
        )


def run_worker(settings: Settings, estimator: Estimator, port: socket.socket) -> None:
    topics, partitions = Topics(settings.topic_prefix), Admin(settings).prepare_worker_topics()
    for handler in logging.root.handlers:
        handler.addFilter(RetryFilter())
    asyncio.set_event_loop(asyncio.new_event_loop())
    with tempfile.TemporaryDirectory(
        prefix="mien-"
    ) as unused:  # Faust wants a folder even for tables in memory
        app = App(
            f"{settings.topic_prefix}.worker",
            broker=[f"kafka://{server}" for server in settings.servers],
            broker_credentials=_credentials(settings),
            datadir=unused,
            store="memory://",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            consumer_auto_offset_reset="earliest",
            broker_commit_interval=1.0,
            broker_max_poll_records=BATCH_RECORDS,
            stream_buffer_maxsize=4 * BATCH_RECORDS,
            web_enabled=False,
        )
        pipeline = Pipeline(app, estimator, topics, partitions)

        async def announce() -> None:
            log.info("Reading %s; metrics at http://%s:%d/metrics", topics.events, *port.getsockname())

        app.task(announce)
        if settings.rasa_topic:
            app.task(Bridge(app, pipeline.bridge, settings, settings.rasa_topic).run)

        web = WebServer(app, pipeline.profiles.data, topics.evidence, port)
        worker = faust.Worker(app, web, quiet=True, redirect_stdouts=False, override_logging=False)
        worker.spinner = None
        worker.execute_from_commandline()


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
