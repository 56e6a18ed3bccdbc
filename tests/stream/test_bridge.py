"""The worker reading the topic of Rasa's Kafka event broker. test_replicas.py has real Rasa write to it."""

import json
import random
import time
import uuid
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pytest
from confluent_kafka import Producer
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaAdminClient

from mien import Client, Erase, EventError, Turn
from mien.reader import Reader, Record
from mien.settings import Settings
from stream.bridge.ordering import Arrival, BrokerEvent, InOrder, parse_broker_event
from stream.bridge.relay import Relay
from tests.support import ANXIOUS, KEY, eventually, mangled

PARTITIONS = 5
KEYINGS = {
    "by sender": lambda sender, rng: (sender, zlib.crc32(sender.encode()) % PARTITIONS),
    "unkeyed": lambda sender, rng: (None, rng.randrange(PARTITIONS)),
}


def send(cluster, events, keying="unkeyed"):
    topic, rng = f"{cluster.prefix}.rasa", random.Random(len(events))
    with closing(KafkaAdminClient(bootstrap_servers=cluster.client.settings.servers)) as admin:
        if topic not in admin.list_topics():
            admin.create_topics({topic: {"num_partitions": PARTITIONS}})
            admin.wait_for_topics([topic])
    producer = Producer({"bootstrap.servers": cluster.broker, "enable.idempotence": True})
    for event in events:
        key, partition = KEYINGS[keying](event["sender_id"], rng)
        producer.produce(topic, json.dumps(event), key, partition)
    assert producer.flush(60) == 0
    return topic


def bridge_until(cluster, topic, count, table, **settings):
    """The bridge without its worker, over `count` records."""
    settings = Settings(cluster.broker, cluster.prefix, **settings)
    with (
        Client(settings=settings) as client,
        closing(Reader(settings, topic, range(PARTITIONS), {})) as reader,
    ):
        ordered, arrivals = InOrder(reader, PARTITIONS), []
        eventually(lambda: arrivals.extend(ordered.poll()) or len(arrivals) >= count)
        relay = Relay(client, table.get)
        relay.run(topic, arrivals)
    table.update(relay.rows)
    return arrivals


def event(sender, kind, **fields):
    time.sleep(0.001)  # Mien tells a turn from an erasure to the millisecond
    return {"sender_id": sender, "event": kind, "timestamp": time.time(), **fields}


def user(sender, text, **metadata):
    return event(sender, "user", text=text, message_id=uuid.uuid4().hex, metadata=metadata)


def consent(sender, value):
    return event(sender, "slot", name="consent", value=value)


@pytest.mark.parametrize("keying", KEYINGS)
def test_rasas_own_events_give_the_same_turns_however_they_are_keyed(cluster, shared_data, keying):
    lines = (Path(shared_data) / "rasa-events" / "events.jsonl").read_text().splitlines()
    events = [json.loads(line) for line in lines]
    bridge_until(cluster, send(cluster, events, keying), len(events), {}, speaker_metadata="user_id")
    for sender, speaker in ("alice", "u-42"), ("bob", "bob"), ("+15555550100", "+15555550100"):
        own = [e for e in events if e["sender_id"] == sender and e["event"] in ("user", "bot")]
        spoken = [e for e in own if not e["text"].startswith(("/", "EXTERNAL"))]
        assert [(turn.speaker, turn.text) for turn in cluster.events(sender)] == [
            (speaker if e["event"] == "user" else "bot", e["text"]) for e in spoken
        ]


def test_a_long_backlog_comes_back_in_order(cluster, monkeypatch):
    monkeypatch.setattr("stream.bridge.ordering._AHEAD_RECORDS", 400)
    events = [{"sender_id": "u", "event": "action", "timestamp": 1e9 + number} for number in range(10_000)]
    arrivals = bridge_until(cluster, send(cluster, events), len(events), {})
    assert [arrival.event.timestamp for arrival in arrivals] == [event["timestamp"] for event in events]


