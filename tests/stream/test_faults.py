"""Real workers on real Kafka, disturbed under traffic. Every profile must end as in an undisturbed run.

`make faults` runs the long form, and `--fault-seed` repeats or varies a run's choices.
"""

import itertools
import json
import random
import shutil
import signal
import threading
import time
import zlib
from contextlib import ExitStack, closing, contextmanager

import msgspec
import pytest
from confluent_kafka import Producer
from kafka import KafkaAdminClient, TopicPartition
from kafka.structs import OffsetAndMetadata

from mien import Client, Erase, Turn
from mien.events import encode_event
from stream.broker import prepare_broker
from stream.processes import answers, free_port, listening, running
from tests.support import ANXIOUS, Cluster, eventually, final, http, metrics, said, written_turns


@pytest.fixture
def rng(request):
    return random.Random(f"{request.config.getoption('--fault-seed')} {request.node.name}")


@pytest.fixture
def long(request):
    return request.config.getoption("--long-faults")


class Traffic:
    """Endless chats among 97 speakers. Half the turns have an id, and some of those are sent twice."""

    def __init__(self, cluster, rng):
        self.sent, self._cluster, self._rng = [], cluster, random.Random(rng.random())
        self._client, self._lock = Client(settings=cluster.client.settings), threading.Lock()
        chats = written_turns(600)
        self._turns = (
            msgspec.structs.replace(
                turn, conversation=f"{lap} {turn.conversation}", id=str(n) if n % 2 else None
            )
            for lap in itertools.count()
            for n, turn in enumerate(chats)
        )

    def send(self, count):
        with self._lock:
            for turn in itertools.islice(self._turns, count):
                self.sent.append(turn)
                for _ in range(1 + (turn.id is not None and self._rng.random() < 0.1)):
                    self._client.publish(turn)
            self._client.flush()

    def users_turns(self):
        return sum(turn.role == "user" for turn in self.sent)

    @contextmanager
    def flowing(self):
        def trickle():
            while not stop.wait(0.05):
                self.send(3)

        stop, thread = threading.Event(), threading.Thread(target=trickle)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def assert_all_counted_once(self, estimator):
        self.send(50)
        self._cluster.assert_arrives_at(final(estimator.score(self.sent)), seconds=300)


@pytest.fixture
def traffic(cluster, rng):
    return Traffic(cluster, rng)


def wait_for_some_of_the_backlog(cluster, traffic, rng):
    done = cluster.counted_turns()
    target = done + rng.uniform(0, 0.6) * (traffic.users_turns() - done)
    eventually(lambda: cluster.counted_turns() > target)
    time.sleep(rng.uniform(0, 0.1))


def test_kills_at_random_moments_in_a_backlog(cluster, traffic, estimator, rng, long):
    for round_number in range(20 if long else 2):
        traffic.send(2500)
        if round_number % 2:
            shutil.rmtree(cluster.folder / "state")
        with cluster.patched_worker() as worker:
            if round_number % 5 == 4:  # while it joins or restores
                time.sleep(rng.uniform(0, 8))
            else:
                wait_for_some_of_the_backlog(cluster, traffic, rng)
            worker.kill()
    with cluster.worker():
        traffic.assert_all_counted_once(estimator)


def test_a_second_and_a_third_worker_join_leave_die_and_freeze(cluster, traffic, estimator, rng, long):
    def join():
        ports.append(free_port())
        return workers.enter_context(cluster.worker(ports[-1]))

    def burst():
        traffic.send(rng.randint(300, 900))
        time.sleep(rng.uniform(0, 0.3))

    def holds_all(port):
        return http(port, "/metrics")[1].count("mien_consumer_lag{") == 16

    ports = []
    with ExitStack() as workers:
        join()
        for _ in range(4 if long else 1):
            with traffic.flowing():
                second, third = join(), join()
                burst()
                second.terminate()
                assert second.wait(30) == 0
                eventually(lambda: answers(ports[-1], "/readyz"))
                burst()
                # It wakes with a batch in hand, after another worker has taken over its partitions.
                third.send_signal(signal.SIGSTOP)
                eventually(lambda: holds_all(ports[0]))
                burst()
                third.send_signal(signal.SIGCONT)
                # With a write under way it exits, and otherwise it joins again.
                eventually(lambda third=third: third.poll() or not holds_all(ports[0]))
                burst()
                third.kill()
        traffic.assert_all_counted_once(estimator)
    shutil.rmtree(cluster.folder / "state")  # what the changelogs hold must be right too
    with cluster.worker():
        traffic.send(600)
        traffic.assert_all_counted_once(estimator)


def test_the_broker_restarts_and_meanwhile_the_health_check_fails(tmp_path, estimator, rng, long):
    port = free_port()

    @contextmanager
    def kafka():
        quick_return = "broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500\n"
        folder, command = prepare_broker(port, tmp_path, quick_return)
        with running("Kafka", command, folder / "server.log", lambda: listening(port)) as process:
            yield process

    with ExitStack() as broker, Client(f"127.0.0.1:{port}") as client:
        process, cluster = broker.enter_context(kafka()), Cluster(client, tmp_path)
        traffic = Traffic(cluster, rng)
        with cluster.worker(cluster.port, stall_timeout="4s") as worker:
            for round_number in range(4 if long else 1):
                traffic.send(3000)
                wait_for_some_of_the_backlog(cluster, traffic, rng)
                if round_number % 2:
                    process.kill()
                broker.close()
                eventually(lambda: http(cluster.port, "/healthz")[0] == 503)
                process = broker.enter_context(kafka())
                eventually(lambda: answers(cluster.port, "/readyz"))
            traffic.assert_all_counted_once(estimator)
            assert worker.poll() is None
    assert (tmp_path / f"worker-{cluster.port}.log").read_text().count("aiokafka") < 50 * (1 + 3 * long)


