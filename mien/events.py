"""What producers send: turns, and requests to erase a speaker."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Literal, TypeVar

import msgspec

from mien.errors import EventError
from mien.times import parse_time

MAX_EVENT_BYTES = 1_000_000
MAX_TEXT_CHARACTERS = 50_000
MAX_ID_CHARACTERS = 256

T = TypeVar("T")


class Turn(msgspec.Struct, frozen=True, omit_defaults=True):
    """One message in a conversation. A bot's turn is context and gets no profile."""

    conversation: str
    speaker: str
    text: str | None = None
    audio: str | None = None
    id: str | None = None
    role: Literal["user", "bot"] = "user"
    time: datetime | None = None


class Erase(msgspec.Struct, frozen=True, tag="erase"):
    """Forget a speaker."""

    speaker: str


Event = Turn | Erase
EventLike = Event | Mapping[str, object]


class _Fields(msgspec.Struct):
    """An event as it arrives. A null counts as an absent field."""

    type: str | None = None
    conversation: str | int | None = None
    speaker: str | int | None = None
    text: str | None = None
    audio: str | None = None
    id: str | int | None = None
    role: str | None = None
    time: str | float | None = None


_decode_fields = msgspec.json.Decoder(_Fields).decode


def parse_event(raw: bytes | None) -> Event:
    """Read one JSON event, or raise an `EventError` that names the cause without quoting the text.

    >>> parse_event(b'{"conversation": 17, "speaker": "u-42", "text": "Hi"}').conversation
    '17'
    """
    if not raw:
        raise EventError("the record has no value")
    return _decode(_within_limit(raw))


def check_event(event: EventLike) -> Event:
    """Hold an event built in Python to the rules for one read from Kafka."""
    try:
        return _decode(msgspec.json.encode(event))
    except UnicodeEncodeError:
        raise EventError("the event is not valid UTF-8") from None
    except TypeError as error:
        raise EventError(f"the event cannot be written as JSON: {error}") from None


def encode_event(event: Event) -> bytes:
    return _within_limit(msgspec.json.encode(event))


def _within_limit(raw: bytes) -> bytes:
    if len(raw) > MAX_EVENT_BYTES:
        raise EventError(f"the event is {len(raw):,} bytes; the limit is {MAX_EVENT_BYTES:,}")
    return raw


def parse_fields(raw: bytes) -> dict[str, Any]:
    """An event's JSON, before its size and its fields are checked."""
    return _read_json(msgspec.json.Decoder(dict[str, Any]).decode, raw)


def _read_json(decode: Callable[[bytes], T], raw: bytes) -> T:
    try:
        return decode(raw)
    except UnicodeDecodeError:
        raise EventError("the event is not valid UTF-8") from None
    except RecursionError:
        raise EventError("the event is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise EventError(str(error)) from None


def _decode(raw: bytes) -> Event:
    fields = _read_json(_decode_fields, raw)
    speaker = check_id("speaker", fields.speaker)
    if _choice("type", fields.type, "turn", "erase") == "erase":
        return Erase(speaker)
    return Turn(
        conversation=check_id("conversation", fields.conversation),
        speaker=speaker,
        text=_text(fields),
        audio=fields.audio or None,
        id=None if fields.id in (None, "") else check_id("id", fields.id),
        role="bot" if _choice("role", fields.role, "user", "bot") == "bot" else "user",
        time=None if fields.time in (None, "") else parse_time(fields.time),
    )


def check_id(name: str, value: str | int | None) -> str:
    text = "" if value is None else str(value)
    if not text.strip():
        raise EventError(f"`{name}` is missing")
    if len(text) > MAX_ID_CHARACTERS:
        raise EventError(f"`{name}` is {len(text):,} characters; the limit is {MAX_ID_CHARACTERS}")
    if not text.isascii() and text != text.encode(errors="replace").decode():
        raise EventError(f"`{name}` is not valid UTF-8")
    return text


def _text(fields: _Fields) -> str | None:
    text = (fields.text or "").strip()
    if not text and not fields.audio:
        raise EventError("a turn needs `text`, `audio` or both")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise EventError(f"`text` is {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}")
    return text or None


def _choice(name: str, value: str | None, default: str, other: str) -> str:
    choice = (value or "").strip().lower() or default
    if choice not in (default, other):
        raise EventError(f"`{name}` must be {default} or {other}", choice[:20])
    return choice
