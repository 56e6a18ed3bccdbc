"""A million events, each from a new speaker: neither memory nor the cost of a turn may grow."""

import time
from collections.abc import Iterator

from benchmarks import systems
from benchmarks.bench import Bench, print_table
from benchmarks.interfaces import megabytes, metric
from mien import Client, Turn
from stream.processes import free_port

_STAGES = 10
_SPEAKERS_IN_A_CHAT = 4


def soak(bench: Bench) -> None:
    print_table(["events", "turns/s", "memory, MB", "on disk, MB"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[object]]:
    """The turns are short, so that the state's cost is not hidden behind the model's."""
    short = [text for chat in bench.mixed for _, text in chat if len(text) < 40]
    size, port = bench.size(1_000_000 // _STAGES), free_port()
    with (
        Client(bench.broker, systems.new_prefix()) as client,
        systems.worker(client, bench.folder, port) as worker,
    ):
        send, chats = systems.round_trip(client), size // _SPEAKERS_IN_A_CHAT
        for first in range(0, size * _STAGES, size):
            numbers, began = range(first, first + size), time.perf_counter()
            send([Turn(f"c{first + n % chats}", f"u{n}", short[n % len(short)], id="0") for n in numbers])
            rate = size / (time.perf_counter() - began)
            yield [first + size, rate, megabytes(worker), metric(port, "mien_state_bytes") / 1e6]