def test_a_replay_publishes_nothing_from_before_consent_and_repeats_no_withdrawal(cluster):
    events = [
        user("u", "secret"),
        consent("u", True),
        consent("u", False),
        consent("u", True),
        user("u", "Hi"),
    ]
    topic, table = send(cluster, events), {}
    for _ in range(2):
        bridge_until(cluster, topic, len(events), table, consent_slot="consent")
    published = cluster.events("u")
    assert published.count(Erase("u")) == 8  # once, to each partition
    assert {turn.text for turn in published if isinstance(turn, Turn)} == {"Hi"}


def test_the_worker_keeps_names_and_consent_through_a_restart_and_rejects_what_it_cannot_read(cluster):
    flags = [
        "--rasa-topic",
        f"{cluster.prefix}.rasa",
        "--consent-slot",
        "consent",
        "--speaker-metadata",
        "id",
    ]
    name = Client(settings=Settings(pseudonym_key=KEY)).pseudonym
    with cluster.worker(None, *flags, pseudonym_key=KEY) as worker:
        shell = user("tester", "In the shell") | {"input_channel": "cmdline"}
        send(cluster, [user("unasked", "A secret"), consent("tester", True), shell])
        send(
            cluster,
            [user("phone", "/hello", id="account-1"), consent("phone", True), user("phone", ANXIOUS[0])],
        )
        send(cluster, [consent("gone", True), user("gone", "Hello", id="account-2")])
        cluster.estimate(name("account-1"), turns=1)
        cluster.estimate(name("account-2"), turns=1)
    assert worker.returncode == 0

    send(cluster, [user("phone", "\ud83d"), user("phone", ANXIOUS[1]) | {"parse_data": float("nan")}])
    send(cluster, [user("again", "/hello", id="account-2"), consent("again", False)])
    cluster.send_raw([b"not JSON"], f"{cluster.prefix}.rasa")
    with cluster.worker(None, *flags, pseudonym_key=KEY):
        assert cluster.estimate(name("account-1"), turns=2).evidence.turns == 2
        eventually(lambda: cluster.latest()[name("account-2")] is None)
        eventually(lambda: len(cluster.records(cluster.topics.rejected)) == 2)
    assert [turn.text for turn in cluster.events(name("phone"))] == ANXIOUS[:2]
    stored = cluster.everything()
    assert not any(word in stored for word in (b"secret", b"In the shell", b"account-", b"phone"))


fields = st.dictionaries(
    st.sampled_from(["sender_id", "event", "timestamp", "text", "message_id", "metadata", "name"]),
    st.none()
    | st.integers()
    | st.floats()
    | st.sampled_from(["user", "slot", "\ud83d"])
    | st.lists(st.none()),
)


@given(st.binary() | fields.map(lambda changes: json.dumps(user("u", "Hi") | changes).encode()))
def test_any_record_is_read_skipped_or_refused_with_a_reason(raw):
    with suppress(EventError):
        assert isinstance(parse_broker_event(raw), BrokerEvent | None)


def test_fuzzed_events_never_stop_the_relay(cluster):
    rng, table = random.Random(0), {}
    good = [user("u", "Hi", id="a", ok=True), consent("u", False), event("u", "bot", text="Hello")]
    settings = Settings(cluster.broker, cluster.prefix, speaker_metadata="id", consent_metadata="ok")
    with Client(settings=settings) as client:
        relay = Relay(client, table.get)
        for offset in range(3000):
            record = Record(0, offset, time.time(), b"u", mangled(rng, json.dumps(rng.choice(good)).encode()))
            try:
                parsed = parse_broker_event(record.value)
            except EventError as error:
                parsed = error
            relay.run("rasa", [Arrival(record, parsed, 0)])
    assert relay.offsets("rasa") == {0: 3000}
    assert 0 < len(relay.rejected) < 2900
    assert cluster.events("u")
