"""The routes. They stand in for Faust's server, which would also publish pages of its own."""

import logging
import socket

import mode
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mien.errors import MienError
from stream.worker import metrics
from stream.worker.app import App
from stream.worker.health import Health
from stream.worker.stages.context import Context
from stream.worker.web.access import Access, refusal
from stream.worker.web.console import Console
from stream.worker.web.lookup import NOT_READY, PEER_PATH, Lookup

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def open_port(host: str, port: int) -> socket.socket:
    """Bind before the slow start, so that a port in use is reported at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise MienError(f"Cannot serve on {host}:{port}: {error.strerror}. Choose another --port.") from error


class WebServer(mode.Service):
    def __init__(
        self, app: App, health: Health, lookup: Lookup, context: Context, port: socket.socket
    ) -> None:
        super().__init__()
        self._app, self._health, self._lookup, self._port = app, health, lookup, port
        self._access = Access(context.settings.token, port)
        console, guarded = Console(app, lookup, self._access, context), self._guarded
        site = web.Application(client_max_size=console.most_bytes)
        site.on_response_prepare.append(_add_headers)
        site.add_routes(
            [
                web.get("/metrics", self._metrics),
                web.get("/healthz", self._liveness),
                web.get("/readyz", self._readiness),
                web.get("/v1/profiles/{speaker:(?s:.+)}", guarded(self._profile)),
                web.get(PEER_PATH + "{tag:[0-9a-f]{32}}", guarded(self._profile_here)),
                web.get("/", console.page),
                web.get("/{name:console\\.(js|css|svg)}", console.asset),
                web.get("/console/view", guarded(console.view)),
                web.post("/console/events", guarded(console.send)),
            ]
        )
        # aiohttp logs a malformed request with its offending line, which may hold a token or an id.
        logging.getLogger("aiohttp.server").addFilter(_not_the_callers_fault)
        self._runner = web.AppRunner(site, access_log=None, shutdown_timeout=1)

    async def on_start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._port).start()

    async def on_stop(self) -> None:
        await self._runner.cleanup()
        await self._lookup.close()

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            self._access.check_origin(request)
            self._access.check_caller(request)
            return await handler(request)

        return guarded

    async def _metrics(self, request: web.Request) -> web.Response:
        metrics.LAG.clear()
        if self._app.ready:
            for place, lag in self._app.consumer.lag().items():
                metrics.LAG.labels(*place).set(lag)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _liveness(self, request: web.Request) -> web.Response:
        if self._health.stall:
            raise refusal(web.HTTPServiceUnavailable, self._health.stall)
        return web.json_response({"status": "alive"})

    async def _readiness(self, request: web.Request) -> web.Response:
        if self._health.stall or not self._app.ready:
            raise refusal(web.HTTPServiceUnavailable, self._health.stall or NOT_READY)
        return web.json_response({"status": "ready"})

    async def _profile(self, request: web.Request) -> web.Response:
        if not (estimate := await self._lookup.find(request.match_info["speaker"])):
            raise refusal(web.HTTPNotFound, "There is no profile for this speaker.")
        return web.Response(body=estimate, content_type="application/json")

    async def _profile_here(self, request: web.Request) -> web.Response:
        estimate = await self._lookup.find_here(bytes.fromhex(request.match_info["tag"]))
        return web.Response(body=estimate, status=200 if estimate else 204, content_type="application/json")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _not_the_callers_fault(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
