"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "fault"]
    #: For a warning or a fault: the cause, then the remedy.
    text: str


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warning", text)


def fault(text: str) -> Finding:
    return Finding("fault", text)
