"""Restarts and rebalances lose no turn and count none twice."""

import os
import sys
from contextlib import ExitStack, closing
from itertools import islice

import pytest
from kafka import KafkaAdminClient, TopicPartition
from kafka.structs import OffsetAndMetadata

from mien import Client, MienError
from stream.broker import local_broker
from stream.processes import answers, free_port, running
from stream.worker.formats import PROFILE, Position
from tests.support import Cluster, eventually, final, written_turns


def patched_worker(cluster, patch):
    code = f"import sys\n{patch}\nfrom stream.cli import main\nsys.exit(main())"
    command = [sys.executable, "-c", code, "serve", "--port", str(cluster.port), *cluster.flags]
    env = os.environ | {"MIEN_DEVICE": "cpu"}
    return running(
        "worker", command, cluster.folder / "patched.log", lambda: answers(cluster.port, "/healthz"), env
    )


def test_kills_in_a_backlog_change_no_profile(cluster, estimator):
    turns = written_turns(900)
    cluster.publish(turns)
    for _ in range(2):
        target = cluster.counted_turns() + 400
        with cluster.worker() as worker:
            eventually(lambda target=target: cluster.counted_turns() >= target)
            worker.kill()
    with cluster.worker() as worker:
        cluster.assert_arrives_at(final(estimator.score(turns)))
    assert worker.returncode == 0


def test_a_worker_joining_and_leaving_under_traffic_changes_no_profile(cluster, estimator):
    turns = written_turns(900)
    remaining = iter(turns)

    def trickle_until(condition):
        eventually(lambda: cluster.publish(islice(remaining, 4)) or condition())

    with cluster.worker():
        with patched_worker(cluster, "") as second:
            trickle_until(lambda: answers(cluster.port, "/readyz"))
            cluster.publish(islice(remaining, 1500))
            second.terminate()
            trickle_until(lambda: second.poll() is not None)
        cluster.publish(remaining)
        cluster.assert_arrives_at(final(estimator.score(turns)))


def test_a_broker_restart_changes_no_profile_and_does_not_flood_the_log(tmp_path, estimator):
    turns, port = written_turns(900), free_port()
    with ExitStack() as broker:
        cluster = Cluster(Client(broker.enter_context(local_broker(port, tmp_path))), tmp_path)
        with cluster.worker(cluster.port), cluster.client:
            cluster.publish(turns[:4000])
            broker.close()
            broker.enter_context(local_broker(port, tmp_path))
            cluster.publish(turns[4000:])
            cluster.assert_arrives_at(final(estimator.score(turns)))
    assert (tmp_path / f"worker-{cluster.port}.log").read_text().count("aiokafka") < 50


SLOW_SEEK = """
import asyncio
from faust.transport.consumer import Consumer
seek = Consumer.perform_seek
async def slow_seek(self):
    await seek(self)
    await asyncio.sleep(1.5)
Consumer.perform_seek = slow_seek
"""


def test_nothing_fetched_at_the_end_of_recovery_is_dropped(cluster, estimator):
    """Holds open the moment in which stock Faust fetches events and then clears its queues."""
    earlier, backlog = written_turns(20), written_turns(600, start=20)
    with cluster.worker():
        cluster.publish(earlier)
        cluster.assert_arrives_at(final(estimator.score(earlier)))
    cluster.publish(backlog)
    with patched_worker(cluster, SLOW_SEEK):
        cluster.assert_arrives_at(final(estimator.score(earlier + backlog)), seconds=60)


BROKEN_STORE = """
from stream.worker.faust_fixes import App
async def fail(*_):
    raise OSError("the changelog is gone")
App.store = fail
"""


def test_a_failed_batch_stops_the_worker_and_is_done_again_once(cluster, estimator):
    turns = written_turns(40)
    cluster.publish(turns)
    with patched_worker(cluster, BROKEN_STORE) as worker:
        assert worker.wait(90) != 0
    with cluster.worker():
        cluster.assert_arrives_at(final(estimator.score(turns)))


def test_a_replay_from_the_first_offset_counts_nothing_twice(cluster, estimator):
    earlier, later = written_turns(97), written_turns(97, start=97)
    with cluster.worker():
        cluster.publish(earlier)
        cluster.assert_arrives_at(final(estimator.score(earlier)))
    inputs = [
        TopicPartition(t, n) for t in (cluster.topics.events, cluster.topics.evidence) for n in range(8)
    ]
    with closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers)) as admin:
        admin.alter_group_offsets(
            f"{cluster.prefix}.worker", dict.fromkeys(inputs, OffsetAndMetadata(0, "", -1))
        )
    cluster.publish(later)
    with cluster.worker():
        cluster.assert_arrives_at(final(estimator.score(earlier + later)))


def test_a_recreated_topics_low_offsets_are_not_taken_for_a_replay():
    position = Position(offset=900, time=100.0)
    assert not position.advance_to(Position(3, 50.0))
    assert position.advance_to(Position(0, 200.0))
    assert position.advance_to(Position(1, 200.0))


def test_state_of_a_later_format_is_refused():
    with pytest.raises(MienError, match=r"format 2.*Upgrade"):
        PROFILE.load(b"mien\x02\x80")
