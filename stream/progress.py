"""Say on standard error how far `mien score` is, once a job has turned out to be long."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

#: A terminal's line is overwritten. A log gets new ones, and only for a file of more than so many events.
_TERMINAL_SECONDS, _LOG_SECONDS = 0.5, 5.0
_UNLOGGED_EVENTS = 20_000


class Progress:
    def __init__(self, files: Sequence[str], *, seekable: bool, printing: bool) -> None:
        """`printing` is whether estimates are written as it goes, which on a terminal shows enough."""
        self._files, self._seekable, self._terminal = files, seekable, sys.stderr.isatty()
        self._wanted = not (printing and sys.stdout.isatty()) and (seekable or self._terminal)
        self._began = self._shown_at = time.monotonic()
        self._events, self._line_open = 0, False
        self._lines: dict[str, int] = {}

    def advance(self, events: int, file: str, line: int) -> None:
        self._events, now = self._events + events, time.monotonic()
        due = now - self._shown_at > (_TERMINAL_SECONDS if self._terminal else _LOG_SECONDS)
        if self._wanted and due and (self._terminal or self._events > _UNLOGGED_EVENTS):
            spent, self._shown_at, self._line_open = now - self._began, now, self._terminal
            text = f"Scored {self._events:,} events, {self._events / spent:,.0f} a second"
            if self._seekable and (share := self._share(file, line)):
                text += f": {share:.0%}, {spent / share - spent:,.0f} s left"
            print(f"\r{text}\033[K" if self._terminal else text + "\n", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Before anything else is written."""
        if self._line_open:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        self._line_open = False

    def _share(self, file: str, line: int) -> float:
        self._lines = self._lines or {name: _count_lines(name) for name in self._files}
        earlier = sum(self._lines[name] for name in self._files[: self._files.index(file)])
        return min(1, (earlier + line) / max(1, sum(self._lines.values())))


def _count_lines(file: str) -> int:
    with Path(file).open("rb") as lines:
        return sum(1 for _ in lines)
