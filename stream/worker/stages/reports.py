"""The evidence topic: what conversations report to speakers' profiles."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from mien.marks import tag
from mien.profile import Observation
from stream.worker.stages.stage import Record
from stream.worker.state.formats import Format, Position
from stream.worker.state.layout import Layout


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


def bundle_reports(reports: Iterable[Report], topic: str, layout: Layout, per_record: int) -> list[Record]:
    """In few records, each to the partition of its speakers, and in the order given."""
    by_partition = defaultdict(list)
    for report in reports:
        by_partition[layout.home(tag(report.speaker))].append(report)
    return [
        Record(topic, None, REPORTS.dump(found[start : start + per_record]), partition)
        for partition, found in by_partition.items()
        for start in range(0, len(found), per_record)
    ]
