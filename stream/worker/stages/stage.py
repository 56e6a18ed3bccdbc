"""What every stage has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from faust.types import Message

from stream.worker.state.tables import Row, Table

Prepared = TypeVar("Prepared")


class Record(NamedTuple):
    """A record to send. Without a partition, its key chooses one."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    timestamp: float | None = None
    headers: list[tuple[str, bytes]] | None = None


@dataclass
class Outcome:
    """The records are sent first: once the rows are stored, a replay of their input is skipped."""

    records: list[Record] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    #: When the turns that these records complete were sent, in epoch seconds.
    answered: list[float] = field(default_factory=list)


class Expiry(NamedTuple):
    """What becomes of a table's rows of one kind, once they have lain untouched for long enough."""

    table: Table
    kind: bytes
    seconds: float
    #: Takes a partition, the rows' keys without their kind, and the time.
    expire: Callable[[int, Sequence[bytes], float], Outcome]


class Stage(ABC, Generic[Prepared]):
    """Both steps run on a thread, and a batch is prepared while the one before it is applied."""

    topic: str
    table: Table
    expiries: list[Expiry]
    #: A rebalance or a shutdown waits for the batch in hand, so it must not take long.
    most_records = 512
    most_bytes = 400_000

    @abstractmethod
    def prepare(self, messages: Sequence[Message]) -> Prepared:
        """The work that needs no state."""

    @abstractmethod
    def apply(self, prepared: Prepared) -> Outcome: ...
