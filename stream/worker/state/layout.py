"""What every worker must agree on before it starts: the partitions, and the format of the state."""

from collections.abc import Mapping
from contextlib import closing

import msgspec

from mien.errors import MienError
from mien.reader import Reader
from mien.settings import Settings
from mien.topics import Admin, Topics
from mien.writer import Writer
from stream.worker.state.formats import Format


class Layout(msgspec.Struct, frozen=True):
    #: As many as there were at first. Partitions added later take conversations, but no profile moves.
    speaker_partitions: int

    def home(self, speaker: bytes) -> int:
        """The partition of the evidence and the profile of the speaker with this tag."""
        return int.from_bytes(speaker[:8], "big") % self.speaker_partitions


LAYOUT = Format(Layout)


def prepare_topics(settings: Settings) -> tuple[int, Layout]:
    """Create what is missing to match the events topic. Return its number of partitions, and the layout."""
    admin, topics = Admin(settings), Topics(settings.topic_prefix)
    partitions = admin.ensure([topics.events])[topics.events]
    admin.ensure([topics.bridge, topics.layout], 1)
    check_partitions(admin.ensure(topics.configs, partitions), topics)
    for name in topics.compacted:
        admin.ensure_compacted(name)
    if not (layout := read_layout(settings)):
        layout, writer = Layout(partitions), Writer(settings)
        writer.send(topics.layout, "layout", LAYOUT.dump(layout), partition=0)
        writer.flush()
    check_layout(layout, partitions, topics)
    return partitions, layout


def read_layout(settings: Settings) -> Layout | None:
    with closing(Reader(settings, Topics(settings.topic_prefix).layout, [0], {})) as reader:
        values = [record.value for record in reader.existing()]
    return LAYOUT.load(values[-1]) if values and values[-1] else None


def check_partitions(counts: Mapping[str, int], topics: Topics) -> None:
    largest = max(topics.copartitioned, key=counts.__getitem__)
    if short := [name for name in topics.copartitioned if counts[name] < counts[largest]]:
        raise MienError(
            f"{short[0]} has {counts[short[0]]} partitions but {largest} has {counts[largest]}, and state "
            f"is tied to its partition. Run `kafka-topics.sh --alter --partitions {counts[largest]} --topic "
            f"NAME` for {', '.join(short)}. Profiles stay, and open conversations lose their context once."
        )


def check_layout(layout: Layout, partitions: int, topics: Topics) -> None:
    if partitions < layout.speaker_partitions:
        raise MienError(
            f"{topics.layout} was written for {layout.speaker_partitions} partitions, but the topics have "
            f"{partitions}. If you deleted the other topics to start afresh, delete it too."
        )
