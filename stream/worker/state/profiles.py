"""Profiles as rows, by the tag of their speaker."""

import msgspec

from mien.marks import PAGE_IDS, Marks
from mien.profile import Profile
from stream.worker.state.drafts import HEAD, PART, Drafts, Rows, join_ids, split_ids
from stream.worker.state.formats import Dated, Format, Position


class StoredProfile(Dated):
    profile: Profile = msgspec.field(default_factory=Profile)
    #: The latest estimate, as published.
    estimate: bytes | None = None
    #: The erasure has a row of its own, which outlives this one. But a crash may store this one alone.
    erased_at: float | None = None
    #: By partition of the events topic.
    positions: dict[int, Position] = {}  # noqa: RUF012  # msgspec copies it
    voice_positions: dict[int, Position] = {}  # noqa: RUF012
    #: A window knows the ids of its own partition alone, and a copy of a turn may land in another.
    ids: Marks = msgspec.field(default_factory=Marks)


class _Published(msgspec.Struct):
    estimate: bytes | None = None


PROFILE, _PUBLISHED = Format(StoredProfile), Format(_Published)


class Profiles(Drafts[StoredProfile]):
    def _load(self, partition: int, key: bytes) -> tuple[StoredProfile, Rows]:
        raw = self._table.get(partition, HEAD + key)
        stored = PROFILE.load(raw) if raw else StoredProfile()
        parts = dict(self._table.scan(partition, PART + key)) if stored.ids.admitted >= PAGE_IDS else {}
        stored.ids = join_ids(key, stored.ids, parts)
        return stored, parts

    def _dump(self, key: bytes, value: StoredProfile, now: int) -> tuple[bytes, Rows]:
        ids, pages = split_ids(key, value.ids)
        return PROFILE.dump(msgspec.structs.replace(value, ids=ids, touched=now)), pages

    def published(self, partition: int, speaker: bytes) -> bytes | None:
        """The speaker's latest estimate, as JSON. It opens nothing."""
        if found := self._open.get((partition, speaker)) or self._closing.get((partition, speaker)):
            return found[0].estimate if found[0] else None
        return _PUBLISHED.load(raw).estimate if (raw := self._table.get(partition, HEAD + speaker)) else None
