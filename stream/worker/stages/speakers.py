"""The second stage: from evidence to each speaker's profile and estimate."""

from collections import defaultdict
from collections.abc import Sequence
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
from stream.worker.stages.stage import Expiry, Outcome, Record, Stage
from stream.worker.state.drafts import HEAD
from stream.worker.state.erasures import ERASED, SETTLING_SECONDS, Erasure, Erasures
from stream.worker.state.formats import Position
from stream.worker.state.profiles import Profiles, StoredProfile, published
from stream.worker.state.tables import Table

_read_estimate = msgspec.json.Decoder(Estimate).decode


class _Batch(NamedTuple):
    #: By partition and speaker.
    reports: dict[tuple[int, str], list[Report]]
    rejections: list[Record]


class Speakers(Stage[_Batch]):
    most_bytes = 150_000  # about 600 turns

    def __init__(self, context: Context, table: Table) -> None:
        self.topic, self.table = context.topics.evidence, table
        self.expiries = [
            Expiry(table, HEAD, context.settings.profile_expiry.seconds, self._drop_profiles),
            Expiry(table, ERASED, SETTLING_SECONDS, self._age_erasures),
        ]
        self._estimator, self._topics = context.estimator, context.topics

    def prepare(self, messages: Sequence[Message]) -> _Batch:
        batch = _Batch(defaultdict(list), [])
        for message in messages:
            try:
                for report in REPORTS.load(message.value or b""):
                    batch.reports[message.partition, report.speaker].append(report)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                reason = "only the worker may write to this topic"
                batch.rejections.append(reject(*message.tp, message.offset, reason, self._topics))
        return batch

    def apply(self, prepared: _Batch) -> Outcome:
        outcome, profiles, erasures = Outcome(prepared.rejections), Profiles(self.table), Erasures(self.table)
        for (partition, speaker), reports in prepared.reports.items():
            place = partition, tag(speaker)
            stored = profiles.open(*place)
            if applied := [report for report in reports if self._apply(report, stored, erasures, place)]:
                stored.estimate = self._estimate(stored, applied)
                outcome.records.append(Record(self._topics.estimates, speaker.encode(), stored.estimate))
                outcome.answered += [r.position.time for r in applied if isinstance(r.content, Observation)]
        outcome.rows = profiles.changes() + erasures.changes()
        return outcome

    def _apply(
        self, report: Report, stored: StoredProfile, erasures: Erasures, place: tuple[int, bytes]
    ) -> bool:
        """False for a replay, a copy, and anything that an erasure has overtaken."""
        positions = stored.voice_positions if report.voice else stored.positions
        fresh = positions.setdefault(report.partition, Position()).advance_to(report.position)
        # Even for a replay, as a crash may have stored the profile without the erasure.
        if not (_note_in_erasures(report, erasures, place) and fresh):
            return False
        seen = report.content
        if isinstance(seen, str):
            stored.profile = Profile()
            metrics.ERASURES.inc()
            return True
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

    def _drop_profiles(self, partition: int, speakers: Sequence[bytes], now: float) -> Outcome:
        tombstones, profiles = [], Profiles(self.table)
        for speaker in speakers:
            if estimate := profiles.open(partition, speaker).estimate:
                tombstones.append(
                    Record(self._topics.estimates, _read_estimate(estimate).speaker.encode(), None)
                )
            profiles.delete(partition, speaker)
        metrics.EXPIRED.labels("profile").inc(len(tombstones))
        return Outcome(tombstones, profiles.changes())

    def _age_erasures(self, partition: int, speakers: Sequence[bytes], now: float) -> Outcome:
        erasures = Erasures(self.table)
        again = [
            Record(self._topics.estimates, name.encode(), published(self.table, partition, tag(name)))
            for name in erasures.age(partition, speakers, now)
        ]
        return Outcome(again, erasures.changes())


def _note_in_erasures(report: Report, erasures: Erasures, place: tuple[int, bytes]) -> bool:
    """Whether the report still counts, given the speaker's last erasure."""
    seen, sent, last = report.content, report.position.time, erasures.get(*place)
    if isinstance(seen, str):
        # Each partition reports an erasure, and the bridge may send a late copy of it.
        if last and (sent <= last.time or sent < (last.resumed_at or 0)):
            return False
        erasures.put(*place, Erasure(sent, speaker=seen))
    elif last:
        if min(sent, seen.time.timestamp()) <= last.time:
            return False
        if sent < (last.resumed_at or inf):
            erasures.put(*place, msgspec.structs.replace(last, resumed_at=sent))
    return True


def _precedes(heard: Observation, latest: Observation | Estimate) -> bool:
    same_turn = (heard.conversation, heard.event) == (latest.conversation, latest.event)
    return same_turn or heard.time < latest.time
