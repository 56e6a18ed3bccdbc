"""What every stage has in common."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from faust.types import Message

from stream.worker.state.drafts import Drafts
from stream.worker.state.erasures import Erasures
from stream.worker.state.tables import Row, Table

Prepared = TypeVar("Prepared")
#: It ends with a record's partition and offset.
Delivery: TypeAlias = "asyncio.Future[Any]"


class Record(NamedTuple):
    """A record to send. Without a partition, its key chooses one."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    timestamp: float | None = None
    headers: list[tuple[str, bytes]] | None = None


class Outcome(NamedTuple):
    records: list[Record]
    #: Called once they are on their way, with a delivery for each.
    on_sent: Callable[[Sequence[Delivery]], None] = lambda _: None


class Expiry(NamedTuple):
    """What becomes of a table's rows of one kind, once they have lain untouched for long enough."""

    table: Table
    kind: bytes
    seconds: float
    #: From a partition, the rows' keys less their kind, and the time: what to send and store.
    expire: Callable[[int, Sequence[bytes], float], tuple[list[Record], list[Row]]]


class Stage(ABC, Generic[Prepared]):
    """`prepare` and `apply` run on threads, and a batch is prepared while the last one is applied."""

    expiries: list[Expiry]
    #: A rebalance or a shutdown waits for the batch in hand, so it must not take long.
    most_records = 512
    most_bytes = 400_000
    #: Whether `prepare` runs the model.
    encodes = False

    def __init__(self, topic: str, table: Table, drafts: Drafts[Any]) -> None:
        self.topic, self.table = topic, table
        self._drafts, self._erasures = drafts, Erasures(table)

    @abstractmethod
    def prepare(self, messages: Sequence[Message]) -> Prepared:
        """The work that needs no state."""

    @abstractmethod
    def apply(self, prepared: Prepared) -> Outcome:
        """What it changes stays in memory, until its `changes` are taken."""

    def changes(self) -> list[Row]:
        """The rows to store, in order. It keeps them in memory until told that they are `stored`."""
        # Erasures come after the rows that they erase: once one is stored, its replay is skipped.
        return self._drafts.changes() + self._erasures.changes()

    def stored(self) -> None:
        """The table has the last changes. A batch may be under way."""
        self._drafts.stored()
        self._erasures.stored()

    def discard(self) -> None:
        """Start again from the table."""
        self._drafts.discard()
        self._erasures.discard()
