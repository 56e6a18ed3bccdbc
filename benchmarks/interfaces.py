"""Start-up, footprint, recovery, and the small commands."""

import http.client
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from itertools import product

import psutil

from benchmarks import systems
from benchmarks.bench import Bench, print_table
from benchmarks.timing import latencies, rates, seconds
from benchmarks.workloads import stream
from mien import Client, Turn
from stream.processes import fetch, free_port

Rows = Iterator[list[object]]
#: Long enough for state to be stored. As with people, two turns of one speaker then share no write.
_SETTLING_SECONDS = 0.2


def interfaces(bench: Bench) -> None:
    print_table(["interface", "figure", "unit"], _all(bench))


def metric(port: int, name: str) -> float:
    """Summed over its labels."""
    return sum(
        map(float, re.findall(rf"^{name}\b\S* (\S+)$", fetch(port, "/metrics").decode(), re.MULTILINE))
    )


def megabytes(process: "subprocess.Popen[bytes]") -> float:
    return psutil.Process(process.pid).memory_info().rss / 1e6


def _all(bench: Bench) -> Rows:
    helping = [seconds(subprocess.check_output, [*systems.MIEN, "--help"]) for _ in range(9)]
    yield ["`mien --help`", statistics.median(helping), "s"]
    yield from _publishing(bench)
    yield from _long_conversations(bench)
    yield from _many_profiles(bench)


def _publishing(bench: Bench) -> Rows:
    turns = stream(bench.mixed, bench.size(100_000))
    with Client(bench.broker, systems.new_prefix()) as client:

        def publish(turns: Sequence[Turn]) -> None:
            for turn in turns:
                client.publish(turn)
            client.flush()

        publish(turns[:1])
        yield ["`Client.publish`", rates([publish], turns)[0], "turns/s"]
        yield ["`Client.publish` and `flush`, one turn", latencies([publish], turns[:200])[0][0], "ms"]
        command = [
            *systems.MIEN,
            "publish",
            *systems.flags(client),
            str(systems.write_events(turns, bench.folder)),
        ]
        yield ["`mien publish`", len(turns) / seconds(subprocess.check_output, command), "turns/s"]


def _long_conversations(bench: Bench) -> Rows:
    texts, port = [text for chat in bench.mixed for _, text in chat], free_port()
    with Client(bench.broker, systems.new_prefix()) as client:
        began = time.perf_counter()
        with systems.worker(client, bench.folder, port) as process:
            yield ["Worker ready, with new topics and the group join", time.perf_counter() - began, "s"]
            send, chats, watched = systems.round_trip(client), bench.size(40), psutil.Process(process.pid)

            def turns(first: int, last: int) -> list[Turn]:
                places = product(range(first, last), range(chats))
                return [
                    Turn(f"c{c}", f"u{c}", texts[(n * chats + c) % len(texts)], id=str(n)) for n, c in places
                ]

            def spent() -> tuple[float, float]:
                time.sleep(_SETTLING_SECONDS)
                return sum(watched.cpu_times()[:2]), metric(port, "mien_changelog_bytes_total")

            for silent, first, last in (0, 0, 10), (10, 64, 96), (96, 544, 576):
                send(turns(silent, first))
                before, count = spent(), (last - first) * chats
                for number in range(first, last):
                    send(turns(number, number + 1))
                    time.sleep(_SETTLING_SECONDS)
                cpu, written = (after - start for after, start in zip(spent(), before, strict=True))
                yield [f"Turns {first + 1} to {last} of a conversation: CPU", 1000 * cpu / count, "ms a turn"]
                yield ["The same: changelogs", written / count, "bytes a turn"]


def _many_profiles(bench: Bench) -> Rows:
    short = [turn.text for turn in stream(bench.mixed, 20_000) if len(turn.text or "") < 40]
    count, port = bench.size(100_000), free_port()
    turns = [Turn(f"c{n}", f"u{n}", short[n % len(short)], id="0") for n in range(count)]
    with Client(bench.broker, systems.new_prefix()) as client:
        with systems.worker(client, bench.folder, port) as process:
            systems.round_trip(client)(turns)
            yield [f"Worker's memory with {count:,} profiles", megabytes(process), "MB"]
            yield from _profile_api(port, turns[:: max(1, count // 2000)])
        watch = [*systems.MIEN, "watch", *systems.flags(client)]
        with subprocess.Popen(watch, stdout=subprocess.PIPE) as watching:
            assert watching.stdout
            spent = seconds(list, zip(turns, watching.stdout, strict=False))
            watching.terminate()
        yield ["`mien watch`", count / spent, "estimates/s"]
        for folder in "kept", "wiped":
            began = time.perf_counter()
            with systems.worker(client, bench.folder, port):
                yield [
                    f"Ready with {count:,} profiles and windows, folder {folder}",
                    time.perf_counter() - began,
                    "s",
                ]
            shutil.rmtree(bench.folder / "state")


def _profile_api(port: int, turns: Sequence[Turn]) -> Rows:
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(turns: Sequence[Turn]) -> None:
        connection.request("GET", f"/v1/profiles/{turns[0].speaker}")
        assert b"traits" in connection.getresponse().read()

    [[p50, p99]] = latencies([ask], turns)
    yield ["Profile API, p50", p50, "ms"]
    yield ["Profile API, p99", p99, "ms"]
