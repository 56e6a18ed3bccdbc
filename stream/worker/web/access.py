"""Who may read profiles and use the console."""

import hmac
import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import msgspec
from aiohttp import web


def refusal(kind: type[web.HTTPError], reason: str) -> web.HTTPError:
    headers = {"WWW-Authenticate": 'Bearer realm="mien"'} if kind is web.HTTPUnauthorized else None
    body = msgspec.json.encode({"error": reason}).decode()
    return kind(text=body, content_type="application/json", headers=headers)


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


class Access:
    def __init__(self, token: str | None, port: socket.socket) -> None:
        self._token, self._private = token, is_loopback(port.getsockname()[0])

    def check_caller(self, request: web.Request) -> None:
        if self._token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(errors="replace"), self._token.encode())
            if not (matches and scheme.lower() == "bearer"):
                raise refusal(
                    web.HTTPUnauthorized, "Send the worker's MIEN_TOKEN as `Authorization: Bearer`."
                )
        elif not self._private:
            raise refusal(
                web.HTTPForbidden, "This worker is not bound to loopback, so it needs a MIEN_TOKEN."
            )
        # A web page can point a domain of its own at loopback, and is then of the same origin.
        elif not is_loopback(_host_name(request.headers.get("Host", "localhost"))):
            raise refusal(web.HTTPForbidden, "Without a MIEN_TOKEN, call the worker localhost or 127.0.0.1.")

    def check_origin(self, request: web.Request) -> None:
        """Browsers set these headers, and a page cannot change them."""
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin.partition("://")[2] != request.headers.get("Host")
        if foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise refusal(web.HTTPForbidden, "Pages of another origin may not use this worker.")


def _host_name(host: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname
    return None
