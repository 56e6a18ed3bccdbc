"""What happens to a record that the worker cannot read."""

import logging

import msgspec

from mien.topics import Topics
from stream.worker import metrics
from stream.worker.stages.stage import Record

log = logging.getLogger("mien.rejected")


def reject(topic: str, partition: int, offset: int, reason: str, topics: Topics) -> Record:
    """The position finds the record again; a copy would spread a user's words."""
    place = {"topic": topic, "partition": partition, "offset": offset}
    metrics.REJECTED.inc()
    log.warning("Rejected %s[%d]@%d: %r", *place.values(), reason)
    return Record(topics.rejected, None, msgspec.json.encode({"reason": reason, **place}))
