"""The console's page, and the two requests that it makes."""

from pathlib import Path

import msgspec
from aiohttp import web

from mien.errors import EventError
from mien.estimates import Estimate
from mien.events import MAX_EVENT_BYTES, Erase, Event, encode_event, parse_event
from mien.pseudonyms import pseudonym
from mien.style import StylePolicy
from stream.worker.app import App
from stream.worker.scribe import send_confirmed
from stream.worker.stages.context import Context
from stream.worker.stages.stage import Record
from stream.worker.web.access import Access, refusal
from stream.worker.web.lookup import NOT_READY, Lookup

_FILES = Path(__file__).parent / "static"
#: The console speaks only under such names, so it can put no words in a real user's mouth.
_OWN_NAMES = "console-"


class Console:
    most_bytes = MAX_EVENT_BYTES

    def __init__(self, app: App, lookup: Lookup, access: Access, context: Context) -> None:
        self._app, self._lookup, self._access, self._context = app, lookup, access, context
        self._policy = StylePolicy()

    async def page(self, request: web.Request) -> web.Response:
        """It holds no data, so a refusal carries it too, and it asks for the token."""
        page = web.Response(body=(_FILES / "console.html").read_bytes(), content_type="text/html")
        try:
            self._access.check_caller(request)
        except web.HTTPError as refused:
            page.set_status(refused.status)
            page.headers.extend((name, value) for name, value in refused.headers.items() if name[:3] == "WWW")
        return page

    async def asset(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_FILES / request.match_info["name"])

    async def view(self, request: web.Request) -> web.Response:
        """A speaker's estimate, and the style that the default policy chooses after the `style` in use."""
        speaker = request.query.get("speaker", "")
        found = await self._lookup.find(speaker)
        if not found and (key := self._context.settings.pseudonym_key):
            found = await self._lookup.find(pseudonym(speaker, key))
        estimate = msgspec.json.decode(found, type=Estimate) if found else None
        style = self._policy.choose(estimate, request.query.get("style"))
        view = {"estimate": estimate, "style": style, "instruction": self._policy.instruction(style)}
        return web.Response(body=msgspec.json.encode(view), content_type="application/json")

    async def send(self, request: web.Request) -> web.Response:
        """Publish a turn or an erasure, as any producer would."""
        if request.content_type != "application/json":  # which no form can send
            raise refusal(web.HTTPUnsupportedMediaType, "Send application/json.")
        try:
            event = parse_event(await request.read())
            record = _record(self._context.topics.events, event)
        except EventError as error:
            raise refusal(web.HTTPBadRequest, str(error)) from None
        if not self._app.ready:
            raise refusal(web.HTTPServiceUnavailable, NOT_READY)
        await send_confirmed(self._app, [record])
        return web.json_response({"status": "sent"}, status=202)


def _record(topic: str, event: Event) -> Record:
    key = event.speaker if isinstance(event, Erase) else event.conversation
    if not (event.speaker.startswith(_OWN_NAMES) and key.startswith(_OWN_NAMES)):
        raise EventError(f"the console's speakers and conversations must start with `{_OWN_NAMES}`")
    return Record(topic, key.encode(), encode_event(event))
