"""Who was erased and when, so that older events do not bring them back."""

import time
from collections.abc import Iterable

from stream.worker.state.drafts import Place
from stream.worker.state.formats import Dated, Format
from stream.worker.state.tables import Row, Table

ERASED = b"e"
#: Kafka compacts a segment only once a record that is a day younger closes it, and a quiet partition
#: may get none. So each erasure is written once more, this much later.
SETTLING_SECONDS = 25 * 3600
REMEMBERED_SECONDS = 90 * 86_400


class Erasure(Dated):
    #: Turns said or sent up to this time no longer count.
    time: float
    #: When the earliest turn that has counted since then was sent.
    resumed_at: float | None = None
    #: For a second tombstone, and only until then.
    speaker: str | None = None
    settled: bool = False


ERASURE = Format(Erasure)


class Erasures:
    """By partition and the speaker's tag."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._changed: dict[Place, Erasure | None] = {}
        #: Changes that are on their way to the table.
        self._closing: dict[Place, Erasure | None] = {}

    def get(self, partition: int, speaker: bytes) -> Erasure | None:
        for recent in self._changed, self._closing:
            if (partition, speaker) in recent:
                return recent[partition, speaker]
        return ERASURE.load(raw) if (raw := self._table.get(partition, ERASED + speaker)) else None

    def covers(self, partition: int, speaker: bytes, moment: float) -> bool:
        return (erasure := self.get(partition, speaker)) is not None and moment <= erasure.time

    def put(self, partition: int, speaker: bytes, erasure: Erasure | None) -> None:
        if erasure:
            erasure.touched = int(time.time())
        self._changed[partition, speaker] = erasure

    def age(self, partition: int, speakers: Iterable[bytes], now: float) -> list[str]:
        """Settle or drop erasures that are past settling. Return the names that they no longer hold."""
        names = []
        for speaker in speakers:
            erasure = self.get(partition, speaker)
            if erasure and not erasure.settled:
                names += [erasure.speaker] if erasure.speaker else []
                self.put(partition, speaker, Erasure(erasure.time, erasure.resumed_at, settled=True))
            elif erasure and now - erasure.touched > REMEMBERED_SECONDS:
                self.put(partition, speaker, None)
        return names

    def stored(self) -> None:
        self._closing = {}

    def discard(self) -> None:
        self._changed, self._closing = {}, {}

    def changes(self) -> list[Row]:
        self._changed, self._closing = {}, self._changed
        return [
            Row(partition, ERASED + speaker, ERASURE.dump(erasure) if erasure else None)
            for (partition, speaker), erasure in self._closing.items()
        ]