def test_sigterm_finishes_the_batch_commits_and_exits_and_the_folder_is_used_again(
    cluster, traffic, estimator, rng, long
):
    for _ in range(5 if long else 1):
        traffic.send(4000)
        with cluster.worker() as worker:
            wait_for_some_of_the_backlog(cluster, traffic, rng)
            worker.terminate()
            assert worker.wait() == 0  # a worker that is slow to stop exits with 1
    published = len(cluster.records(cluster.topics.estimates))
    with cluster.worker(cluster.port):
        traffic.assert_all_counted_once(estimator)
        assert metrics(cluster.port)["mien_restored_total"] == 0
    estimates = [record.value for record in cluster.records(cluster.topics.estimates)]
    assert published < len(estimates) == len(set(estimates))


def test_copies_and_stray_keys_change_no_count(cluster, rng):
    turns = [Turn("c", f"u-{n % 3}", rng.choice(ANXIOUS), id=str(n)) for n in range(600)]
    copies = turns + rng.sample(turns, 300)
    rng.shuffle(copies)
    with cluster.worker(cluster.port):
        producer = Producer({"bootstrap.servers": cluster.broker})
        for turn in copies:
            key, partition = rng.choice([(None, rng.randrange(8)), ("c", zlib.crc32(b"c") % 8), ("other", 1)])
            producer.produce(cluster.topics.events, encode_event(turn), key, partition)
        assert producer.flush(60) == 0
        eventually(
            lambda: (m := metrics(cluster.port))["mien_events_total"] == 900 and not m["mien_consumer_lag"]
        )
        eventually(lambda: cluster.counted_turns() >= 600)
    assert {name: e.evidence.turns for name, e in cluster.latest().items()} == {
        f"u-{n}": 200 for n in range(3)
    }


SLOW_SEEK = """
import asyncio
from faust.transport.consumer import Consumer
resume = Consumer.resume_partitions
seek = Consumer.perform_seek
def early_resume(self, partitions):
    resume(self, partitions)
    self.resume_flow()
    asyncio.ensure_future(self.app._fetcher.maybe_start())
async def slow_seek(self):
    await seek(self)
    await asyncio.sleep(1)
Consumer.resume_partitions, Consumer.perform_seek = early_resume, slow_seek
"""


def test_a_replay_from_the_first_offset_and_a_slow_recovery_change_nothing(cluster, traffic, estimator):
    """It also holds open the moment in which stock Faust fetches events and then clears its queues."""
    with cluster.worker():
        cluster.publish([*said("gone", ANXIOUS), Erase("gone")])
        traffic.send(500)
        traffic.assert_all_counted_once(estimator)
    inputs = [
        TopicPartition(t, n) for t in (cluster.topics.events, cluster.topics.evidence) for n in range(8)
    ]
    with closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers)) as admin:
        admin.alter_group_offsets(cluster.topics.group, dict.fromkeys(inputs, OffsetAndMetadata(0, "", -1)))
    shutil.rmtree(cluster.folder / "state")
    traffic.send(1000)
    with cluster.patched_worker(SLOW_SEEK):
        traffic.assert_all_counted_once(estimator)
    assert cluster.latest()["gone"] is None


FREEZING_IN_A_WRITE = """
import os, signal
from stream.worker import scribe
send, frozen = scribe.send_confirmed, []
async def freezing(app, records):
    if not frozen and (records := list(records)):
        frozen.append(os.kill(os.getpid(), signal.SIGSTOP))
    return await send(app, records)
scribe.send_confirmed = freezing
"""


def test_a_worker_that_wakes_in_the_middle_of_a_write_overwrites_nothing(cluster):
    cluster.publish(said("u", ANXIOUS))
    with cluster.patched_worker(FREEZING_IN_A_WRITE) as sleeper:
        cluster.estimate("u", turns=3)
        with cluster.worker():
            cluster.client.erase("u")
            eventually(lambda: cluster.latest()["u"] is None)
            sleeper.send_signal(signal.SIGCONT)
            assert sleeper.wait(60) == 1
    assert not any(b"traits" in row for row in cluster.table(cluster.topics.profiles).values())


BROKEN_TABLE = """
from stream.worker.state.tables import Table
def fail(*_):
    raise OSError("the disk is full")
Table.apply = fail
"""


def test_a_failed_batch_stops_the_worker_and_is_done_again_once(cluster, traffic, estimator):
    traffic.send(200)
    with cluster.patched_worker(BROKEN_TABLE) as worker:
        assert worker.wait(90) != 0
    with cluster.worker():
        traffic.assert_all_counted_once(estimator)


HANGING_MODEL = """
import os, threading
from mien.model.runner import Runner
from stream.worker import run
os.environ["MIEN_STALL_TIMEOUT"], run._SHUTDOWN_SECONDS = "3s", 2
Runner.encode = lambda self, texts: threading.Event().wait() if texts else []
"""


def test_a_worker_that_hangs_fails_its_health_check_and_still_obeys_sigterm(cluster):
    with cluster.patched_worker(HANGING_MODEL) as worker:
        eventually(lambda: answers(cluster.port, "/readyz"))
        cluster.publish(said("u", ["Hello"]))
        eventually(lambda: http(cluster.port, "/healthz")[0] == 503)
        assert "Records wait in" in json.loads(http(cluster.port, "/healthz")[1])["error"]
        assert metrics(cluster.port)["mien_stalled"] == 1
        worker.terminate()
        assert worker.wait(30) == 1
