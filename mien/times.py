"""The spellings of time that events may use. A time without a zone is UTC."""

import re
import warnings
from datetime import datetime, timezone

import msgspec
from dateutil import parser

from mien.errors import EventError

_YEAR_2200 = 7_258_118_400
_LONGEST = 64


def parse_time(value: str | float) -> datetime:
    """Read ISO 8601 or epoch seconds."""
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = _zoned(_iso(str(value))).timestamp()
        except (ValueError, OverflowError):
            raise _unreadable(str(value)) from None
    if not 0 <= seconds < _YEAR_2200:
        raise EventError("`time` is not between 1970 and 2200; a number must be seconds, not milliseconds")
    return datetime.fromtimestamp(seconds, timezone.utc)


def respell_time(cell: str) -> str:
    """Rewrite a date as spreadsheets save it into a form that `parse_time` reads."""
    if re.fullmatch(r"\d+(\.\d+)?|\d{4}-\d\d-\d\dT\S+", cell):
        return cell
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", parser.UnknownTimezoneWarning)
            # Two defaults expose a missing year, month or day; two orders expose 01/02/2027.
            one = parser.parse(cell[:_LONGEST], default=datetime(2000, 1, 1))
            other = parser.parse(
                cell[:_LONGEST], default=datetime(2004, 3, 3), dayfirst=not cell[:4].isdigit()
            )
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        raise _unreadable(cell) from None
    if one != other:
        raise EventError(f"`time` {cell[:_LONGEST]!r} is ambiguous; write it like 2027-01-31T09:30:00Z")
    return one.isoformat()


def _iso(text: str) -> datetime:
    try:
        return msgspec.convert(text, datetime)  # the usual form, at a tenth of the cost
    except msgspec.ValidationError:
        return parser.isoparse(text)


def _unreadable(text: str) -> EventError:
    return EventError("`time` must be ISO 8601 or epoch seconds", text[:_LONGEST])


def _zoned(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)
