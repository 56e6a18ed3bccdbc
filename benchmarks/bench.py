"""What the parts of one benchmark run share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from benchmarks.workloads import Chat, load_chats


@dataclass
class Bench:
    corpora: list[str]
    data: str | None
    broker: str
    folder: Path
    #: Multiplies every size.
    scale: float
    #: A trained BERT-base bundle, in place of an untrained one.
    hade: Path | None

    @cached_property
    def chats(self) -> dict[str, list[Chat]]:
        return {name: load_chats(name, self.data) for name in self.corpora}

    @cached_property
    def mixed(self) -> list[Chat]:
        chats = [chat for found in self.chats.values() for chat in found]
        return Random(0).sample(chats, len(chats))

    def size(self, turns: int) -> int:
        return max(20, round(turns * self.scale))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.{0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2}f}"
    return str(value)
