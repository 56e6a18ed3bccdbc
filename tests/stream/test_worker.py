"""One real worker on real Apache Kafka."""

import asyncio
import json
import time

import pytest
from aiokafka import AIOKafkaProducer

from mien import Erase, Turn
from mien.marks import tag
from tests.mien.test_events import BAD_RECORDS
from tests.support import ANXIOUS, EXUBERANT, eventually, http, metrics, mien, said


def in_windows(cluster, speaker):
    return any(tag(speaker) in raw for raw in cluster.table(cluster.topics.windows).values())


def test_an_estimate_has_the_documented_shape_and_the_profile_api_serves_it(live):
    live.publish([{"conversation": 17, "speaker": "u/42", "text": "Oh wow, thanks!", "id": 903, "time": 0}])
    live.estimate("u/42", turns=1)
    [record] = [record for record in live.records(live.topics.estimates) if record.key == b"u/42"]
    estimate = json.loads(record.value)
    assert eventually(lambda: json.loads(http(live.port, "/v1/profiles/u%2F42")[1]) == estimate)
    assert list(estimate.pop("affect")) == ["valence", "arousal", "dominance"]
    assert [list(trait) for trait in estimate.pop("traits").values()] == [["score", "low", "high"]] * 5
    assert estimate == {
        "speaker": "u/42",
        "conversation": "17",
        "event": "903",
        "time": "1970-01-01T00:00:00Z",
        "model": "chat-1",
        "ready": False,
        "evidence": {"turns": 1, "words": 3, "speech_seconds": 0.0},
    }


def test_the_profile_api_knows_no_stranger_and_no_other_host_name(live):
    assert http(live.port, "/v1/profiles/nobody")[0] == 404
    assert http(live.port, "/v1/profiles/nobody", headers={"Host": "example.org"})[0] == 403
    assert http(live.port, "/healthz")[0] == 200


def test_position_and_record_time_stand_in_for_id_and_time(live):
    [sent] = live.send_raw(
        [b'{"conversation": "p", "speaker": "p", "text": "Hi"}'], timestamp_ms=1_700_000_000_000
    )
    estimate = live.estimate("p", turns=1)
    assert (estimate.event, estimate.time.timestamp()) == (f"{sent.partition}:{sent.offset}", 1_700_000_000)


def test_bad_records_are_rejected_with_reason_and_position_and_the_worker_goes_on(live):
    bad = [value for value, _ in BAD_RECORDS.values()]
    *sent, _ = live.send_raw([*bad, b'{"conversation": "k", "speaker": "next", "text": "Hi"}'], key=b"k")
    live.estimate("next", turns=1)
    eventually(lambda: len(live.records(live.topics.rejected)) == len(bad))
    rejections = sorted(
        (json.loads(r.value) for r in live.records(live.topics.rejected)), key=lambda r: r["offset"]
    )
    assert [(r["topic"], r["partition"], r["offset"]) for r in rejections] == [
        (record.topic, record.partition, record.offset) for record in sent
    ]
    assert rejections[0]["reason"] == "the record has no value"
    assert metrics(live.port)["mien_rejected_total"] == len(bad)


def test_a_stray_record_in_the_evidence_topic_is_rejected_too(live):
    live.send_raw([b"{}", None, b"mien\x01\xc1"], live.topics.evidence, key=b"stray")
    assert eventually(lambda: sum(b".evidence" in r.value for r in live.records(live.topics.rejected)) == 3)


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(live, codec):
    async def send():
        event = {"conversation": codec, "speaker": codec, "text": "again and " * 50}
        async with AIOKafkaProducer(bootstrap_servers=live.broker, compression_type=codec) as producer:
            await producer.send_and_wait(live.topics.events, json.dumps(event).encode())

    asyncio.run(send())
    assert live.estimate(codec, turns=1).evidence.words == 100


def test_a_flood_with_the_longest_ids_is_counted(live):
    name = "🙂" * 252
    live.publish(Turn(name, name, "Hi", id=f"{name}{n}") for n in range(1100))
    assert live.estimate(name, turns=1100).evidence.turns == 1100


