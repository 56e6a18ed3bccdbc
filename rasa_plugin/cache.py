"""Every speaker's latest traits, in a fixed amount of memory."""

import sqlite3
import struct
import threading
from collections.abc import Sequence
from typing import NamedTuple

from mien.estimates import TRAITS, Estimate, Trait
from mien.feed import Update

MEMORY_KIB = 8192

_THOUSANDTHS = struct.Struct(f"{3 * len(TRAITS)}h")
_SCHEMA = f"""
PRAGMA cache_size = -{MEMORY_KIB};
PRAGMA journal_mode = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE profiles (speaker BLOB PRIMARY KEY, traits BLOB, style TEXT) WITHOUT ROWID;
"""


class Cached(NamedTuple):
    #: None until the estimate is ready.
    traits: dict[str, Trait] | None
    #: The latest that this process chose.
    style: str | None


class ProfileCache:
    """What does not fit in memory spills into a temporary file that has no name, so nobody is evicted."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = threading.Lock()

    def get(self, speaker: str) -> Cached | None:
        rows = self._run("SELECT traits, style FROM profiles WHERE speaker = ?", _key(speaker))
        return Cached(_unpack(rows[0][0]), rows[0][1]) if rows else None

    def note_style(self, speaker: str, style: str | None) -> None:
        self._run("UPDATE profiles SET style = ? WHERE speaker = ?", style, _key(speaker))

    def apply(self, updates: Sequence[Update]) -> None:
        # One statement for all: SQLite gives up the GIL for each, and a busy bot is slow to give it back.
        latest = dict(updates)
        if kept := [(_key(speaker), _pack(estimate)) for speaker, estimate in latest.items() if estimate]:
            self._run(
                f"INSERT INTO profiles (speaker, traits) VALUES {','.join(['(?, ?)'] * len(kept))} "
                "ON CONFLICT (speaker) DO UPDATE SET traits = excluded.traits",
                *(value for row in kept for value in row),
            )
        self.remove(*(speaker for speaker, estimate in latest.items() if estimate is None))

    def remove(self, *speakers: str) -> None:
        if speakers:
            marks = ",".join("?" * len(speakers))
            self._run(f"DELETE FROM profiles WHERE speaker IN ({marks})", *map(_key, speakers))

    def _run(self, statement: str, *values: object) -> list[tuple[bytes | None, str | None]]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()


def _key(speaker: str) -> bytes:
    return speaker.encode(errors="surrogatepass")


def _pack(estimate: Estimate) -> bytes | None:
    if not estimate.ready:
        return None
    try:
        traits = [estimate.traits[name] for name in TRAITS]
        return _THOUSANDTHS.pack(*[round(1000 * end) for t in traits for end in (t.score, t.low, t.high)])
    except (KeyError, struct.error):  # no worker wrote this, and it must not keep the rest from loading
        return None


def _unpack(packed: bytes | None) -> dict[str, Trait] | None:
    if packed is None:
        return None
    values = [value / 1000 for value in _THOUSANDTHS.unpack(packed)]
    return {name: Trait(*values[3 * place : 3 * place + 3]) for place, name in enumerate(TRAITS)}
