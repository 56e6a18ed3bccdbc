"""The vectors of recent bot turns, most of which are templates. Nothing that a user said is kept here."""

import threading
from collections import OrderedDict

from mien.marks import tag
from mien.model.runner import Encoded


class TurnCache:
    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._known: OrderedDict[bytes, Encoded] = OrderedDict()

    def get(self, text: str) -> Encoded | None:
        return self._known.get(tag(text))

    def put(self, text: str, encoded: Encoded) -> None:
        """Also on each use, so that the one unused for longest goes first."""
        key = tag(text)
        with self._lock:
            self._known[key] = encoded
            self._known.move_to_end(key)
            if len(self._known) > self._size:
                self._known.popitem(last=False)