def test_a_repeated_id_counts_once(live):
    live.publish([Turn("r", "r", "Hello", id="1")] * 3 + [Turn("r", "r", "That is all", id="2")])
    assert live.estimate("r", turns=2).evidence.words == 4


def test_a_late_copy_of_an_erasure_spares_the_turns_after_it_and_a_new_erasure_does_not(live):
    now = time.time()
    for event, ago in (Erase("back"), 60), (Turn("back", "back", "Hello"), 30):
        live.client.publish(event, happened=now - ago)
    live.estimate("back", turns=1)
    live.client.publish(Erase("back"), happened=now - 59)
    live.publish(said("back", ["Still here"]))
    live.estimate("back", turns=2)
    live.client.erase("back")
    eventually(lambda: live.latest()["back"] is None)


def test_unkeyed_turns_are_all_counted(live):
    for partition in range(8):
        live.send_raw([b'{"conversation": "s", "speaker": "scattered", "text": "Hi"}'], partition=partition)
    assert live.estimate("scattered", turns=8).evidence.turns == 8


def test_metrics_cover_throughput_latency_batches_and_lag(live):
    before = metrics(live.port)
    live.publish([*said("m", ANXIOUS), Turn("m", "m", audio="UklGRg==")])
    name = "mien_end_to_end_latency_seconds_count"
    eventually(
        lambda: metrics(live.port)[name] == before[name] + 4 and metrics(live.port)["mien_consumer_lag"] == 0
    )
    grown = {name: value - before.get(name, 0) for name, value in metrics(live.port).items()}
    assert grown["mien_events_total"] == grown["mien_turns_total"] == grown["mien_batch_size_sum"] == 4
    assert grown["mien_audio_skipped_total"] == 1
    assert grown["mien_estimates_total"] >= 1
    assert grown["mien_model_latency_seconds_sum"] > 0


@pytest.mark.parametrize("sender", ["command", "another producer"])
def test_erasing_removes_the_estimate_and_the_speakers_vectors(live, sender):
    speaker = f"erased by {sender}"
    live.publish([Turn(f"{sender} {n}", speaker, "Hello there") for n in range(12)])
    live.estimate(speaker, turns=12)
    eventually(lambda: in_windows(live, speaker))
    if sender == "command":
        assert mien("erase", speaker, *live.flags).returncode == 0
    else:
        live.send_raw([json.dumps({"type": "erase", "speaker": speaker}).encode()])
    eventually(lambda: live.latest()[speaker] is None and not in_windows(live, speaker))
    assert http(live.port, "/v1/profiles/" + speaker.replace(" ", "%20"))[0] == 404


def test_turns_right_after_an_erasure_count_and_those_before_it_do_not(live, estimator):
    events = [*said("again", ANXIOUS * 5), Erase("again"), *said("again", EXUBERANT)]
    live.publish([*events, Turn("again", "again", "Bye", id="last")])
    eventually(lambda: (found := live.latest().get("again")) and found.event == "last")
    *_, expected = estimator.score([*events, Turn("again", "again", "Bye")])
    found = live.latest()["again"]
    assert (found.evidence, found.traits) == (expected.evidence, expected.traits)


def test_no_text_reaches_the_workers_topics_or_its_log(live):
    live.send_raw([b'{"conversation": "t", "text": "swordfish"}'], key=b"t")
    live.send_raw([b'{"conversation": "t", "speaker": "t", "text": "Hi", "role": "swordfish"}'], key=b"t")
    live.publish(said("t", ["swordfish"]))
    live.estimate("t", turns=1)
    for topic in set(live.topics.configs) - {live.topics.events}:
        assert not any(b"swordfish" in (record.value or b"") for record in live.records(topic))
    assert (
        "swordfish"
        not in (live.folder / f"worker-{live.port}.log").read_text() + http(live.port, "/metrics")[1]
    )
