"""The worker's HTTP port: metrics, health, and profiles."""

import socket
from collections.abc import Mapping
from ipaddress import ip_address

import mode
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mien.errors import MienError
from stream.worker import metrics
from stream.worker.faust_fixes import App
from stream.worker.formats import PROFILE

_LOOPBACK_NAMES = {"localhost", "127.0.0.1"}


def open_port(host: str, port: int) -> socket.socket:
    """Bind before the slow start, so that a port in use is reported at once."""
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise MienError(f"Cannot serve on {host}:{port}: {error.strerror}. Choose another --port.") from error


class WebServer(mode.Service):
    """Stands in for Faust's server, which would also publish pages of its own."""

    def __init__(
        self, app: App, profiles: Mapping[bytes, bytes], evidence_topic: str, port: socket.socket
    ) -> None:
        super().__init__()
        self._app, self._profiles, self._evidence_topic, self._port = app, profiles, evidence_topic, port
        site = web.Application()
        site.router.add_get("/metrics", self._metrics)
        site.router.add_get("/healthz", self._health)
        site.router.add_get("/readyz", self._readiness)
        site.router.add_get("/v1/profiles/{speaker:.+}", self._profile)
        self._runner = web.AppRunner(site, access_log=None, shutdown_timeout=1)

    async def on_start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._port).start()

    async def on_stop(self) -> None:
        await self._runner.cleanup()

    async def _metrics(self, request: web.Request) -> web.Response:
        metrics.LAG.clear()
        if self._app.ready:
            for tp, lag in self._app.lag().items():
                metrics.LAG.labels(tp.topic, tp.partition).set(lag)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "alive"})

    async def _readiness(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ready"}) if self._app.ready else _not_ready()

    async def _profile(self, request: web.Request) -> web.Response:
        # The name is checked as well, since a web page can point a domain of its own at loopback.
        if not ip_address(self._port.getsockname()[0]).is_loopback or request.url.host not in _LOOPBACK_NAMES:
            return _refusal(403, "Profiles are served only by a worker bound to loopback.")
        if not self._app.ready:
            return _not_ready()
        speaker = request.match_info["speaker"].encode(errors="surrogateescape")
        if (
            self._app.producer.key_partition(self._evidence_topic, speaker)
            not in self._app.consumer.assignment()
        ):
            return _refusal(421, "Another worker holds this speaker.")
        raw = self._profiles.get(speaker)
        if raw and (estimate := PROFILE.load(raw).estimate):
            return web.Response(body=estimate, content_type="application/json")
        return _refusal(404, "There is no profile for this speaker.")


def _not_ready() -> web.Response:
    return _refusal(503, "The worker is joining its group or recovering its state.")


def _refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)
