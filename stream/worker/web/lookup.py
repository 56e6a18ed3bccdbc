"""Find a speaker's latest estimate, here or on the worker that holds them."""

import asyncio
import socket
from ipaddress import ip_address

import aiohttp
from aiohttp import web

from mien.errors import EventError, MienError
from mien.events import check_id
from mien.marks import tag
from mien.settings import Settings
from stream.worker.app import App
from stream.worker.stages.context import Context
from stream.worker.stages.speakers import Speakers
from stream.worker.web.access import refusal

#: By tag, as an id such as `..` does not survive in a path. It is never passed on again.
PEER_PATH = "/internal/profiles/"
_PATIENCE_SECONDS = 5
NOT_READY = "The worker is joining its group or restoring its state."


class Lookup:
    def __init__(self, app: App, speakers: Speakers, context: Context) -> None:
        self._app, self._speakers, self._context = app, speakers, context
        self._session: aiohttp.ClientSession | None = None

    async def find(self, speaker: str) -> bytes | None:
        """The estimate as JSON. Raises the HTTP error that says why it cannot be had."""
        try:
            key = tag(check_id("speaker", speaker))
        except EventError as error:
            raise refusal(web.HTTPBadRequest, str(error)) from None
        return await (self.find_here(key) if self._holds(key) else self._ask_holder(key))

    async def find_here(self, speaker: bytes) -> bytes | None:
        try:
            return await asyncio.wait_for(self._between_batches(speaker), _PATIENCE_SECONDS)
        except asyncio.TimeoutError:
            raise refusal(web.HTTPServiceUnavailable, "The worker is waiting for Kafka.") from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _holds(self, speaker: bytes) -> bool:
        if not self._app.ready:
            raise refusal(web.HTTPServiceUnavailable, NOT_READY)
        return self._context.layout.home(speaker) in self._speakers.table.held(
            self._app.consumer.assignment()
        )

    async def _between_batches(self, speaker: bytes) -> bytes | None:
        async with self._speakers.table.lock:
            if not self._holds(speaker):
                raise refusal(web.HTTPServiceUnavailable, "Another worker holds this speaker.")
            return self._speakers.profiles.published(self._context.layout.home(speaker), speaker)

    async def _ask_holder(self, speaker: bytes) -> bytes | None:
        partition, topic = self._context.layout.home(speaker), self._context.topics.evidence
        members = self._app.assignor.external_topics_metadata()  # type: ignore[attr-defined]
        holder = next((url for url, held in members.items() if partition in held.get(topic, ())), None)
        problem = "two workers give the same address"
        if holder:
            try:
                async with self._client().get(
                    holder + PEER_PATH + speaker.hex(), allow_redirects=False
                ) as answer:
                    if answer.status in (200, 204):
                        return await answer.read() or None
                    if answer.status == 503:
                        raise refusal(web.HTTPServiceUnavailable, "This speaker is moving between workers.")
                    problem = f"{holder} answered {answer.status}"
            except (aiohttp.ClientError, asyncio.TimeoutError):
                problem = f"{holder} did not answer"
        raise refusal(
            web.HTTPBadGateway,
            f"Cannot ask the worker that holds this speaker: {problem}. Unless it has just died, check "
            "that all have the same MIEN_TOKEN, and a --host or MIEN_ADVERTISE that the others can reach.",
        )

    def _client(self) -> aiohttp.ClientSession:
        if not self._session:
            token = self._context.settings.token
            self._session = aiohttp.ClientSession(
                headers={"Authorization": f"Bearer {token}"} if token else None,
                timeout=aiohttp.ClientTimeout(total=_PATIENCE_SECONDS + 1),
            )
        return self._session


def own_address(settings: Settings, port: socket.socket) -> str:
    """The URL that this worker gives its group."""
    host, number = port.getsockname()[:2]
    if settings.advertise:
        return f"http://{settings.advertise}"
    if ip_address(host).is_unspecified:
        try:
            host = socket.getaddrinfo(socket.gethostname(), None, port.family)[0][4][0]
        except OSError as error:
            raise MienError(f"This machine's name has no address ({error}). Set MIEN_ADVERTISE.") from None
    return f"http://[{host}]:{number}" if ":" in host else f"http://{host}:{number}"
