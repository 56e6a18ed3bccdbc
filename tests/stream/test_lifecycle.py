"""Topics, partitions and data folders that change between a worker's runs, and state that expires."""

import time
from contextlib import closing

import pytest
from confluent_kafka.admin import NewPartitions
from faust.types import TP
from kafka import KafkaAdminClient

from mien import MienError, Turn
from mien.topics import Admin
from mien.writer import Writer
from stream.worker.state.layout import prepare_topics
from stream.worker.state.restore import Restorer
from stream.worker.state.tables import Table, open_database
from tests.support import ANXIOUS, eventually, http, mien, said


def kafka_admin(cluster):
    return closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers))


def grow(cluster, names, partitions):
    admin = Admin(cluster.client.settings)
    with admin.asking() as client:
        for change in client.create_partitions([NewPartitions(name, partitions) for name in names]).values():
            change.result()
    eventually(lambda: all(admin.partitions(name) == partitions for name in names))


def test_state_topics_are_compacted_even_if_the_broker_made_them_first(cluster):
    admin, topics = Admin(cluster.client.settings), cluster.topics
    with kafka_admin(cluster) as other:
        other.create_topics({topics.events: {"num_partitions": 3}, topics.estimates: {}})
    eventually(lambda: admin.partitions(topics.events) and admin.partitions(topics.estimates))
    prepare_topics(cluster.client.settings)
    eventually(lambda: admin.config(topics.estimates).items() >= topics.configs[topics.estimates].items())
    assert admin.partitions(topics.windows) == 3


def test_mismatched_partitions_are_refused_and_the_remedy_keeps_every_profile(cluster):
    turns = [Turn(f"c-{n}", f"u-{n}", "Hello there") for n in range(40)]
    with cluster.worker():
        cluster.publish(turns)
        eventually(lambda: cluster.counted_turns() == 40)
    events, *others = cluster.topics.copartitioned
    grow(cluster, [events], 11)
    refused = mien("serve", "--port", cluster.port, *cluster.flags)
    assert refused.returncode == 1
    assert f"--alter --partitions 11 --topic NAME` for {', '.join(others)}." in refused.stderr

    grow(cluster, others, 11)
    cluster.client.close()  # so that it sees the new partitions
    cluster.forget_estimates()
    with cluster.worker():
        cluster.publish(turns)
        eventually(lambda: cluster.counted_turns() == 80)
    assert {record.partition for record in cluster.records(events)} > set(range(8))


def test_a_later_format_is_refused_at_start(cluster):
    Admin(cluster.client.settings).ensure([cluster.topics.layout], 1)
    cluster.send_raw([b"mien\x02\x80"], cluster.topics.layout, key=b"layout")
    with pytest.raises(MienError, match=r"format 2.*Upgrade"):
        prepare_topics(cluster.client.settings)


def test_a_local_copy_is_trusted_only_while_it_continues_its_changelog(cluster, tmp_path, monkeypatch):
    settings, topic = cluster.client.settings, cluster.topics.windows

    def write(key):
        (writer := Writer(settings)).send(topic, key, b"row", partition=0)
        writer.flush()

    def restored(assigned=True):
        Restorer(settings, [table], 1).restore([TP("source", 0)] * assigned, lambda: True)
        return {key for key, _ in table.scan(0, b"") if key}

    def add_local_row():
        table.apply(0, [(b"local", b"row")], table.checkpoint(0).next_offset)

    with open_database(tmp_path) as database:
        table = Table(database, topic, [TP("source", 0)])
        write("a")
        assert restored() == {b"a"}
        add_local_row()
        write("b")
        assert restored() == {b"a", b"b", b"local"}

        write("c")
        monkeypatch.setattr("stream.worker.state.restore._TRUSTED_SECONDS", 0)
        assert restored() == {b"a", b"b", b"c"}
        monkeypatch.undo()

        with kafka_admin(cluster) as admin:
            admin.delete_topics([topic])
        eventually(lambda: not Admin(settings).partitions(topic))
        for key in "wxyz":
            write(key)
        assert restored() == {b"w", b"x", b"y", b"z"}
        assert restored(assigned=False) == set()


def test_idle_state_expires_with_a_tombstone_and_active_state_stays(cluster):
    with cluster.worker(cluster.port, window_expiry="1s", profile_expiry="3s"):
        cluster.publish(said("idle", ANXIOUS))
        cluster.estimate("idle", turns=3)
        sent = 0
        while cluster.latest()["idle"] is not None:
            cluster.publish(said("active", ["Still here"]))
            sent += 1
            time.sleep(0.2)
        assert cluster.estimate("active", turns=sent).evidence.turns == sent
        assert http(cluster.port, "/v1/profiles/idle")[0] == 404
        for topic in cluster.topics.windows, cluster.topics.profiles:
            eventually(lambda topic=topic: not cluster.table(topic))
