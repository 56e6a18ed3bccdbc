"""Take a report to its speaker's profile: through the evidence topic, or at once if this worker has it.

A profile tells a replay by its position, so reports must reach it in order. The short way therefore
opens for a partition only once everything that was sent there the long way has been applied.
"""

from collections.abc import Sequence

from mien.marks import tag
from stream.worker.stages.context import Context
from stream.worker.stages.reports import Report, bundle_reports
from stream.worker.stages.speakers import Speakers
from stream.worker.stages.stage import Delivery, Outcome, Record

#: Keeps a record of evidence under Kafka's megabyte, even with the longest ids.
_REPORTS_PER_RECORD = 128


class Handover:
    def __init__(self, context: Context, speakers: Speakers) -> None:
        self._topic, self._layout, self._speakers = context.topics.evidence, context.layout, speakers
        #: By partition of the evidence topic.
        self._last_sent: dict[int, Delivery] = {}

    def take(self, reports: Sequence[Report], first: list[Record]) -> Outcome:
        """`first` are records to send before the rest."""
        direct = {partition for partition, sent in self._last_sent.items() if self._applied(partition, sent)}
        near: list[tuple[int, Report]] = []
        far: list[tuple[int, Report]] = []
        for report in reports:
            home = self._layout.home(tag(report.speaker))
            (near if home in direct else far).append((home, report))
        counted, evidence = self._speakers.count(near), bundle_reports(far, self._topic, _REPORTS_PER_RECORD)

        def on_sent(deliveries: Sequence[Delivery]) -> None:
            counted.on_sent(deliveries[len(first) :][: len(counted.records)])
            for record, delivery in zip(evidence, deliveries[len(deliveries) - len(evidence) :], strict=True):
                self._last_sent[record.partition or 0] = delivery

        return Outcome(first + counted.records + evidence, on_sent)

    def close(self) -> None:
        """After a rebalance, others may have sent reports that are still on their way."""
        self._last_sent.clear()

    def _applied(self, partition: int, sent: Delivery) -> bool:
        return sent.done() and 0 <= sent.result().offset <= self._speakers.applied.get(partition, -1)
