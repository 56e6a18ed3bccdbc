from contextlib import closing
from datetime import datetime, timezone

import msgspec
import pytest
from kafka import KafkaAdminClient, KafkaProducer

from mien import Client, EventError, MienError, Turn
from mien.errors import BrokerError
from mien.events import parse_event
from stream.processes import free_port
from tests.support import eventually, said


def test_turns_are_keyed_by_conversation_and_keep_their_order(cluster):
    turns = said("u", ["one", "two", "three"], "c-17")
    cluster.publish(turns)
    records = cluster.records(cluster.topics.events)
    found = [
        (record.key, msgspec.structs.replace(parse_event(record.value), time=None)) for record in records
    ]
    assert found == [(b"c-17", turn) for turn in turns]


def test_turns_without_a_time_can_be_ordered_across_partitions_and_others_keep_theirs(cluster):
    dated = Turn("c-0", "u", "first", time=datetime(2020, 1, 1, tzinfo=timezone.utc))
    cluster.publish([*(Turn(f"c-{n}", "u", str(n)) for n in range(200)), dated])
    turns = [parse_event(record.value) for record in cluster.records(cluster.topics.events)]
    assert [turn.text for turn in sorted(turns, key=lambda t: t.time)] == ["first", *map(str, range(200))]


def test_a_bad_event_is_refused_before_any_connection():
    client = Client(f"127.0.0.1:{free_port()}")
    with pytest.raises(EventError, match="limit is 50,000"):
        client.publish(Turn("c", "u", "A" * 1_100_000))
    with pytest.raises(EventError, match="not a whole WAV"):
        client.publish(Turn("c", "u", audio="A" * 1_100_000))


def test_a_record_that_the_broker_refuses_is_not_lost_in_silence(cluster):
    with closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers)) as admin:
        admin.create_topics({cluster.topics.events: {"configs": {"max.message.bytes": "1000"}}})
    with pytest.raises(BrokerError, match=r"refused 1 of the records.*too large"):
        cluster.publish([Turn("c", "u", "word " * 1000)])


def test_an_absent_broker_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr("mien.connection.TIMEOUT_SECONDS", 0.3)
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(BrokerError, match=f"{address}.*MIEN_BROKER"):
        Client(address).publish(Turn("c", "u", "Hi"))


def test_a_feed_skips_foreign_records_and_knows_when_it_has_caught_up(cluster):
    assert cluster.client.follow().caught_up
    with closing(KafkaProducer(bootstrap_servers=cluster.client.settings.servers)) as producer:
        producer.send(cluster.topics.estimates, b"not an estimate", key=b"u")
        producer.send(cluster.topics.estimates, None, key=b"u")
    feed = cluster.client.follow()
    assert not feed.caught_up
    assert eventually(feed.poll) == [("u", None)]
    assert feed.caught_up
    assert cluster.client.follow(from_start=False).poll(0.3) == []


def test_an_argument_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("MIEN_BROKER", "one:1, two:2")
    assert Client().settings.servers == ["one:1", "two:2"]
    assert Client("three:3").settings.servers == ["three:3"]


@pytest.mark.parametrize("settings", [{"broker": "kafka"}, {"topic_prefix": "my bot"}])
def test_a_malformed_setting_is_quoted(settings):
    with pytest.raises(MienError, match=repr(*settings.values())):
        Client(**settings)
