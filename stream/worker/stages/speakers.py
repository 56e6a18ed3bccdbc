"""The second stage: from evidence to each speaker's profile and estimate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

import msgspec
from faust.types import Message

from mien.estimates import Estimate
from mien.marks import tag
from mien.profile import Observation, Profile
from stream.worker import metrics
from stream.worker.rejections import reject
from stream.worker.stages.context import Context
from stream.worker.stages.reports import REPORTS, Report
from stream.worker.stages.stage import Delivery, Expiry, Outcome, Record, Stage
from stream.worker.state.drafts import HEAD
from stream.worker.state.erasures import ERASED, SETTLING_SECONDS, Erasure, Erasures
from stream.worker.state.formats import Position
from stream.worker.state.profiles import Profiles, StoredProfile
from stream.worker.state.tables import Row, Table

_read_estimate = msgspec.json.Decoder(Estimate).decode


class _Batch(NamedTuple):
    #: Each with its partition.
    reports: list[tuple[int, Report]]
    rejections: list[Record]
    last_offsets: dict[int, int]


class Speakers(Stage[_Batch]):
    most_bytes = 150_000  # about 600 turns

    def __init__(self, context: Context, table: Table) -> None:
        self.profiles = Profiles(table)
        super().__init__(context.topics.evidence, table, self.profiles)
        self.expiries = [
            Expiry(table, HEAD, context.settings.profile_expiry.seconds, self._drop_profiles),
            Expiry(table, ERASED, SETTLING_SECONDS, self._age_erasures),
        ]
        #: The last offset of each partition that it has applied since the last rebalance.
        self.applied: dict[int, int] = {}
        self._estimator, self._topics = context.estimator, context.topics

    def prepare(self, messages: Sequence[Message]) -> _Batch:
        batch = _Batch([], [], {message.partition: message.offset for message in messages})
        for message in messages:
            try:
                batch.reports.extend(
                    (message.partition, report) for report in REPORTS.load(message.value or b"")
                )
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                reason = "only the worker may write to this topic"
                batch.rejections.append(reject(*message.tp, message.offset, reason, self._topics))
        return batch

    def apply(self, prepared: _Batch) -> Outcome:
        self.applied.update(prepared.last_offsets)
        counted = self.count(prepared.reports)
        return Outcome(prepared.rejections + counted.records, counted.on_sent)

    def count(self, reports: Iterable[tuple[int, Report]]) -> Outcome:
        """One estimate or tombstone for each speaker whom these reports change."""
        by_speaker = defaultdict(list)
        for partition, report in reports:
            by_speaker[partition, report.speaker].append(report)
        records, answered = [], []
        for (partition, speaker), theirs in by_speaker.items():
            place = partition, tag(speaker)
            stored = self.profiles.open(*place)
            if applied := [report for report in theirs if self._apply(report, stored, place)]:
                stored.estimate = self._estimate(stored, applied)
                records.append(Record(self._topics.estimates, speaker.encode(), stored.estimate))
                answered += [r.position.time for r in applied if isinstance(r.content, Observation)]

        def on_sent(deliveries: Sequence[Delivery]) -> None:
            for last in deliveries[-1:]:
                last.add_done_callback(lambda _: metrics.note_answers(answered))

        return Outcome(records, on_sent)

    def discard(self) -> None:
        super().discard()
        self.applied.clear()

    def _apply(self, report: Report, stored: StoredProfile, place: tuple[int, bytes]) -> bool:
        """False for a replay, a copy, and anything that an erasure has overtaken."""
        positions = stored.voice_positions if report.voice else stored.positions
        fresh = positions.setdefault(report.partition, Position()).advance_to(report.position)
        # Even for a replay, as a crash may have stored the profile without the erasure.
        if not (_note_in_erasures(report, self._erasures, place) and fresh):
            return False
        seen = report.content
        if isinstance(seen, str):
            stored.profile, stored.erased_at = Profile(), report.position.time
            metrics.ERASURES.inc()
            return True
        if stored.erased_at is not None and _earliest(report, seen) <= stored.erased_at:
            return False
        if seen.event and not stored.ids.admit(seen.conversation, seen.event, report.voice):
            return False
        seen.event = seen.event or f"{report.partition}:{report.position.offset}"
        stored.profile.add(seen, self._estimator.voice)
        return True

    def _estimate(self, stored: StoredProfile, applied: list[Report]) -> bytes | None:
        latest: Observation | Estimate | None = None
        if applied[0].voice and stored.estimate:
            latest = _read_estimate(stored.estimate)
        for report in applied:
            if isinstance(report.content, str):
                latest = None
            # Audio is heard later than text is read, and must not take the estimate back to an earlier turn.
            elif not (report.voice and latest and _precedes(report.content, latest)):
                latest = report.content
        if latest is None:
            return None
        estimate = stored.profile.estimate(latest, self._estimator.config, self._estimator.voice)
        metrics.note_estimate(estimate)
        return msgspec.json.encode(estimate)

    def _drop_profiles(
        self, partition: int, keys: Sequence[bytes], now: float
    ) -> tuple[list[Record], list[Row]]:
        estimates = [self.profiles.published(partition, key) for key in keys]
        names = [_read_estimate(estimate).speaker for estimate in estimates if estimate]
        for key in keys:
            self.profiles.delete(partition, key)
        metrics.EXPIRED.labels("profile").inc(len(names))
        return [Record(self._topics.estimates, name.encode(), None) for name in names], self.changes()

    def _age_erasures(
        self, partition: int, keys: Sequence[bytes], now: float
    ) -> tuple[list[Record], list[Row]]:
        again = [
            Record(self._topics.estimates, name.encode(), self.profiles.published(partition, tag(name)))
            for name in self._erasures.age(partition, keys, now)
        ]
        return again, self.changes()


def _note_in_erasures(report: Report, erasures: Erasures, place: tuple[int, bytes]) -> bool:
    """Whether the report still counts, given the speaker's last erasure."""
    seen, sent, last = report.content, report.position.time, erasures.get(*place)
    if isinstance(seen, str):
        # Each partition reports an erasure, and the bridge may send a late copy of it.
        if last and (sent <= last.time or sent < (last.resumed_at or 0)):
            return False
        erasures.put(*place, Erasure(sent, speaker=seen))
    elif last:
        if _earliest(report, seen) <= last.time:
            return False
        if sent < (last.resumed_at or inf):
            erasures.put(*place, msgspec.structs.replace(last, resumed_at=sent))
    return True


def _earliest(report: Report, seen: Observation) -> float:
    return min(report.position.time, seen.time.timestamp())


def _precedes(heard: Observation, latest: Observation | Estimate) -> bool:
    same_turn = (heard.conversation, heard.event) == (latest.conversation, latest.event)
    return same_turn or heard.time < latest.time
