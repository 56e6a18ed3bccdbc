"""The worker on Apache Kafka, beside the obvious build. Broker, client and worker share the cores."""

import gc
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import peers, systems
from benchmarks.bench import Bench, print_table
from benchmarks.timing import latencies, percentiles, rates
from benchmarks.workloads import stream
from mien import Client, MienError, Turn
from mien.topics import Admin, Topics
from stream.processes import running

#: The obvious build's rate does not depend on the size, and a larger backlog would take it many minutes.
_FOR_THE_PEER = 3000
_LOAD_SECONDS = 20


def worker(bench: Bench) -> None:
    with (
        Client(bench.broker, systems.new_prefix()) as ours,
        Client(bench.broker, systems.new_prefix()) as theirs,
        systems.worker(ours, bench.folder),
    ):
        mien, obvious = both = [systems.round_trip(ours), systems.round_trip(theirs)]
        with _obvious_build(theirs, bench.folder):
            rates(both, stream(bench.mixed, bench.size(500), name="warm-up"), rounds=20)
            idle = latencies(both, stream(bench.mixed, bench.size(300), name="idle"), pause=0.02)
            [slow] = rates([obvious], stream(bench.mixed, bench.size(_FOR_THE_PEER)))
        sizes = [bench.size(size) for size in (1000, 10_000, 100_000)]
        fast = [
            rates([mien], stream(bench.mixed, size, name=f"backlog-{n}"))[0] for n, size in enumerate(sizes)
        ]
        header = ["backlog", "Mien, turns/s", "obvious build, turns/s", "ratio"]
        print_table(header, [[size, rate, slow, rate / slow] for size, rate in zip(sizes, fast, strict=True)])

        rows = [["Mien, idle", *idle[0]], ["obvious build, idle", *idle[1]]]
        for share in 4, 2:
            ours.close()  # its earlier feeds would go on fetching
            rate = fast[-1] / share
            turns = stream(bench.mixed, bench.size(int(rate * _LOAD_SECONDS)), name=f"load-{share}")
            rows.append([f"Mien, at 1/{share} of that: {rate:,.0f} turns/s", *under_load(ours, turns, rate)])
        print_table(["event to estimate", "p50, ms", "p99, ms"], rows)

        # In a group, evidence for another worker's speakers goes through Kafka.
        with systems.worker(ours, bench.folder):
            ours.close()
            mien = systems.round_trip(ours)
            mien(stream(bench.mixed, bench.size(500), name="second warm-up"))
            [shared] = rates([mien], turns := stream(bench.mixed, bench.size(30_000), name="group"))
        print_table(["two workers on the same cores", "turns/s"], [[len(turns), shared]])


def under_load(client: Client, turns: Sequence[Turn], rate: float) -> list[float]:
    """From each turn's intended time, so that a stall counts against all the turns that it holds up."""
    gc.collect()
    gc.freeze()  # or this process would stop to walk PyTorch, and the wait would count as the worker's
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
    gc.unfreeze()
    return percentiles(waits)


@contextmanager
def _obvious_build(client: Client, folder: Path) -> Iterator[object]:
    broker, prefix = str(client.settings.broker), client.settings.topic_prefix
    Admin(client.settings).ensure([Topics(prefix).events])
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
