"""The second stage: from evidence to each speaker's profile and estimate."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

import msgspec
from faust.types import Message

from mien.estimates import Estimate
from mien.estimator import Estimator
from mien.profile import Observation, Profile
from stream.worker import metrics
from stream.worker.formats import MAGIC, PROFILE, REPORTS, Position, Report, StoredProfile


class Change(NamedTuple):
    """A speaker's state after a batch."""

    partition: int
    speaker: bytes
    stored: StoredProfile
    #: When the turns that it newly counts were sent, in epoch seconds.
    sent: list[float]


def is_evidence(message: Message) -> bool:
    return bool(message.key and message.value and message.value.startswith(MAGIC))


def update_profiles(
    messages: Iterable[Message], table: Mapping[bytes, bytes], estimator: Estimator
) -> list[Change]:
    arrived: dict[tuple[int, bytes], list[Report]] = {}
    for message in messages:
        assert message.key
        assert message.value
        arrived.setdefault((message.partition, message.key), []).extend(REPORTS.load(message.value))

    changes = []
    for (partition, speaker), reports in arrived.items():
        raw = table.get(speaker)
        stored = PROFILE.load(raw) if raw else StoredProfile()
        applied = [report for report in reports if _apply(report, stored, estimator)]
        if applied:
            stored.estimate = _estimate(stored, applied, estimator)
            sent = [report.position.time for report in applied if report.observation]
            changes.append(Change(partition, speaker, stored, sent))
    return changes


def _apply(report: Report, stored: StoredProfile, estimator: Estimator) -> bool:
    """False for a replay, and for anything that an erasure has overtaken."""
    positions = stored.voice_positions if report.voice else stored.positions
    if not positions.setdefault(report.partition, Position()).advance_to(report.position):
        return False
    if stored.erased_at is not None and report.position.time <= stored.erased_at:
        return False
    if report.observation:
        stored.profile.add(report.observation, estimator.voice)
        if stored.erased_at is not None:
            stored.resumed_at = min(report.position.time, stored.resumed_at or inf)
    elif report.position.time < (stored.resumed_at or 0):
        return False  # a late copy of the last erasure, as from the bridge: nothing is older than it
    else:
        stored.profile, stored.erased_at, stored.resumed_at = Profile(), report.position.time, None
        metrics.ERASURES.inc()
    return True


def _estimate(stored: StoredProfile, applied: list[Report], estimator: Estimator) -> bytes | None:
    latest: Observation | Estimate | None = None
    if applied[0].voice and stored.estimate:
        latest = msgspec.json.decode(stored.estimate, type=Estimate)
    for report in applied:
        # Audio is heard later than text is read, and must not take the estimate back to an earlier turn.
        if not (report.voice and latest and report.observation and _precedes(report.observation, latest)):
            latest = report.observation
    if latest is None:
        return None
    return msgspec.json.encode(stored.profile.estimate(latest, estimator.config, estimator.voice))


def _precedes(heard: Observation, latest: Observation | Estimate) -> bool:
    return heard.time < latest.time or (heard.conversation, heard.event) == (
        latest.conversation,
        latest.event,
    )
