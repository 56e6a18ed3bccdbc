"""The evidence topic: what conversations report to speakers' profiles."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from mien.profile import Observation
from stream.worker.stages.stage import Record
from stream.worker.state.formats import Format, Position


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    #: Of the events topic.
    partition: int
    position: Position
    #: What was observed, or the name of a speaker to erase.
    content: Observation | str
    #: Whether it comes of the turn's audio, which is read at another pace than its text.
    voice: bool = False

    @property
    def speaker(self) -> str:
        return self.content if isinstance(self.content, str) else self.content.speaker


REPORTS = Format(list[Report])


def bundle_reports(addressed: Iterable[tuple[int, Report]], topic: str, per_record: int) -> list[Record]:
    """In few records, each to the partition that its reports are paired with, and in the order given."""
    by_partition = defaultdict(list)
    for partition, report in addressed:
        by_partition[partition].append(report)
    return [
        Record(topic, None, REPORTS.dump(found[start : start + per_record]), partition)
        for partition, found in by_partition.items()
        for start in range(0, len(found), per_record)
    ]
