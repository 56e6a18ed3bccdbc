"""Say now and then how far a long job is."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


def progress(items: Iterable[T], total: int, job: str, every_seconds: float = 10) -> Iterator[T]:
    logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - logged >= every_seconds:
            log.info("%s: %d of %d", job, done, total)
            logged = time.monotonic()
