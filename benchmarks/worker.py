"""The worker on Apache Kafka, beside the obvious build. Broker, client and worker share the cores."""

import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from benchmarks import peers, systems
from benchmarks.bench import Bench, print_table
from benchmarks.timing import latencies, percentiles
from benchmarks.workloads import stream
from mien import Client, MienError, Turn
from stream.processes import running

Start = Callable[[Client, Path], AbstractContextManager[object]]
#: The obvious build's rate does not depend on the size, and a larger backlog would take it many minutes.
_MOST_FOR_THE_PEER = 3000
_LOAD_SECONDS = 20


def worker(bench: Bench) -> None:
    ours = {size: drain(bench, systems.worker, bench.size(size)) for size in (1000, 10_000, 100_000)}
    theirs = drain(bench, _obvious_build, bench.size(_MOST_FOR_THE_PEER))
    header = ["backlog", "Mien, turns/s", "obvious build, turns/s", "ratio"]
    print_table(header, [[bench.size(size), rate, theirs, rate / theirs] for size, rate in ours.items()])
    print_table(["event to estimate", "p50, ms", "p99, ms"], _latencies(bench, max(ours.values()) / 2))


def drain(bench: Bench, start: Start, size: int) -> float:
    """Turns a second, from when a worker that finds this backlog is ready."""
    turns = stream(bench.mixed, size)
    with Client(bench.broker, systems.new_prefix()) as client:
        for turn in turns:
            client.publish(turn)
        client.flush()
        feed = client.follow()
        with start(client, bench.folder):
            began = time.perf_counter()
            systems.await_estimates(feed, turns)
            return size / (time.perf_counter() - began)


def _latencies(bench: Bench, rate: float) -> Iterator[list[object]]:
    with Client(bench.broker, systems.new_prefix()) as ours, systems.worker(ours, bench.folder):
        with Client(bench.broker, systems.new_prefix()) as theirs:
            both = [systems.round_trip(ours), systems.round_trip(theirs)]
            theirs.publish(Turn("first", "first", "Hello", id="0"))  # it makes the topic
            with _obvious_build(theirs, bench.folder):
                latencies(both, stream(bench.mixed, 20, name="warm-up"))
                idle = latencies(both, stream(bench.mixed, bench.size(300), name="idle"), pause=0.02)
        yield ["Mien, idle", *idle[0]]
        yield ["obvious build, idle", *idle[1]]
        turns = stream(bench.mixed, bench.size(int(rate * _LOAD_SECONDS)))
        yield [f"Mien, at {rate:,.0f} turns/s", *under_load(ours, turns, rate)]


def under_load(client: Client, turns: Sequence[Turn], rate: float) -> list[float]:
    """From each turn's intended time, so that a stall counts against all the turns that it holds up."""
    feed, began = client.follow(from_start=False), time.perf_counter() + 0.1
    due: defaultdict[str, deque[tuple[int, float]]] = defaultdict(deque)
    for number, turn in enumerate(turns):
        due[turn.speaker].append((len(due[turn.speaker]) + 1, began + number / rate))

    def send() -> None:
        for number, turn in enumerate(turns):
            time.sleep(max(0, began + number / rate - time.perf_counter()))
            client.publish(turn)

    threading.Thread(target=send, daemon=True).start()
    waits: list[float] = []
    while len(waits) < len(turns):
        if not (updates := feed.poll(60)):
            raise MienError("No estimate came for a minute.")
        now = time.perf_counter()
        for speaker, estimate in updates:
            while estimate and due[speaker] and due[speaker][0][0] <= estimate.evidence.turns:
                waits.append(now - due[speaker].popleft()[1])
    return percentiles(waits)


@contextmanager
def _obvious_build(client: Client, folder: Path) -> Iterator[object]:
    broker, prefix = str(client.settings.broker), client.settings.topic_prefix
    (own := folder / prefix).mkdir()
    model = peers.ctranslate2_folder(peers.MINILM, folder)
    command = [
        sys.executable,
        str(Path(__file__).with_name("obvious.py")),
        broker,
        prefix,
        str(model),
        str(own),
    ]
    with running("The obvious build", command, own / "log", (own / "ready").exists) as process:
        yield process
        process.kill()  # it would first work through its queue
