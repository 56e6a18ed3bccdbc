"""The second stage: from evidence to each speaker's profile and estimate."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from faust.types import Message

from mien.model.config import BundleConfig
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
    messages: Iterable[Message], table: Mapping[bytes, bytes], model: BundleConfig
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
        applied = [report for report in reports if _apply(report, stored)]
        if applied:
            stored.estimate = _estimate(stored.profile, applied[-1].observation, model)
            sent = [report.position.time for report in applied if report.observation]
            changes.append(Change(partition, speaker, stored, sent))
    return changes


def _apply(report: Report, stored: StoredProfile) -> bool:
    """False for a replay, and for anything that an erasure has overtaken."""
    if not stored.positions.setdefault(report.partition, Position()).advance_to(report.position):
        return False
    if stored.erased_at is not None and report.position.time <= stored.erased_at:
        return False
    if report.observation:
        stored.profile.add(report.observation)
    else:
        stored.profile, stored.erased_at = Profile(), report.position.time
        metrics.ERASURES.inc()
    return True


def _estimate(profile: Profile, latest: Observation | None, model: BundleConfig) -> bytes | None:
    return msgspec.json.encode(profile.estimate(latest, model)) if latest else None
